package store_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/store"
	"github.com/factkey/factkey/formats/store/storetest"
)

func must(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestLocalConforms(t *testing.T) {
	storetest.Run(t, func(t *testing.T) store.Store { return store.Local(filepath.Join(t.TempDir(), "out")) })
}

func TestOpenAndReadsCreateNothing(t *testing.T) {
	root := filepath.Join(t.TempDir(), "out")
	s, err := store.Open(t.Context(), root)
	must(t, err)
	_, err = s.List(t.Context(), "")
	must(t, err, s.Sync(t.Context(), "a"), s.Remove(t.Context(), "a/b"))
	if _, err := os.Stat(root); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the root exists: %v", err)
	}
	if _, err := store.Open(t.Context(), "gs://bucket"); err == nil || fault.From(err).Class != fault.Usage {
		t.Errorf("an unknown scheme gave %v", err)
	}
}

func TestRelativeRoots(t *testing.T) {
	for _, root := range []string{"", ".", "out", "../beside/out"} {
		t.Chdir(t.TempDir())
		s, ctx := store.Local(root), t.Context()
		must(t, s.Put(ctx, "a/1", nil), s.Put(ctx, "../up/2", nil), s.Sync(ctx, "a", "../up", ""))
		if files, err := store.Glob(ctx, s, "../u?/*"); err != nil || len(files) != 1 || files[0].Name != "../up/2" {
			t.Errorf("from %q: %v, %v", root, files, err)
		}
	}
}

func TestLockExcludes(t *testing.T) {
	root := t.TempDir()
	unlock, err := store.Local(root).Lock(t.Context(), "state/lock")
	must(t, err)
	defer unlock()
	if _, err := store.Local(root).Lock(t.Context(), "state/lock"); !errors.Is(err, store.ErrLocked) {
		t.Errorf("got %v", err)
	}
}

func TestRemovePrunesEmptyFoldersBelowTheRoot(t *testing.T) {
	root, ctx := t.TempDir(), t.Context()
	s := store.Local(root)
	must(t, s.Put(ctx, "a/b/c/1", nil), s.Put(ctx, "a/2", nil))
	for _, step := range []struct{ remove, look, want string }{{"a/b/c/1", "a", "[- 2]"}, {"a/2", "", "[]"}} {
		must(t, s.Remove(ctx, step.remove))
		if entries, err := os.ReadDir(filepath.Join(root, step.look)); err != nil || fmt.Sprint(entries) != step.want {
			t.Errorf("after %s: %v, %v", step.remove, entries, err)
		}
	}
}

func TestLinks(t *testing.T) {
	root, ctx := t.TempDir(), t.Context()
	s := store.Local(root)
	must(t, s.Put(ctx, "d/file", []byte("text")))
	for link, target := range map[string]string{"d/link": "file", "d/loop": "..", "d/dangling": "absent", "e": "d"} {
		if err := os.Symlink(target, filepath.Join(root, link)); err != nil {
			t.Skip(err)
		}
	}
	for pattern, want := range map[string]string{"**": "d/file:4 d/link:4 e/file:4 e/link:4 ", "*/f*": "d/file:4 e/file:4 ", "e/**": "e/file:4 e/link:4 "} {
		files, err := store.Glob(ctx, s, pattern)
		got := ""
		for _, file := range files {
			got += fmt.Sprintf("%s:%d ", file.Name, file.Size)
		}
		if err != nil || got != want {
			t.Errorf("%s matches %q (%v)", pattern, got, err)
		}
	}
	must(t, s.Remove(ctx, "e/link"))
	if _, err := s.Stat(ctx, "e/file"); err != nil {
		t.Errorf("the linked folder was pruned: %v", err)
	}
}

// BenchmarkSmallFiles stages and publishes files as a batch does, without the wait for the disk.
func BenchmarkSmallFiles(b *testing.B) {
	s, ctx, data := store.Local(b.TempDir()), b.Context(), make([]byte, 4096)
	for i := 0; b.Loop(); i++ {
		name := fmt.Sprint(i)
		writer, err := s.Create(ctx, "work/"+name)
		must(b, err)
		_, err = writer.Write(data)
		must(b, err, writer.Close(), s.Move(ctx, "work/"+name, "facts/"+name))
	}
}
