package verify_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/factkey/factkey/"

// A second opinion is worth nothing if it asks the first.
func TestSharesNoMatchingOrScanning(t *testing.T) {
	allowed := []string{"convert/internal/txlog", "convert/job", "convert/summary", "formats", "formats/csv", "formats/delta", "formats/fault", "formats/flow", "formats/parquet", "formats/source", "formats/store", "formats/value", "internal/lazy"}
	forbiddenCalls := []string{"csv.Open", "source.Open", "source.Inspect", "value.CastKey"}
	eachSourceFile(t, ".", func(path string, file *ast.File, imports []string) {
		for _, imported := range imports {
			if ours, found := strings.CutPrefix(imported, module); found && !strings.HasPrefix(ours, "convert/verify/") && !slices.Contains(allowed, ours) {
				t.Errorf("%s imports %s", path, ours)
			}
		}
		for node := range ast.Preorder(file) {
			if selector, ok := node.(*ast.SelectorExpr); ok {
				if from, ok := selector.X.(*ast.Ident); ok && slices.Contains(forbiddenCalls, from.Name+"."+selector.Sel.Name) {
					t.Errorf("%s uses %s.%s", path, from.Name, selector.Sel.Name)
				}
			}
		}
	})
	for _, folder := range allowed {
		eachSourceFile(t, filepath.Join("../..", folder), func(path string, _ *ast.File, imports []string) {
			if slices.Contains(imports, module+"lookup") {
				t.Errorf("%s imports lookup, and so verify does", path)
			}
		})
	}
}

func eachSourceFile(t *testing.T, folder string, visit func(path string, file *ast.File, imports []string)) {
	err := filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		var imports []string
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			imports = append(imports, imported)
		}
		visit(path, file, imports)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
