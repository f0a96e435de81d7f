//go:build linux || darwin

package store

import (
	"errors"
	"os"
	"syscall"
)

// errImpossibleName is the error for a path that leads through a file.
const errImpossibleName = syscall.ENOTDIR

func removeEmptyFolder(folder string) error { return syscall.Rmdir(folder) }

func syncFolder(folder string) error {
	file, err := os.OpenFile(folder, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := file.Sync(); !isUnsupported(err) {
		return err
	}
	return nil
}

// renameFile is os.Rename without its look at the target, which only matters to a folder.
func renameFile(from, to string) error {
	for {
		err := syscall.Rename(from, to)
		if err == nil {
			return nil
		}
		if !errors.Is(err, syscall.EINTR) {
			return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
		}
	}
}

// renameOnce fails if the new name is taken. NFS offers only the hard link, and FAT only the rename.
func renameOnce(from, to string) error {
	if err := renameExclusive(from, to); !isUnsupported(err) {
		return err
	}
	if err := os.Link(from, to); err != nil {
		return err
	}
	_ = os.Remove(from) // a leftover is never listed
	return nil
}

// isUnsupported reports whether the file system lacks the call.
func isUnsupported(err error) bool {
	return errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL)
}
