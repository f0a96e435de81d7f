package store

import (
	"io/fs"
	"os"
	"syscall"
)

// errImpossibleName is ERROR_INVALID_NAME, which a path with * or ? gives.
const errImpossibleName = syscall.Errno(123)

// identity makes do with the creation time, which is all that a stat call gives on Windows.
func identity(stat fs.FileInfo) (changed, inode int64) {
	return stat.Sys().(*syscall.Win32FileAttributeData).CreationTime.Nanoseconds(), 0
}

// removeEmptyFolder spares a link to a folder, which Windows would remove whatever it holds.
func removeEmptyFolder(folder string) error {
	stat, err := os.Lstat(folder)
	if err != nil {
		return err
	}
	if stat.Mode().Type() != fs.ModeDir {
		return errIrregular
	}
	return os.Remove(folder)
}

// syncFolder leaves names to the journal of NTFS.
func syncFolder(string) error { return nil }

func renameFile(from, to string) error { return os.Rename(from, to) }

// renameOnce relies on MoveFile, which never replaces a file.
func renameOnce(from, to string) error {
	source, err := syscall.UTF16PtrFromString(from)
	if err != nil {
		return err
	}
	target, err := syscall.UTF16PtrFromString(to)
	if err != nil {
		return err
	}
	return syscall.MoveFile(source, target)
}

// setDirect reports false: on Windows all writes go through the cache.
func setDirect(*os.File, bool) bool { return false }
