package extract

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/factkey/factkey/convert/internal/derive"
	"github.com/factkey/factkey/convert/internal/sealed"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/store"
	"github.com/factkey/factkey/lookup"
)

// A cached index is a folder of arrays, one to a file, that are mapped into memory. Any number of
// processes may read it while one at a time rebuilds it. The builder unlinks the old files, which
// stay whole for those who have them mapped. Nothing is synced, since nothing is trusted: a reader
// checks every byte that it has mapped against the manifest.
const manifestName = "manifest.json"

// cacheVersion changes with what a cache holds beside the index.
const cacheVersion = 1

type manifest struct {
	// Digest covers the extract's content and every setting that shapes the index.
	Digest   string
	Layout   lookup.Layout
	Table    string // the array of Layout.Words
	FileRows []int64
	Times    timeTraits
	Arrays   map[string]arraySum
}

// cache is the arrays of an index on disk.
type cache struct {
	arrays *arrays
	// isPrivate marks a folder that goes with this process.
	isPrivate bool
}

func (c *cache) close() {
	c.arrays.close()
	if c.isPrivate {
		_ = os.RemoveAll(c.arrays.dir)
	}
}

func (e *Extract) cacheDigest() string {
	s := e.Schema
	columns := slices.Clone(s.Columns)
	for at := range s.traits.Zoned {
		columns[at].Zoned = false // the content decides it
	}
	var hasher xxh3.Hasher
	fmt.Fprintln(&hasher, e.workspace.Version, cacheVersion, lookup.LayoutVersion, runtime.GOARCH, s.Rules(), s.Settings.Duplicates, s.Key, s.Surrogate, s.taken, s.From, s.To)
	fmt.Fprintf(&hasher, "%#v %q %#v\n", s.Settings.Layout(), s.Settings.Where, columns)
	fmt.Fprintln(&hasher, s.blankIsDouble(), s.Settings.BlankKey)
	if s.Bands || s.Settings.IsKeyless() {
		fmt.Fprintln(&hasher, "bands", s.Bands, s.Settings.UnknownKey)
	}
	for _, rename := range s.Settings.Rename {
		fmt.Fprintf(&hasher, "%q\n", rename)
	}
	if list := derive.Of(&s.Settings.Table); len(list) > 0 {
		fmt.Fprintln(&hasher, list.Digests(), s.job.TimeZone, e.fileValues())
	}
	for i, input := range e.Inputs {
		fmt.Fprintln(&hasher, input.Hash, e.Files[i].Partitions)
	}
	return sealed.Hex(hasher.Sum128())
}

func (e *Extract) indexOnDisk(ctx context.Context, o IndexOptions) error {
	s := e.Schema
	for _, at := range s.taken {
		if s.Columns[at].Type.Kind == formats.Opaque {
			return s.job.Errorf(s.Path("cache"), "column %s has a nested or rare type, which `cache: disk` cannot hold", fault.Quote(s.Columns[at].Name)).
				Fix("leave it out of `take`, or set `cache: memory`")
		}
	}
	root := e.workspace.CacheDir()
	if root == "" {
		return e.buildPrivateCache(ctx, o)
	}
	dir := filepath.Join(root, s.Settings.Name)
	if e.openCache(ctx, dir) {
		return nil
	}
	if !o.KeepCache {
		return e.buildPrivateCache(ctx, o)
	}
	// No dimension's name starts with a dot, so this is no other's folder.
	unlock, err := store.Local(root).Lock(ctx, "."+s.Settings.Name+".lock")
	if err != nil {
		return e.buildPrivateCache(ctx, o) // another run is building it, or this user may not write there
	}
	defer unlock()
	if err := os.RemoveAll(dir); err != nil {
		return e.buildPrivateCache(ctx, o) // Windows keeps the files that another process has mapped
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	return e.buildCache(ctx, o, &cache{arrays: newArrays(dir)})
}

func (e *Extract) buildPrivateCache(ctx context.Context, o IndexOptions) error {
	dir, err := os.MkdirTemp("", "factkey-*")
	if err != nil {
		return err
	}
	return e.buildCache(ctx, o, &cache{arrays: newArrays(dir), isPrivate: true})
}

// openCache reports false for a cache that is missing, stale, unfinished or damaged, all of which building mends.
func (e *Extract) openCache(ctx context.Context, dir string) bool {
	var m manifest
	data, err := os.ReadFile(filepath.Join(dir, manifestName))
	if err != nil || sealed.Unmarshal(data, &m) != nil || m.Digest != e.cacheDigest() {
		return false
	}
	files := newArrays(dir)
	if !files.mapIntact(ctx, m.Arrays, e.workspace.Threads) {
		files.close()
		return false
	}
	var columns []*formats.Column
	for i, column := range e.Schema.indexColumns() {
		columns = append(columns, files.column(i, e.Schema.typeOf(column)))
	}
	m.Layout.Words = mapped[uint32](files, m.Table)
	m.Layout.Starts = mapped[uint32](files, "starts")
	m.Layout.Versions = mapped[lookup.Version](files, "versions")
	m.Layout.Instants = mapped[lookup.Version](files, "instants")
	e.Schema.setTraits(m.Times)
	if bounds := mapped[fineTime](files, "fine"); len(bounds) > 0 {
		e.Schema.Clock.fine = placeFineBounds(bounds)
	}
	extract := e.Schema.extractOf(columns)
	extract.Excluded = mapped[bool](files, "excluded")
	e.Index = fault.Must(lookup.Restore(extract, e.Schema.Rules(), m.Layout))
	e.fileRows = m.FileRows
	e.cache = &cache{arrays: files}
	return true
}

func (e *Extract) buildCache(ctx context.Context, o IndexOptions, c *cache) error {
	e.Close() // that of an attempt with other spellings
	e.cache = c
	files := c.arrays
	var collectors []collector
	for i, column := range e.Schema.indexColumns() {
		collectors = append(collectors, &diskCollector{arrays: files, number: i, t: e.Schema.typeOf(column)})
	}
	// The last table built is the index; any before it only checked the surrogate keys.
	var tables []string
	err := e.build(ctx, o, collectors, func(n int) ([]uint32, error) {
		tables = append(tables, "table"+strconv.Itoa(len(tables)))
		return files.zeroed(tables[len(tables)-1], n)
	})
	if err != nil || c.isPrivate {
		return err
	}
	files.write("excluded", formats.AsBytes(e.Index.Excluded))
	files.write("starts", formats.AsBytes(e.Index.Starts))
	files.write("versions", formats.AsBytes(e.Index.Versions))
	files.write("instants", formats.AsBytes(e.Index.Instants))
	if fine := e.Schema.Clock.fine; fine != nil {
		files.write("fine", formats.AsBytes(fine.bounds))
	}
	sums, err := files.sums(ctx, e.workspace.Threads)
	if err != nil {
		return err
	}
	data, err := sealed.Marshal(&manifest{Digest: e.cacheDigest(), Layout: e.Index.Layout, Table: tables[len(tables)-1], FileRows: e.fileRows, Times: e.Schema.traits, Arrays: sums})
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(files.dir, manifestName), data, 0o666)
}

// diskCollector appends a column to the files of a cache.
type diskCollector struct {
	arrays *arrays
	number int
	t      formats.Type

	rows, bytes int
	hasNulls    bool
	scratch     formats.Column
}

func arrayName(column int, part string) string { return "column" + strconv.Itoa(column) + "." + part }

func (c *diskCollector) add(rows *formats.Column, _ int) error {
	packed := &c.scratch
	packed.Reset(c.t)
	packed.Append(rows)
	if err := checkSize(c.bytes + len(packed.Data)); err != nil {
		return err
	}
	for i := range packed.Spans {
		packed.Spans[i].Start += uint32(c.bytes)
		packed.Spans[i].End += uint32(c.bytes)
	}
	if len(packed.Nulls) > 0 && !c.hasNulls {
		c.hasNulls = true
		c.arrays.writeZeros(arrayName(c.number, "nulls"), c.rows)
	}
	if c.hasNulls {
		c.arrays.write(arrayName(c.number, "nulls"), formats.AsBytes(packed.Nulls))
		c.arrays.writeZeros(arrayName(c.number, "nulls"), packed.Len-len(packed.Nulls))
	}
	c.arrays.write(arrayName(c.number, "ints"), formats.AsBytes(packed.Ints))
	c.arrays.write(arrayName(c.number, "spans"), formats.AsBytes(packed.Spans))
	c.arrays.write(arrayName(c.number, "data"), packed.Data)
	c.rows, c.bytes = c.rows+packed.Len, c.bytes+len(packed.Data)
	return c.arrays.err
}

func (c *diskCollector) column() (*formats.Column, error) {
	column := c.arrays.column(c.number, c.t)
	return column, c.arrays.err
}

func (a *arrays) column(number int, t formats.Type) *formats.Column {
	column := &formats.Column{
		Type: t, Nulls: mapped[bool](a, arrayName(number, "nulls")), Ints: mapped[int64](a, arrayName(number, "ints")),
		Spans: mapped[formats.Span](a, arrayName(number, "spans")), Data: mapped[byte](a, arrayName(number, "data")),
	}
	column.Len = max(len(column.Ints), len(column.Spans))
	return column
}
