// Package table writes rows to the staged Parquet files of one output table, and reads them back.
package table

import (
	"context"
	"slices"

	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/parquet"
)

// Rows gives columns on demand. A column need stay valid only until the next is asked for.
type Rows = formats.Columns

// Columns are Rows that are all in memory.
type Columns []*formats.Column

// NewColumns returns an empty column for each field.
func NewColumns(fields []formats.Field) Columns {
	columns := make(Columns, len(fields))
	for i, field := range fields {
		columns[i] = &formats.Column{Type: field.Type}
	}
	return columns
}

// Column implements Rows.
func (c Columns) Column(i int) (*formats.Column, error) { return c[i], nil }

// Stored implements Rows.
func (Columns) Stored(int) formats.Stored { return nil }

// Layout is the shape of a table's files.
type Layout struct {
	Fields []formats.Field

	partitions     []int // the fields that folders hold
	stored         []int // the fields that files hold
	schema         *parquet.Schema
	isUncompressed bool
	chunks         formats.Pool[chunk]
}

// NewLayout returns the layout of a table. The partition columns must be among the fields.
func NewLayout(fields []formats.Field, partitionBy []string, compression string) (*Layout, error) {
	l := &Layout{Fields: fields, isUncompressed: compression == "none"}
	for _, name := range partitionBy {
		l.partitions = append(l.partitions, formats.IndexOfField(fields, name))
	}
	var stored []formats.Field
	for i, field := range fields {
		if !slices.Contains(l.partitions, i) {
			l.stored, stored = append(l.stored, i), append(stored, field)
		}
	}
	var err error
	l.schema, err = parquet.NewSchema(stored, compression)
	return l, err
}

// Unpartitioned returns the layout of one of the table's files, taken alone.
func (l *Layout) Unpartitioned() *Layout {
	fields := l.StoredFields()
	flat := &Layout{Fields: fields, schema: l.schema, isUncompressed: l.isUncompressed}
	for i := range fields {
		flat.stored = append(flat.stored, i)
	}
	return flat
}

// IsPartitioned reports whether folders hold some of the columns.
func (l *Layout) IsPartitioned() bool { return len(l.partitions) > 0 }

// Demand adds to that of some rows what writing them takes.
func (l *Layout) Demand(d formats.Demand) formats.Demand {
	d.IsUncompressed = l.isUncompressed
	if l.IsPartitioned() {
		d.RowBytes += partitioningBytes
		return d.Holding()
	}
	return d
}

// passing is the demand of n columns that are only written again.
func passing(n int) formats.Demand {
	return formats.DemandOfAll(n, formats.ColumnDemand{IsPassed: true})
}

// StoredFields returns the fields that the files themselves hold.
func (l *Layout) StoredFields() []formats.Field {
	fields := make([]formats.Field, len(l.stored))
	for i, at := range l.stored {
		fields[i] = l.Fields[at]
	}
	return fields
}

// Part is some rows, ready to be appended.
type Part struct {
	rows  int
	group *parquet.RowGroup
	chunk *chunk
}

// Prepare does the parallel part of writing n rows, after which they are no longer needed.
func (l *Layout) Prepare(encoder *parquet.Encoder, rows Rows, n int) (part Part, err error) {
	part.rows = n
	switch {
	case n == 0:
	case len(l.partitions) > 0:
		part.chunk, err = l.newChunk(rows, n)
	default:
		part.group, err = encode(encoder, l.schema, len(l.stored), rows, n)
	}
	return part, err
}

func encode(encoder *parquet.Encoder, schema *parquet.Schema, columns int, rows Rows, n int) (*parquet.RowGroup, error) {
	encoder.Begin(schema, n)
	for i := range columns {
		if stored := rows.Stored(i); stored != nil {
			if copied, err := encoder.Copy(stored); err != nil {
				return nil, err
			} else if copied {
				continue
			}
		}
		column, err := formats.Peek(rows, i)
		if err == nil {
			err = encoder.Add(column)
		}
		if err != nil {
			return nil, err
		}
	}
	return encoder.Finish(), nil
}

// Target says where a Writer's files go.
type Target struct {
	Work *txlog.Work
	Load string
	// Path returns the file's path within a partition's folders, which are "" or end in a slash.
	Path    func(partition string) string
	Threads int
}

// PathIn returns the Target.Path of files that have one name in a folder.
func PathIn(folder, name string) func(string) string {
	return func(partition string) string { return folder + "/" + partition + name + ".parquet" }
}

// Writer writes one file, or one for each partition. It creates a file only when it has rows for it.
type Writer struct {
	layout     *Layout
	target     Target
	file       *file
	partitions *partitioner
	segments   map[string][]txlog.Segment // by partition, if AppendShared has given any
}

// NewWriter returns a writer. One of Finish and Abort must end it.
func NewWriter(layout *Layout, target Target) *Writer {
	w := &Writer{layout: layout, target: target}
	w.partitions = &partitioner{writer: w}
	return w
}

// Append adds a part after those before it.
func (w *Writer) Append(ctx context.Context, part Part) error {
	if part.chunk != nil {
		return w.partitions.add(ctx, part.chunk)
	}
	if part.group == nil {
		return nil
	}
	if err := w.Create(ctx); err != nil {
		return err
	}
	return w.file.append(part.group, part.rows)
}

// AppendShared is Append for rows that come from other loads than the target's, as their segments say.
func (w *Writer) AppendShared(ctx context.Context, part Part, segments []txlog.Segment) error {
	if w.segments == nil {
		w.segments = map[string][]txlog.Segment{}
	}
	if part.chunk == nil {
		for _, segment := range segments {
			w.segments[""] = txlog.AppendSegment(w.segments[""], segment.Load, segment.Rows)
		}
		return w.Append(ctx, part)
	}
	for folder, e := range part.chunk.extents {
		rows := part.chunk.order[e.from:e.to]
		var end int32
		for _, segment := range segments {
			end += int32(segment.Rows)
			n, _ := slices.BinarySearch(rows, end)
			w.segments[folder], rows = txlog.AppendSegment(w.segments[folder], segment.Load, int64(n)), rows[n:]
		}
	}
	return w.Append(ctx, part)
}

// Create makes sure that there is a file, even without rows. A partitioned table gets none, since
// that would need a partition.
func (w *Writer) Create(ctx context.Context) (err error) {
	if w.file == nil && !w.layout.IsPartitioned() {
		w.file, err = w.create(ctx, "")
	}
	return err
}

// Finish makes the files durable and returns them.
func (w *Writer) Finish(ctx context.Context) ([]txlog.File, error) {
	if w.file == nil {
		files, err := w.partitions.finish(ctx)
		if err != nil {
			w.Abort()
		}
		setApart(files)
		return files, err
	}
	file := w.file
	w.file = nil
	finished, err := file.finish()
	return []txlog.File{finished}, err
}

// Abort discards the files that are still open. It does nothing after Finish.
func (w *Writer) Abort() {
	if w.file != nil {
		w.file.staged.Abort()
		w.file = nil
	}
	w.partitions.abort()
}

// file is one staged Parquet file.
type file struct {
	staged    *txlog.StagedFile
	parquet   *parquet.Writer
	writer    *Writer
	partition string
	rows      int64
}

func (w *Writer) create(ctx context.Context, partition string) (*file, error) {
	staged, err := w.target.Work.Stage(ctx, w.target.Path(partition))
	if err != nil {
		return nil, err
	}
	return &file{staged: staged, parquet: parquet.NewWriter(staged, w.layout.schema), writer: w, partition: partition}, nil
}

func (f *file) append(group *parquet.RowGroup, rows int) error {
	f.rows += int64(rows)
	return f.parquet.Give(group)
}

func (f *file) finish() (txlog.File, error) {
	if err := f.parquet.Close(); err != nil {
		f.staged.Abort()
		return txlog.File{}, err
	}
	finished, err := f.staged.Finish(f.writer.target.Load, f.rows)
	if segments := f.writer.segments[f.partition]; len(segments) > 0 {
		finished.Segments = segments
	}
	return finished, err
}
