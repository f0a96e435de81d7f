package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/gofrs/flock"

	"github.com/factkey/factkey/formats/flow"
)

// temporaryPrefix starts the name of a file that Put has not yet completed. Listings omit such files.
const temporaryPrefix = ".factkey-put-"

func temporaryBeside(name string) string {
	return path.Join(path.Dir(name), temporaryPrefix+rand.Text())
}

type local struct {
	root    string
	folders folders
	// isUnsynced leaves it to the system when created files reach the disk.
	isUnsynced bool
}

// Local returns the store in a folder, which need not exist yet. Names may lead out of it through
// "..". With an empty root, names are paths, absolute or relative to the working folder.
func Local(root string) Store { return &local{root: root} }

// Unsynced is Local for files that can be made again, and are about to be read. Finish does not wait for the disk.
func Unsynced(root string) Store { return &local{root: root, isUnsynced: true} }

func (s *local) path(name string) string {
	return cmp.Or(filepath.Join(s.root, filepath.FromSlash(name)), ".")
}

func (s *local) Open(_ context.Context, name string) (File, error) {
	// O_NONBLOCK keeps a named pipe from hanging the call, and spares Go four system calls.
	file, err := os.OpenFile(s.path(name), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	var stat fs.FileInfo
	if err == nil {
		stat, err = file.Stat()
	}
	info, err := s.describe(name, stat, err)
	if err != nil {
		file.Close()
		return nil, err
	}
	return localFile{file, info}, nil
}

func (s *local) Stat(_ context.Context, name string) (Info, error) {
	stat, err := os.Stat(s.path(name))
	return s.describe(name, stat, err)
}

// describe turns the outcome of a stat call into that of Stat.
func (s *local) describe(name string, stat fs.FileInfo, err error) (Info, error) {
	switch {
	case isMissing(err) || err == nil && stat.IsDir():
		return Info{}, pathError("open", s.path(name), fs.ErrNotExist)
	case err != nil:
		return Info{}, err
	case !stat.Mode().IsRegular():
		return Info{}, pathError("open", s.path(name), errIrregular)
	}
	return infoOf(name, stat), nil
}

func infoOf(name string, stat fs.FileInfo) Info {
	changed, inode := identity(stat)
	version := strconv.AppendInt(make([]byte, 0, 64), stat.Size(), 36)
	for _, part := range [...]int64{stat.ModTime().UnixNano(), changed, inode} {
		version = strconv.AppendInt(append(version, '-'), part, 36)
	}
	return Info{Name: name, Size: stat.Size(), Modified: stat.ModTime(), Version: string(version)}
}

func (s *local) List(ctx context.Context, folder string) ([]Info, error) {
	return s.search(ctx, path.Clean(folder), everything())
}

func (s *local) search(ctx context.Context, folder string, pattern glob) ([]Info, error) {
	var found []Info
	err := s.walk(ctx, folder, pattern, pattern.start(), &found)
	slices.SortFunc(found, byName)
	return found, err
}

func byName(a, b Info) int { return strings.Compare(a.Name, b.Name) }

// walk enters only the folders in which the pattern can still match.
func (s *local) walk(ctx context.Context, folder string, pattern glob, at []int, found *[]Info) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	entries, err := os.ReadDir(s.path(folder))
	if err != nil && !isMissing(err) {
		return err
	}
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return strings.HasPrefix(entry.Name(), temporaryPrefix) })
	visits := make([]visit, len(entries))
	if err := inRuns(ctx, len(entries), func(i int) error { return visits[i].look(s, folder, entries[i], pattern, at) }); err != nil {
		return err
	}
	for _, v := range visits {
		if v.isMatch {
			*found = append(*found, v.info)
		}
		if v.isFolder && pattern.continues(v.next) {
			if err := s.walk(ctx, v.info.Name, pattern, v.next, found); err != nil {
				return err
			}
		}
	}
	return nil
}

// visit is what a walk finds out about one entry of a folder.
type visit struct {
	info              Info // only its Name, unless it is a match
	next              []int
	isMatch, isFolder bool
}

func (v *visit) look(s *local, folder string, entry fs.DirEntry, pattern glob, at []int) error {
	v.info.Name, v.next, v.isFolder = path.Join(folder, entry.Name()), pattern.step(at, entry.Name()), entry.IsDir()
	linked := entry.Type()&(fs.ModeSymlink|fs.ModeIrregular) != 0
	if v.isFolder || !pattern.complete(v.next) && (!linked || len(v.next) == 0) {
		return nil
	}
	stat, err := os.Stat(s.path(v.info.Name))
	if isMissing(err) {
		return nil
	} else if err != nil {
		return err
	}
	v.isFolder = stat.IsDir() && !s.liesIn(folder, stat)
	v.isMatch = stat.Mode().IsRegular() && pattern.complete(v.next)
	v.info = infoOf(v.info.Name, stat)
	return nil
}

// inRuns calls do(0) to do(n-1), on several cores if they are many, and returns the error of the lowest that failed.
func inRuns(ctx context.Context, n int, do func(i int) error) error {
	const run = 256
	each := func(nth int) (err error) {
		for i := nth * run; i < min((nth+1)*run, n) && err == nil; i++ {
			err = do(i)
		}
		return err
	}
	if n <= run {
		return each(0)
	}
	return flow.Each(ctx, runtime.GOMAXPROCS(0), (n+run-1)/run, each)
}

// liesIn reports whether a folder is, or is below, the target of a link, so that following it would be a loop.
func (s *local) liesIn(folder string, target fs.FileInfo) bool {
	for at := s.path(folder); ; at = filepath.Dir(at) {
		if stat, err := os.Stat(at); err == nil && os.SameFile(stat, target) {
			return true
		}
		if at == filepath.Dir(at) {
			return false
		}
	}
}

func (s *local) Create(_ context.Context, name string) (Writer, error) {
	writer, err := s.create(name)
	if err != nil {
		return nil, err
	}
	return writer, nil
}

func (s *local) create(name string) (*localWriter, error) {
	writer := &localWriter{store: s, name: name}
	target := s.path(name)
	err := s.folders.enter(filepath.Dir(target), func() (err error) {
		writer.file, err = os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|syscall.O_NONBLOCK, 0o666)
		return err
	})
	if err != nil {
		return nil, err
	}
	return writer, nil
}

func (s *local) Put(_ context.Context, name string, data []byte) error {
	return s.put(name, data, os.Rename)
}

func (s *local) PutOnce(_ context.Context, name string, data []byte) error {
	return s.put(name, data, renameOnce)
}

func (s *local) put(name string, data []byte, rename func(from, to string) error) error {
	temporary := temporaryBeside(name)
	writer, err := s.create(temporary)
	if err != nil {
		return err
	}
	_, err = writer.Write(data)
	if err == nil {
		err = writer.Finish()
	}
	if err == nil {
		err = rename(s.path(temporary), s.path(name))
	}
	if err != nil {
		writer.Abort()
		return pathError("write", s.path(name), err)
	}
	s.folders.touch(filepath.Dir(s.path(name)))
	return nil
}

func (s *local) Move(_ context.Context, from, to string) error {
	source, target := s.path(from), s.path(to)
	err := renameFile(source, target)
	if isMissing(err) {
		if _, err := os.Lstat(source); err != nil {
			return err
		}
		err = s.folders.enter(filepath.Dir(target), func() error { return renameFile(source, target) })
	}
	s.folders.touch(filepath.Dir(source), filepath.Dir(target))
	return err
}

func (s *local) Remove(_ context.Context, name string) error { return s.remove(name, nil) }

// RemoveSparing is Remove, but leaves some folders in place even if they are then empty.
func RemoveSparing(ctx context.Context, s Store, name string, spared map[string]bool) error {
	if disk, isLocal := s.(*local); isLocal {
		return disk.remove(name, spared)
	}
	return s.Remove(ctx, name)
}

func (s *local) remove(name string, spared map[string]bool) error {
	target := s.path(name)
	if err := os.Remove(target); err != nil && !isMissing(err) {
		return err
	}
	s.folders.touch(filepath.Dir(target))
	for folder := path.Dir(name); folder != "." && filepath.IsLocal(folder); folder = path.Dir(folder) {
		if spared[folder] || !s.folders.prune(s.path(folder)) {
			break
		}
	}
	return nil
}

func (s *local) Sync(_ context.Context, folders ...string) error {
	paths := make([]string, len(folders))
	for i, folder := range folders {
		paths[i] = s.path(folder)
	}
	return s.folders.sync(s.path(""), paths)
}

func (s *local) Lock(_ context.Context, name string) (func(), error) {
	lock := flock.New(s.path(name), flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))
	var taken bool
	err := s.folders.enter(filepath.Dir(lock.Path()), func() (err error) {
		taken, err = lock.TryLock()
		return err
	})
	if err != nil {
		return nil, pathError("lock", lock.Path(), err)
	}
	if !taken {
		return nil, ErrLocked
	}
	return func() { lock.Close() }, nil
}

type localFile struct {
	*os.File
	info Info
}

func (f localFile) Info() Info { return f.info }

// Stream leaves fetching ahead to the operating system.
func (f localFile) Stream() io.ReadCloser {
	return io.NopCloser(io.NewSectionReader(f.File, 0, f.info.Size))
}

// MovesInTurn reports whether moves on a store are quickest one at a time. The kernel takes one
// move between folders at once, and the others spin meanwhile.
func MovesInTurn(s Store) bool {
	_, isLocal := s.(*local)
	return isLocal
}
