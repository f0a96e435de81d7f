package store

import (
	"os"
	"slices"
)

// MovesInTurn reports whether moves on a store are quickest one at a time. The kernel takes one
// move between folders at once, and the others spin meanwhile.
func MovesInTurn(s Store) bool {
	_, isLocal := s.(*local)
	return isLocal
}

// MoveFolder moves the files of some names from one folder to another in one step, and reports whether it could.
// That takes a store on disk, a folder that holds nothing else, and a target that does not exist yet.
func MoveFolder(s Store, from, to string, names []string) bool {
	disk, isLocal := s.(*local)
	if !isLocal {
		return false
	}
	source, target := disk.path(from), disk.path(to)
	if _, err := os.Lstat(target); !isMissing(err) || !holdsOnly(source, names) {
		return false
	}
	return disk.folders.rename(source, target) == nil
}

// holdsOnly is false for a link, which has to stay where its owner put it.
func holdsOnly(folder string, names []string) bool {
	if stat, err := os.Lstat(folder); err != nil || stat.Mode().Type() != os.ModeDir {
		return false
	}
	opened, err := os.Open(folder)
	if err != nil {
		return false
	}
	defer opened.Close()
	found, err := opened.Readdirnames(len(names) + 1)
	slices.Sort(found)
	return err == nil && slices.Equal(found, slices.Sorted(slices.Values(names)))
}
