package source

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/factkey/factkey/formats/delta"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/store"
	"github.com/factkey/factkey/internal/lazy"
)

// tableFormat is a kind of folder whose log says which of its files count. The others hold rows
// that were deleted or rewritten, so such a folder cannot be read file by file.
type tableFormat struct {
	name   string
	log    string                // the folder, in the table's root, that holds the log
	marker func() *regexp.Regexp // matches the path of some file within that folder
}

var deltaFormat = &tableFormat{"Delta", delta.LogFolder, lazy.Regexp(`^\d{20}\.(json|checkpoint\.([^/]+\.)?(parquet|json))$`)}

var tableFormats = []*tableFormat{
	deltaFormat,
	{"Iceberg", "metadata", lazy.Regexp(`^(v\d+|\d{5}-[^/]+|\d+-[0-9a-f-]{36})(\.gz)?\.metadata\.json(\.gz)?$`)},
	{"Hudi", ".hoodie", lazy.Regexp(`.`)},
}

// tableFileName matches what the data files of such tables are called. Trino and Hive give them no extension.
var tableFileName = lazy.Regexp(`(?i)(\.(parquet|parq|pq|orc|avro)|(^|/)[^./]+)$`)

// maxProbes is the number of a bucket's folders beyond which one listing is cheaper than asking about each.
const maxProbes = 16

// lakeTable is a table in one of the tableFormats.
type lakeTable struct {
	format *tableFormat
	root   string // as a person would name it
}

func (t *lakeTable) refusal() error {
	if t.format == deltaFormat {
		return fault.New(fault.Usage, "the source reads files of this Delta table one by one, but only the table's log says which rows count").
			In(t.root).Fix("name the table's own folder in `source`, as %s; `where` can then choose among its rows", fault.Printable(t.root))
	}
	return fault.New(fault.Usage, "the source reads files of this %s table, which factkey cannot read: only the table's log says which rows count", t.format.name).
		In(t.root).Fix("export the table to plain Parquet files in a folder outside it, and set `source` to that folder")
}

// tableAround returns a table that holds any of the files which a place has found, or nil.
func (f *Finder) tableAround(ctx context.Context, at place, files []File) (*lakeTable, error) {
	folders := map[string]bool{}
	for _, file := range files {
		if file.Delta != nil {
			return nil, nil // its log has chosen it
		}
		// Asking about the folders above goes beyond a source's rights in a bucket, so it is done only where it can matter.
		if at.prefix == "" || tableFileName().MatchString(file.Info.Name) {
			folders[at.parentOf(file.Info.Name)] = true
		}
	}
	if at.prefix == "" {
		// A table's root may lie above the job's folder, or at the far end of a link.
		at.store, folders = store.Local(""), f.realFolders(folders)
	}
	for _, folder := range slices.Collect(maps.Keys(folders)) {
		for parent := at.parentOf(folder); !folders[parent]; parent = at.parentOf(parent) {
			folders[parent] = true
		}
	}
	if at.prefix != "" && len(folders) > maxProbes {
		if table, err := at.tableBelow(ctx, folders); table != nil || err != nil {
			return table, err
		}
	}
	for _, folder := range slices.Sorted(maps.Keys(folders)) {
		format, err := f.formatOf(ctx, at, folder)
		if err != nil {
			return nil, err
		}
		if format != nil {
			if at.prefix == "" {
				folder = f.localName(folder)
			}
			return &lakeTable{format, at.prefix + folder}, nil
		}
	}
	return nil, nil
}

// parentOf is path.Dir, but keeps a doubled slash in a bucket.
func (at place) parentOf(name string) string {
	if slash := strings.LastIndexByte(name, '/'); at.prefix != "" && slash >= 0 {
		return name[:slash]
	}
	return path.Dir(name)
}

func (f *Finder) realFolders(folders map[string]bool) map[string]bool {
	resolvedFolders := map[string]bool{}
	for folder := range folders {
		if !filepath.IsAbs(folder) {
			folder = filepath.Join(f.dirs[0], folder)
		}
		if resolved, err := filepath.EvalSymlinks(folder); err == nil {
			folder = resolved
		}
		resolvedFolders[filepath.ToSlash(folder)] = true
	}
	return resolvedFolders
}

// formatOf returns the format of the table whose root is a folder, or nil.
func (f *Finder) formatOf(ctx context.Context, at place, folder string) (*tableFormat, error) {
	if known, isKnown := f.roots.Load(at.prefix + folder); isKnown {
		return known.(*tableFormat), nil
	}
	var found *tableFormat
	for _, format := range tableFormats {
		log := path.Join(folder, format.log)
		if at.prefix != "" && folder != "." {
			log = folder + "/" + format.log
		}
		// A job need not have the right to list the folders around its source.
		listed, err := at.store.List(ctx, log)
		if err != nil && !errors.Is(err, fs.ErrPermission) {
			return nil, err
		}
		if slices.ContainsFunc(listed, func(info store.Info) bool { return format.marker().MatchString(info.Name[len(log)+1:]) }) {
			found = format
			break
		}
	}
	f.roots.Store(at.prefix+folder, found)
	return found, nil
}

// tableBelow settles, by one listing, all the folders below the fixed part of a pattern, and removes them from the set.
func (at place) tableBelow(ctx context.Context, folders map[string]bool) (*lakeTable, error) {
	fixed := at.name
	if wildcard := strings.IndexAny(at.name, "*?["); wildcard >= 0 {
		fixed = at.parentOf(at.name[:wildcard] + "x")
	}
	listed, err := at.store.List(ctx, fixed)
	if errors.Is(err, fs.ErrPermission) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for _, info := range listed {
		name := "./" + info.Name
		for _, format := range tableFormats {
			root, inLog, found := strings.Cut(name, "/"+format.log+"/")
			root = strings.TrimPrefix(root, "./")
			if found && folders[root] && format.marker().MatchString(inLog) {
				return &lakeTable{format, at.prefix + root}, nil
			}
		}
	}
	maps.DeleteFunc(folders, func(folder string, _ bool) bool { return fixed == "." || strings.HasPrefix(folder, fixed+"/") })
	return nil, nil
}
