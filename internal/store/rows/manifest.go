package rows

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/fxamacker/cbor/v2"

	"spangraph/internal/query"
)

const (
	manifestFile  = "manifest"
	segmentSuffix = ".rows"
)

// manifest is a snapshot on disk. Its file begins with a checksum.
type manifest struct {
	Version string
	Parts   []savedPart
	Missing [][2]int64
	State   savedState
}

type savedPart struct {
	File string
	Dead []uint32
}

type savedState []byte

// Save writes the table, and deletes the files that it no longer uses.
func (t *Table) Save() error {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	s := t.Snapshot()
	if s == t.saved || t.folder.config.Dir == "" {
		return nil
	}
	err := t.save(s)
	if t.folder.noteWriting(err); err == nil {
		t.saved = s
	}
	return err
}

func (t *Table) save(s *Snapshot) (err error) {
	if len(s.parts) == 0 {
		return os.RemoveAll(t.dir())
	}
	if err := os.MkdirAll(t.dir(), 0o700); err != nil {
		return err
	}
	m := manifest{Version: t.folder.config.Version}
	if m.State, _ = s.state.(savedState); m.State == nil {
		if m.State, err = cbor.Marshal(s.state); err != nil {
			return err
		}
	}
	for _, r := range s.Missing {
		m.Missing = append(m.Missing, [2]int64{r.From.UnixMilli(), r.To.UnixMilli()})
	}
	present := t.files()
	for _, p := range s.parts {
		if !present[p.file] { // it is new, or somebody has emptied the folder
			if err := p.writeTo(t.dir()); err != nil {
				return err
			}
		}
		delete(present, p.file)
		saved := savedPart{File: filepath.Base(p.file)}
		for row, dead := range p.dead {
			if dead {
				saved.Dead = append(saved.Dead, uint32(row))
			}
		}
		m.Parts = append(m.Parts, saved)
	}
	if err := t.writeManifest(m); err != nil {
		return err
	}
	for unused := range present {
		_ = os.Remove(unused) // Windows refuses while it is open, and the next Save tries again
	}
	return nil
}

func (t *Table) files() map[string]bool {
	entries, _ := os.ReadDir(t.dir()) // then there are none
	present := map[string]bool{}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == segmentSuffix {
			present[filepath.Join(t.dir(), entry.Name())] = true
		}
	}
	return present
}

// writeManifest does not wait for the disk: what a power cut leaves fails its checksum, and is derived again.
func (t *Table) writeManifest(m manifest) error {
	encoded, err := cbor.Marshal(m)
	if err != nil {
		return err
	}
	path := filepath.Join(t.dir(), manifestFile)
	if err := os.WriteFile(path+".new", slices.Concat(binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(encoded)), encoded), 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// writeSegment frees a segment's memory, if it can.
func (t *Table) writeSegment(s *Segment) {
	if t.folder.config.Dir == "" {
		return
	}
	err := os.MkdirAll(t.dir(), 0o700)
	if err == nil {
		err = s.writeTo(t.dir())
	}
	t.folder.noteWriting(err)
}

var errOutdated = errors.New("they were derived by other rules")

func (t *Table) restore() {
	s, err := t.readSnapshot()
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) {
			t.folder.config.Logger.Info("a space's rows will be derived again", "space", t.space, "reason", err)
		}
		_ = os.RemoveAll(t.dir()) // if it stays, Save deletes what it does not use
		return
	}
	t.saved = s
	t.current.Store(s)
}

func (t *Table) readSnapshot() (*Snapshot, error) {
	data, err := os.ReadFile(filepath.Join(t.dir(), manifestFile))
	if err != nil {
		return nil, err
	}
	var m manifest
	if len(data) < crc32.Size || binary.BigEndian.Uint32(data) != crc32.ChecksumIEEE(data[crc32.Size:]) || decoder.Unmarshal(data[crc32.Size:], &m) != nil {
		return nil, ErrDamaged
	} else if m.Version != t.folder.config.Version {
		return nil, errOutdated
	}
	s := &Snapshot{state: m.State}
	for _, r := range m.Missing {
		s.Missing = append(s.Missing, query.Between(r[0], r[1]))
	}
	for _, saved := range m.Parts {
		segment, err := openSegment(t.folder, filepath.Join(t.dir(), saved.File))
		if err != nil {
			return nil, err
		}
		r := wholePart(segment).read()
		p, _ := r.without(saved.Dead)
		if s.parts = append(s.parts, p); r.err != nil {
			return nil, r.err
		}
	}
	return s, nil
}
