package store

import (
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func identity(stat fs.FileInfo) (changed, inode int64) {
	system := stat.Sys().(*syscall.Stat_t)
	return system.Ctim.Nano(), int64(system.Ino)
}

func renameExclusive(from, to string) error {
	return unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_NOREPLACE)
}

// setDirect turns writing past the page cache on or off, and reports whether it could.
func setDirect(file *os.File, on bool) bool {
	flags := 0
	if on {
		flags = unix.O_DIRECT
	}
	_, err := unix.FcntlInt(file.Fd(), unix.F_SETFL, flags)
	return err == nil
}
