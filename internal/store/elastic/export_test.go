package elastic

// ReadAllAhead does at once what is else done at rest.
func (s *Store) ReadAllAhead() (err error) {
	for err == nil && s.folder.LackingAhead() > 0 {
		err = s.readAhead(0)
	}
	return err
}

// RetryAhead does now what is due each hour.
func (s *Store) RetryAhead() { s.folder.RetryAhead() }
