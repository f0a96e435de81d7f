package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sync/errgroup"
)

const (
	parallelSyncs = 16
	// enterAttempts bounds the retries when another process keeps pruning a folder.
	enterAttempts = 100
)

// folders makes, prunes and syncs folders, and remembers which are durable. A folder that it has
// not synced counts as unsynced, since a killed run may have left it so.
type folders struct {
	mutex sync.Mutex
	clock int64
	times map[string]*folderTimes
}

// folderTimes holds readings of folders.clock; 0 is "never".
type folderTimes struct {
	changed int64 // a name in the folder came or went
	entered int64 // the folder itself came or went
	synced  int64 // the start of its last successful sync
}

func (f *folders) of(folder string) *folderTimes {
	if f.times == nil {
		f.times = map[string]*folderTimes{}
	}
	if f.times[folder] == nil {
		f.times[folder] = &folderTimes{}
	}
	return f.times[folder]
}

func (f *folders) tick() int64 {
	f.clock++
	return f.clock
}

// touch notes that names in the folders have changed.
func (f *folders) touch(folders ...string) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for _, folder := range folders {
		f.of(folder).changed = f.tick()
	}
}

// enter calls add, which puts a name into the folder, making the folder only if that fails.
func (f *folders) enter(folder string, add func() error) error {
	err := add()
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for attempt := 0; errors.Is(err, fs.ErrNotExist) && attempt < enterAttempts; attempt++ {
		err = f.make(folder)
		if err == nil {
			err = add()
		}
	}
	f.of(folder).changed = f.tick()
	return err
}

func (f *folders) make(folder string) error {
	err := os.Mkdir(folder, 0o777)
	if parent := filepath.Dir(folder); errors.Is(err, fs.ErrNotExist) && parent != folder {
		err = f.make(parent)
		if err == nil {
			err = os.Mkdir(folder, 0o777)
		}
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	f.noteEntry(folder)
	return nil
}

// prune removes the folder if it is empty, and reports whether it is gone.
func (f *folders) prune(folder string) bool {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	err := removeEmptyFolder(folder)
	if err == nil {
		f.noteEntry(folder)
	}
	return err == nil || errors.Is(err, fs.ErrNotExist)
}

func (f *folders) noteEntry(folder string) {
	now := f.tick()
	f.of(folder).entered = now
	f.of(parentOf(folder)).changed = now
}

// parentOf differs from filepath.Dir in leading from "." to "..".
func parentOf(folder string) string { return filepath.Join(folder, "..") }

// sync makes the folders durable, with the entries that lead to them.
func (f *folders) sync(root string, folders []string) error {
	due, start := f.plan(root, folders)
	var group errgroup.Group
	group.SetLimit(parallelSyncs)
	for folder, aboveRoot := range due {
		group.Go(func() error {
			// A pruned folder is covered by its parent, and what lies above the root need not be readable.
			err := syncFolder(folder)
			if err != nil && !isMissing(err) && (!aboveRoot || !errors.Is(err, fs.ErrPermission)) {
				return err
			}
			f.mutex.Lock()
			defer f.mutex.Unlock()
			f.of(folder).synced = max(f.of(folder).synced, start)
			return nil
		})
	}
	return group.Wait()
}

// plan returns the folders to sync, each with whether it lies above the root, and the time.
func (f *folders) plan(root string, folders []string) (map[string]bool, int64) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	due := map[string]bool{}
	for _, folder := range folders {
		if times := f.of(folder); times.synced <= times.changed {
			due[folder] = false
		}
		for aboveRoot := false; !aboveRoot || f.of(folder).entered > 0; folder = parentOf(folder) {
			aboveRoot = aboveRoot || folder == root || folder == filepath.Dir(folder) || filepath.Base(folder) == ".."
			if f.of(parentOf(folder)).synced <= f.of(folder).entered {
				due[parentOf(folder)] = aboveRoot
			}
			if folder == parentOf(folder) {
				break
			}
		}
	}
	return due, f.tick()
}
