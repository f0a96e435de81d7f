package source

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/zeebo/xxh3"

	"github.com/factkey/factkey/formats/delta"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/store"
)

// DeltaTable is a Delta table at one version.
type DeltaTable struct {
	Name     string // of its root, spelled as a File's
	Log      *delta.Log
	Snapshot *delta.Snapshot
	Columns  []delta.Column

	finder *Finder
	root   place
	schema string                // a digest of the columns
	listed map[string]store.Info // by name in the store; it spares asking about each file
}

// DeltaFile says that a File is read as part of a table: with the table's columns and its own
// partition values, and without its deleted rows.
type DeltaFile struct {
	Table *DeltaTable
	// Add is nil for the File that stands for a table without files. That has the table's name, and no rows.
	Add *delta.Add
	// view is a digest of all that decides the rows, but for the file's bytes.
	view string
}

// DeltaRef finds a DeltaFile again, after its table has moved on.
type DeltaRef struct {
	Table   string     `json:"table"`
	Version int64      `json:"version"`
	Schema  string     `json:"schema"`
	Add     *delta.Add `json:"add,omitempty"`
}

// Ref returns nil for a file that is no part of a table.
func (d *DeltaFile) Ref() *DeltaRef {
	if d == nil {
		return nil
	}
	ref := &DeltaRef{Table: d.Table.Name, Version: d.Table.Snapshot.Version, Schema: d.Table.schema}
	if d.Add != nil {
		ref.Add = new(*d.Add)
		ref.Add.Stats, ref.Add.Tags = "", nil
	}
	return ref
}

// isDeltaRoot reports whether the listing of a place's folder shows a log in it.
func (at place) isDeltaRoot(listed []store.Info) bool {
	log := store.Join(at.name, delta.LogFolder) + "/"
	return slices.ContainsFunc(listed, func(info store.Info) bool {
		inLog, isInLog := strings.CutPrefix(info.Name, log)
		return isInLog && deltaFormat.marker().MatchString(inLog)
	})
}

// deltaFiles returns the files of the latest version of the table at a place, in the order in which they were added.
func (f *Finder) deltaFiles(ctx context.Context, root place, listed []store.Info) ([]File, error) {
	table, err := f.openDelta(ctx, root, latestVersion)
	if err != nil {
		return nil, err
	}
	table.listed = make(map[string]store.Info, len(listed))
	for _, info := range listed {
		table.listed[info.Name] = info
	}
	adds := table.Snapshot.Files
	if len(adds) == 0 {
		adds = []*delta.Add{nil}
	}
	files := make([]File, len(adds))
	for i, add := range adds {
		files[i], err = table.locate(ctx, add)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fault.New(fault.Data, "version %d of the Delta table %s has this file, but it is missing", table.Snapshot.Version, table.Name).
				In(files[i].Name).Fix("run again if the table is being copied; otherwise put the file back, or repair the table")
		} else if err != nil {
			return nil, err
		}
		files[i].Name = PathOf(files[i].Name) // Find spells it
	}
	return files, nil
}

const latestVersion = -1

func (f *Finder) openDelta(ctx context.Context, root place, version int64) (_ *DeltaTable, err error) {
	t := &DeltaTable{Name: spellName(root.prefix + root.name), finder: f, root: root}
	if t.Log, err = delta.OpenLog(ctx, root.store, root.name, t.Name); err != nil {
		return nil, err
	}
	if t.Log.Latest() < 0 {
		return nil, &fs.PathError{Op: "open", Path: t.Name, Err: fs.ErrNotExist}
	}
	if version < t.Log.Oldest() || version > t.Log.Latest() {
		version = t.Log.Latest()
	}
	if t.Snapshot, err = t.Log.Snapshot(ctx, version); err != nil {
		return nil, err
	}
	if t.Columns, err = t.Snapshot.Columns(); err != nil {
		return nil, err
	}
	columns, err := json.Marshal(t.Columns)
	t.schema = fmt.Sprintf("%016x", xxh3.Hash(columns))
	return t, err
}

// DeltaAt returns a table at a version, or at its latest if the log no longer has that one.
func (f *Finder) DeltaAt(ctx context.Context, name string, version int64) (*DeltaTable, error) {
	root, err := f.locate(ctx, PathOf(name))
	if err != nil {
		return nil, err
	}
	return f.openDelta(ctx, root, version)
}

// Resolve returns the file of a DeltaRef, or an error that matches fs.ErrNotExist. If the log no
// longer tells what columns the table had then, the file has the latest, and so another Content.
func (f *Finder) Resolve(ctx context.Context, ref *DeltaRef) (File, error) {
	key := ref.Table + " " + ref.Schema
	known, isKnown := f.deltas.Load(key)
	if !isKnown {
		table, err := f.DeltaAt(ctx, ref.Table, ref.Version)
		if err != nil {
			return File{}, err
		}
		f.deltas.Store(key, table)
		known = table
	}
	return known.(*DeltaTable).File(ctx, ref.Add)
}

// File returns a data file of any version, as this one reads it, or an error that matches fs.ErrNotExist.
func (t *DeltaTable) File(ctx context.Context, add *delta.Add) (File, error) {
	file, err := t.locate(ctx, add)
	if err != nil || add == nil || add.DeletionVector == nil {
		return file, err
	}
	vector, isStored, err := t.vectorPlace(ctx, file.Name, add.DeletionVector)
	if err == nil && isStored {
		_, err = t.stat(ctx, vector)
	}
	return file, err
}

// NameOf returns the name of the File that an action adds.
func (t *DeltaTable) NameOf(add *delta.Add) string {
	name, isAbsolute := delta.Locate(add.Path)
	switch {
	case !isAbsolute:
		name = t.root.prefix + store.Join(t.root.name, name)
	case !store.IsRemote(name):
		name = t.finder.localName(name)
	}
	return spellName(name)
}

// Within returns the part of a File's name that lies below the root of the Delta table of that name.
func Within(table, name string) (below string, isWithin bool) {
	if table == "." {
		return name, fs.ValidPath(name)
	}
	return strings.CutPrefix(name, strings.TrimSuffix(table, "/.")+"/")
}

func (t *DeltaTable) locate(ctx context.Context, add *delta.Add) (File, error) {
	file := File{Name: t.Name, Store: emptyStore{}, Delta: &DeltaFile{Table: t, Add: add, view: t.schema}}
	if add == nil {
		return file, nil
	}
	file.Name = t.NameOf(add)
	at, err := t.placeOf(ctx, add.Path)
	if err != nil {
		return file, err
	}
	file.Store = at.store
	if file.Info, err = t.stat(ctx, at); err != nil {
		return file, err
	}
	view := []string{t.schema, add.ID().Vector}
	for _, column := range t.Columns {
		if column.IsPartition {
			text := column.PartitionValue(add)
			file.Partitions = append(file.Partitions, Partition{Column: column.Name, Value: text, Null: text == "" || text == hiveNull})
			view = append(view, text)
		}
	}
	file.Delta.view = fmt.Sprintf("%016x", xxh3.HashString(fmt.Sprintf("%q", view)))
	if file.Info.Version != "" {
		file.Info.Version += file.Delta.view
	}
	return file, nil
}

func (t *DeltaTable) placeOf(ctx context.Context, uri string) (place, error) {
	at := t.root
	name, isAbsolute := delta.Locate(uri)
	switch isLocal := at.prefix == ""; {
	case !isAbsolute:
		at.name = store.Join(at.name, name)
	case store.IsRemote(name) && !strings.HasPrefix(name, "s3://"), !store.IsRemote(name) && !isLocal:
		// Whoever writes to a bucket must not be able to have this machine's files read.
		return at, fault.New(fault.Data, "the Delta table keeps rows in %s, which factkey does not read from there", fault.Quote(name)).In(t.Name).
			Fix("make a deep clone of the table, and name that in `source`")
	default:
		return t.finder.locate(ctx, name)
	}
	return at, nil
}

func (t *DeltaTable) stat(ctx context.Context, at place) (store.Info, error) {
	if info, isListed := t.listed[at.name]; isListed && at.prefix == t.root.prefix {
		return info, nil
	}
	return at.store.Stat(ctx, at.name)
}

func (t *DeltaTable) vectorPlace(ctx context.Context, dataFile string, vector *delta.DeletionVector) (_ place, isStored bool, _ error) {
	uri, err := vector.Path(dataFile)
	if err != nil || uri == "" {
		return place{}, false, err
	}
	at, err := t.placeOf(ctx, uri)
	return at, true, err
}

// Deleted returns the numbers, from 0, of the rows that a file of a table has lost. rows counts all that it stores.
func (f File) Deleted(ctx context.Context, rows int64) (*roaring.Bitmap, error) {
	if f.Delta.Add == nil || f.Delta.Add.DeletionVector == nil {
		return roaring.New(), nil
	}
	vector := f.Delta.Add.DeletionVector
	at, isStored, err := f.Delta.Table.vectorPlace(ctx, f.Name, vector)
	if err != nil {
		return nil, err
	}
	if !isStored {
		return vector.Read(f.Name, rows, nil)
	}
	stored, err := at.store.Open(ctx, at.name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.New(fault.Data, "this file's deletion vector, %s, is missing", at.prefix+at.name).In(f.Name).
			Fix("run again if the table is being copied; otherwise put it back")
	} else if err != nil {
		return nil, err
	}
	defer stored.Close()
	return vector.Read(f.Name, rows, io.NewSectionReader(stored, 0, stored.Info().Size))
}

// storedVersion returns the version that the file's store gives it.
func (f File) storedVersion() string {
	if f.Delta == nil {
		return f.Info.Version
	}
	return strings.TrimSuffix(f.Info.Version, f.Delta.view)
}

// contentOf returns the Content of a file with these bytes. In a table, the same bytes can be other rows.
func (f File) contentOf(stored Content) Content {
	if f.Delta != nil {
		stored.Hash = fmt.Sprintf("%x", xxh3.HashString128(stored.Hash+f.Delta.view).Bytes())
	}
	return stored
}

// orderName is what Find sorts by. The files of a table stay in its own order.
func (f File) orderName() string {
	if f.Delta != nil {
		return f.Delta.Table.Name
	}
	return f.Name
}

// emptyStore holds the File of a table that has none.
type emptyStore struct{ store.Store }

func (emptyStore) Open(context.Context, string) (store.File, error) { return emptyFile{}, nil }
func (emptyStore) Stat(context.Context, string) (store.Info, error) { return store.Info{}, nil }

type emptyFile struct{}

func (emptyFile) ReadAt([]byte, int64) (int, error) { return 0, io.EOF }
func (emptyFile) Close() error                      { return nil }
func (emptyFile) Info() store.Info                  { return store.Info{} }
func (emptyFile) Stream() io.ReadCloser             { return io.NopCloser(bytes.NewReader(nil)) }
