package store

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestSyncReachesEachNewEntryOnce(t *testing.T) {
	top, ctx := t.TempDir(), t.Context()
	s := &local{root: filepath.Join(top, "new", "out")}
	expect := func(change error, folder, want string) {
		t.Helper()
		due, _ := s.folders.plan(s.path(""), []string{s.path(folder)})
		got := slices.Sorted(maps.Keys(due))
		for i := range got {
			got[i] = "~" + filepath.ToSlash(strings.TrimPrefix(got[i], top))
		}
		if err := errors.Join(change, s.Sync(ctx, folder)); err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s syncs %q (%v), want %q", folder, got, err, want)
		}
	}
	expect(s.Put(ctx, "a/b/1", nil), "a/b", "~ ~/new ~/new/out ~/new/out/a ~/new/out/a/b")
	expect(nil, "a/b", "")
	expect(s.Put(ctx, "a/b/2", nil), "a/b", "~/new/out/a/b")
	expect(s.Move(ctx, "a/b/2", "a/c/2"), "a/c", "~/new/out/a ~/new/out/a/c")
	expect(s.Remove(ctx, "a/c/2"), "a/c", "~/new/out/a ~/new/out/a/c")

	// An earlier run may have been killed before it synced.
	s = &local{root: s.root}
	expect(nil, "a/b", "~/new ~/new/out ~/new/out/a ~/new/out/a/b")
}
