package store

import (
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func identity(stat fs.FileInfo) (changed, inode int64) {
	system := stat.Sys().(*syscall.Stat_t)
	return system.Ctimespec.Nano(), int64(system.Ino)
}

func renameExclusive(from, to string) error { return unix.RenamexNp(from, to, unix.RENAME_EXCL) }

// setDirect reports false: on macOS all writes go through the cache.
func setDirect(*os.File, bool) bool { return false }
