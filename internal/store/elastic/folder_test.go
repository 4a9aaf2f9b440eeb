package elastic_test

import (
	"bytes"
	"io/fs"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"spangraph/internal/store/elastic"
)

func filesIn(t *testing.T, dir string) (paths []string, size int64) {
	t.Helper()
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == dir {
			return err
		}
		info, err := entry.Info()
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("others may use %s", path)
		}
		if err == nil && !entry.IsDir() && info.Size() > 0 {
			paths, size = append(paths, path), size+info.Size()
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return paths, size
}

func TestTheCacheFolderOutlivesARestartAndAnyMishap(t *testing.T) {
	p := newProxy(t, httptest.NewServer)
	config := holding(t, elastic.Config{Config: p.config()})
	expect := func(what string, config elastic.Config, fetched bool) {
		t.Helper()
		s := open(t, config)
		expectLedger(t, s, hours(0, 96))
		if err := s.Close(); err != nil {
			t.Fatal(err)
		}
		if got := slices.ContainsFunc(p.take(), func(r recorded) bool { return r.path == "/_query" }); got != fetched {
			t.Errorf("%s: rows were fetched: %t", what, got)
		}
	}
	expect("at first", config, true)
	expect("after a restart", config, false)

	other := config
	other.Username, other.Password = "other", "password"
	expect("with other credentials", other, true)
	other = config
	other.MaxSpans = 5000
	expect("with other rules", other, true)
	expect("with the first rules again", config, true)

	for name, damage := range map[string]func(data []byte) []byte{
		"cut short": func(data []byte) []byte { return data[:len(data)/2] },
		"overwritten": func(data []byte) []byte {
			return append(bytes.Repeat([]byte{7}, len(data)*9/10), data[len(data)*9/10:]...)
		},
	} {
		for _, suffix := range []string{".rows", ""} {
			paths, _ := filesIn(t, config.CacheDir)
			for _, path := range paths {
				if data, _ := os.ReadFile(path); filepath.Ext(path) == suffix && os.WriteFile(path, damage(data), 0o600) != nil {
					t.Fatal("cannot write ", path)
				}
			}
			expect(name+suffix, config, true)
		}
	}

	running := open(t, config)
	expect("beside another process", config, true)
	if err := os.RemoveAll(config.CacheDir); err != nil {
		t.Fatal(err)
	}
	expectLedger(t, running, hours(0, 96))

	config.CacheDir = filepath.Join(os.DevNull, "unusable")
	expect("without a folder", config, true)
}

func TestTheCacheFolderKeepsToItsSize(t *testing.T) {
	const size = 300_000 // about half of the rows
	config := holding(t, elastic.Config{CacheSize: size})
	s := open(t, config)
	for day := range 6 {
		expectLedger(t, s, hours(float64(day%3*24), float64(day%3*24+24)))
	}
	held, all := s.Progress()
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	if _, used := filesIn(t, config.CacheDir); used > size*21/20 || held == 0 || held >= all {
		t.Errorf("%d bytes hold %d of %d spans", used, held, all)
	}
}
