//go:build unix

package embedded

import "syscall"

func freeBytes(dir string) (int64, error) {
	var disk syscall.Statfs_t
	err := syscall.Statfs(dir, &disk)
	return int64(disk.Bavail * uint64(disk.Bsize)), err
}
