package source

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/csv"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/parquet"
	"github.com/factkey/factkey/formats/value"
)

// Table is an open CSV or Parquet file.
type Table struct {
	file File
	in   *input

	textSettings value.Settings // for partition values and Parquet strings

	fields []formats.Field // the file's own columns, then its partition columns
	own    int             // how many of them the file itself holds
	index  map[string]int  // the position of each, by NameKey

	parquet typedFile
	// recordsBefore counts those before the piece that is read.
	recordsBefore int64

	csv    *csv.File
	stream io.ReadCloser
	digest *digest
	body   *bodyDigest // nil without a trailer
}

// typedFile is a Parquet file, as it is or as its Delta table has it.
type typedFile interface {
	Fields() []formats.Field
	Rows() int64
	Read(columns []int, demand formats.Demand) formats.Reader
}

// Open opens a file as Parquet if its first bytes or its extension say so, and otherwise as CSV,
// which may be compressed with gzip or zstd. o.Rename applies to Parquet and to partition folders too.
func Open(ctx context.Context, f File, o csv.Options) (*Table, error) {
	in, err := openInput(ctx, f)
	if err != nil {
		return nil, err
	}
	f.Partitions = renamed(f.Partitions, o.Rename)
	t := &Table{file: f, in: in, textSettings: textSettings(o)}
	if in.isParquet() || f.Delta != nil {
		err = t.openParquet(o.Rename)
	} else {
		err = t.openCSV(o)
	}
	if err != nil {
		t.Close()
		return nil, inFile(f.Name, err)
	}
	t.indexFields()
	return t, nil
}

func (t *Table) openParquet(renames formats.Renames) (err error) {
	if t.file.Delta != nil {
		t.parquet, err = openDeltaRows(t.in.ctx, t.file, t.in)
	} else {
		t.parquet, err = parquet.Open(t.file.Name, t.in, t.in.file.Info().Size)
	}
	if err != nil {
		return err
	}
	if t.file.Range != nil {
		t.parquet = &rangedFile{whole: t.parquet, name: t.file.Info.Name, rows: *t.file.Range}
	}
	t.fields = slices.Clone(t.parquet.Fields())
	names := formats.Names(t.fields)
	if err := renames.Apply(names); err != nil {
		return err.In(t.file.Name)
	}
	for i, name := range names {
		t.fields[i].Name = name
	}
	return nil
}

func (t *Table) openCSV(o csv.Options) error {
	o.Reopen = func() (io.ReadCloser, error) { return Bytes(t.in.ctx, t.file) }
	t.stream = t.in.stream()
	if _, compressed := t.stream.(*aheadReader); !compressed {
		o.SizeHint = t.in.file.Info().Size
	}
	t.digest = &digest{source: t.stream}
	// Who asks for small splits wants only the first few.
	if o.SizeHint > csv.DefaultSplitBytes && o.SplitBytes == 0 {
		o.Plain = &plainFile{input: t.in, digest: t.digest, stream: t.stream}
	}
	if o.Trailer > 0 {
		t.body = &bodyDigest{}
		t.digest.source = io.TeeReader(t.stream, t.body)
	}
	text, err := refuseForeign(t.file.Name, t.digest)
	if err != nil {
		return err
	}
	if t.csv, err = csv.Open(t.file.Name, text, o); err != nil {
		return err
	}
	for _, name := range t.csv.Names() {
		t.fields = append(t.fields, formats.Field{Name: name})
	}
	return nil
}

func (t *Table) indexFields() {
	t.own, t.index = len(t.fields), make(map[string]int, len(t.fields))
	for i, field := range t.fields {
		t.index[formats.NameKey(field.Name)] = i
	}
	for _, partition := range t.file.Partitions {
		key := formats.NameKey(partition.Column)
		if _, has := t.index[key]; t.own > 0 && !has {
			t.index[key] = len(t.fields)
			t.fields = append(t.fields, formats.Field{Name: partition.Column})
		}
	}
}

// partition returns the value of the i-th field, which is not one of the file's own.
func (t *Table) partition(i int) Partition {
	return t.file.Partitions[indexOfPartition(t.file.Partitions, t.fields[i].Name)]
}

// Fields returns the file's columns, then the partition columns that it lacks. CSV and partition
// columns are text. An empty file has none. The caller does not change the slice.
func (t *Table) Fields() []formats.Field { return t.fields }

// OwnFields is Fields without the partition columns.
func (t *Table) OwnFields() []formats.Field { return t.fields[:t.own] }

// IsCSV reports whether the file is CSV rather than Parquet.
func (t *Table) IsCSV() bool { return t.csv != nil }

// Rows returns the number of rows in a Parquet file, or -1 for CSV.
func (t *Table) Rows() int64 {
	if t.IsCSV() {
		return -1
	}
	return t.parquet.Rows()
}

// Progress returns roughly how many of the file's stored bytes have been read. It may be called
// from any goroutine.
func (t *Table) Progress() int64 { return min(t.in.consumed.Load(), t.file.Info.Size) }

// Content returns the size and hash of the file. For CSV, call it once Next has given
// io.EOF; for Parquet, at any time. Splits may still be in use.
func (t *Table) Content() (Content, error) {
	if t.IsCSV() {
		return t.digest.finish()
	}
	stream := t.in.storedBytes()
	defer stream.Close()
	content, err := (&digest{source: stream}).finish()
	return t.file.contentOf(content), err
}

// Unchanged returns an I/O fault if the file is no longer as it was when it was found.
func (t *Table) Unchanged() error {
	now, err := t.file.Store.Stat(t.in.ctx, t.file.Info.Name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return inFile(t.file.Name, err)
	}
	if found := t.file.storedVersion(); err != nil || now.Version != found || t.in.file.Info().Version != found {
		return changedFault(t.file.Name)
	}
	return nil
}

func changedFault(name string) error {
	return fault.New(fault.IO, "the file changed while it was read").In(name).Fix("run again once it is completely written")
}

// Close releases the file. No call of Next or Decode may be under way.
func (t *Table) Close() error {
	var err error
	if t.stream != nil {
		err = t.stream.Close()
	}
	err = errors.Join(err, t.in.file.Close()) // which ends any download
	if t.csv != nil {
		t.csv.Close()
	}
	return inFile(t.file.Name, err)
}
