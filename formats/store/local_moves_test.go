package store

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAFolderMovesOnlyWithNothingButTheNamedFiles(t *testing.T) {
	for _, c := range []struct{ name, before, link, after string }{
		{name: "whole", before: "a/1 a/2", after: "kept/a/1 kept/a/2"},
		{name: "another file", before: "a/1 a/2 a/3"},
		{name: "a hidden file", before: "a/.note a/1 a/2"},
		{name: "a subfolder", before: "a/1 a/2 a/b/3"},
		{name: "one is gone", before: "a/1"},
		{name: "one is gone, and another there", before: "a/1 a/3"},
		{name: "the target exists", before: "a/1 a/2 kept/a/0"},
		{name: "no such folder", before: "b/1"},
		{name: "a link", before: "b/1 b/2", link: "a", after: "a/1 a/2 b/1 b/2"},
	} {
		t.Run(c.name, func(t *testing.T) {
			root := t.TempDir()
			s := Local(root)
			for name := range strings.FieldsSeq(c.before) {
				if err := s.Put(t.Context(), name, nil); err != nil {
					t.Fatal(err)
				}
			}
			if c.link != "" {
				if err := os.Symlink("b", filepath.Join(root, c.link)); err != nil {
					t.Skip(err)
				}
			}
			if moved := MoveFolder(s, "a", "kept/a", []string{"2", "1"}); moved != (c.name == "whole") {
				t.Errorf("moved: %t", moved)
			}
			files, err := s.List(t.Context(), ".")
			var names []string
			for _, file := range files {
				names = append(names, file.Name)
			}
			if got, want := strings.Join(names, " "), cmp.Or(c.after, c.before); err != nil || got != want {
				t.Errorf("the store has %s (%v), want %s", got, err, want)
			}
		})
	}
}
