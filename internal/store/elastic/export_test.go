package elastic

// ReadAllText does at once what is else done at rest.
func (s *Store) ReadAllText() (err error) {
	for err == nil && s.folder.LackingText() > 0 {
		err = s.readText(0)
	}
	return err
}
