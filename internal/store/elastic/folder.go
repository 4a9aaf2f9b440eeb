package elastic

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/gofrs/flock"
)

const (
	lockFile = ".lock"
	// unusedFor is how long the folder of another cluster, or of other credentials, stays after its last use.
	unusedFor = 24 * time.Hour
)

var folderPattern = regexp.MustCompile(`^rows-[0-9a-f]{16}-\d+$`)

// holdFolder gives a private folder for the rows of one origin, which no other process uses until release.
func holdFolder(parent, origin string) (dir string, release func(), err error) {
	const maxProcesses = 64
	release = func() {}
	for n := range maxProcesses {
		dir = filepath.Join(parent, fmt.Sprintf("rows-%s-%d", origin, n))
		if err := errors.Join(os.MkdirAll(dir, 0o700), os.Chmod(dir, 0o700)); err != nil {
			return "", release, err
		}
		lock := flock.New(filepath.Join(dir, lockFile))
		if locked, err := lock.TryLock(); err != nil {
			return "", release, err
		} else if locked {
			removeUnused(parent)
			return dir, func() {
				_ = os.Chtimes(dir, time.Now(), time.Now()) // at worst it is removed early
				_ = lock.Close()
			}, nil
		}
	}
	return "", release, errors.New("too many processes use it")
}

func removeUnused(parent string) {
	entries, _ := os.ReadDir(parent) // then nothing is removed
	for _, entry := range entries {
		if info, err := entry.Info(); err != nil || !folderPattern.MatchString(entry.Name()) || time.Since(info.ModTime()) < unusedFor {
			continue
		}
		dir := filepath.Join(parent, entry.Name())
		lock := flock.New(filepath.Join(dir, lockFile))
		if locked, _ := lock.TryLock(); locked {
			_ = os.RemoveAll(dir) // the next start tries again
			_ = lock.Close()
		}
	}
}
