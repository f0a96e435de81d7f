package source

import (
	"context"
	"path"
	"path/filepath"
	"strings"

	"github.com/factkey/factkey/formats/store"
)

// OpenFolder returns the store whose root is a folder of some recorded Name.
func (f *Finder) OpenFolder(ctx context.Context, folder string) (store.Store, error) {
	location := PathOf(folder)
	if !store.IsRemote(location) && !filepath.IsAbs(location) {
		location = filepath.Join(f.dirs[0], location)
	}
	return store.Open(ctx, location)
}

// Reaches reports whether a recorded Name lies where one of the patterns looks, whether or not the file is still there.
func (f *Finder) Reaches(patterns []string, name string) bool {
	for _, pattern := range patterns {
		if wildcard := strings.IndexAny(pattern, "*?["); wildcard >= 0 {
			pattern, _ = path.Split(filepath.ToSlash(pattern[:wildcard]))
		}
		folder := f.localName(pattern)
		if store.IsRemote(pattern) {
			folder = strings.TrimRight(store.Canonical(pattern), "/")
		}
		if folder == "." || strings.HasPrefix(PathOf(name)+"/", folder+"/") {
			return true
		}
	}
	return false
}
