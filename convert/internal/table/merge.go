package table

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"

	"github.com/factkey/factkey/convert/internal/sealed"
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/flow"
	"github.com/factkey/factkey/formats/parquet"
)

// These bound a merge's files, row groups and memory. Tests lower them.
var (
	// SmallBytes is the size below which a file is worth merging. Such a file is read whole.
	SmallBytes int64 = 32 << 20
	// mergedBytes is the size at which a merged file ends. So only the last of a merge is small.
	mergedBytes int64 = 128 << 20
	// A row group with copiedRows is copied as it is. Smaller ones are joined, up to GroupRows or joinedBytes.
	copiedRows  = GroupRows / 4
	joinedBytes = 64 << 20
	// In a wide table, copiedValues are enough too.
	copiedValues = 2 << 20
	// A worker takes files until it has bundleRows or bundleBytes.
	bundleRows  int64 = GroupRows
	bundleBytes int64 = 16 << 20
)

// readsAtOnce is how many files a worker waits for together, since each may be a request.
const readsAtOnce = 8

// ErrUnfit ends a merge that meets a file which is away, changed or damaged, or has other columns than the first.
var ErrUnfit = errors.New("a file cannot be merged with the others")

// Merge joins small files of one folder, in order, and changes no value.
type Merge struct {
	// From finds the files, whose sizes must be known.
	From        *txlog.Snapshot
	Work        *txlog.Work
	Compression string
	Threads     int
}

// Merged is a staged file without a path, and the files that it is made of.
type Merged struct {
	File    txlog.File
	Sources []txlog.File
}

// IsSmallMerge reports whether some files are too few to occupy more than one worker.
func IsSmallMerge(files []txlog.File) bool { return len(nextBundle(files)) == len(files) }

func nextBundle(files []txlog.File) []txlog.File {
	var rows, size int64
	for i, file := range files {
		rows, size = rows+file.Rows, size+file.Size
		if rows >= bundleRows || size >= bundleBytes {
			return files[:i+1]
		}
	}
	return files
}

// Open reads a file whole. The error is ErrUnfit unless it is there as it was committed, since a fresh digest would hide a change.
func (m Merge) Open(ctx context.Context, file txlog.File) (*parquet.File, error) {
	return m.openIn(ctx, file, make([]byte, file.Size))
}

func (m Merge) openIn(ctx context.Context, file txlog.File, data []byte) (*parquet.File, error) {
	fits, err := m.From.ReadWhole(ctx, file, data)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrUnfit
	} else if err != nil {
		return nil, err
	}
	if file.Altered || !fits || file.Digest != "" && sealed.Digest(data) != file.Digest {
		return nil, ErrUnfit
	}
	opened, err := parquet.Open(file.Path, bytes.NewReader(data), file.Size)
	if err != nil && fault.From(err).Class == fault.Data || err == nil && opened.Rows() != file.Rows {
		return nil, ErrUnfit
	}
	return opened, err
}

// Run stages the merged files.
func (m Merge) Run(ctx context.Context, files []txlog.File) ([]Merged, error) {
	first, err := m.Open(ctx, files[0])
	if err != nil {
		return nil, err
	}
	layout, err := NewLayout(first.Fields(), nil, m.Compression)
	if err != nil {
		return nil, err
	}
	out := &mergeOutput{layout: layout, work: m.Work}
	defer out.abort()
	err = flow.Pipeline[mergeWorker]{
		Next: func(w *mergeWorker) error {
			w.bundle = nextBundle(files)
			files = files[len(w.bundle):]
			if len(w.bundle) == 0 {
				return io.EOF
			}
			return nil
		},
		Stages: []flow.Stage[mergeWorker]{
			{Do: func(w *mergeWorker) error { return w.encode(ctx, m, layout) }},
			{Ordered: true, Do: func(w *mergeWorker) error { return out.append(ctx, w.bundle, w.parts) }},
		},
	}.Run(ctx, m.Threads)
	if err == nil {
		err = out.finish(ctx)
	}
	return out.merged, err
}

// mergeWorker turns a bundle of files into row groups.
type mergeWorker struct {
	bundle []txlog.File
	parts  []Part
	joiner *joiner
	// expectedRows is about the most that the joiner will hold.
	expectedRows int
}

// joiner gathers small row groups into a large one.
type joiner struct {
	encoder parquet.Encoder
	columns Columns
	rows    int
	flat    formats.Column
	stored  []byte // the bundle's files, end to end
}

// joiners outlast a merge, since a table may have thousands of partitions.
var joiners formats.Pool[joiner]

func (w *mergeWorker) encode(ctx context.Context, m Merge, layout *Layout) error {
	w.parts, w.joiner = w.parts[:0], joiners.Get()
	defer joiners.Put(w.joiner)
	w.expectedRows = min(int(txlog.RowsIn(w.bundle)), GroupRows+copiedRows, joinedBytes/(8*len(layout.Fields)))
	starts := make([]int64, len(w.bundle)+1)
	for i, file := range w.bundle {
		starts[i+1] = starts[i] + file.Size
	}
	w.joiner.stored = formats.Resize(w.joiner.stored, int(starts[len(w.bundle)]))
	opened := make([]*parquet.File, len(w.bundle))
	err := flow.Each(ctx, readsAtOnce, len(opened), func(i int) (err error) {
		opened[i], err = m.openIn(ctx, w.bundle[i], w.joiner.stored[starts[i]:starts[i+1]])
		if err == nil && !formats.SameShape(opened[i].Fields(), layout.Fields) {
			return ErrUnfit
		}
		return err
	})
	if err != nil {
		return err
	}
	w.joiner.reset(layout.Fields)
	for _, file := range opened {
		if err := w.addFile(file, layout); err != nil {
			return err
		}
	}
	return w.flush(layout)
}

func (j *joiner) reset(fields []formats.Field) {
	for len(j.columns) < len(fields) {
		j.columns = append(j.columns, &formats.Column{})
	}
	j.columns, j.rows = j.columns[:len(fields)], 0
	for i, field := range fields {
		j.columns[i].Reset(field.Type)
	}
}

func (w *mergeWorker) addFile(file *parquet.File, layout *Layout) error {
	reader := file.Read(layout.stored, layout.Demand(passing(len(layout.stored))))
	for {
		split, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		err = w.addGroup(split, layout)
		split.Release()
		if err != nil {
			return err
		}
	}
}

func (w *mergeWorker) addGroup(split formats.Split, layout *Layout) error {
	rows, err := split.Decode()
	if err != nil {
		return err
	}
	if rows >= min(copiedRows, copiedValues/len(layout.Fields)) {
		if err := w.flush(layout); err != nil {
			return err
		}
		return w.addPart(layout, split, rows)
	}
	size := 0
	for i, joined := range w.joiner.columns {
		column, err := formats.Peek(split, i)
		if err != nil {
			return err
		}
		if joined.Len == 0 {
			joined.Reserve(w.expectedRows)
		}
		joined.Append(column.Flat(&w.joiner.flat))
		size += joined.Size()
	}
	w.joiner.rows += rows
	if w.joiner.rows >= GroupRows || size >= joinedBytes {
		return w.flush(layout)
	}
	return nil
}

func (w *mergeWorker) flush(layout *Layout) error {
	defer w.joiner.reset(layout.Fields)
	return w.addPart(layout, w.joiner.columns, w.joiner.rows)
}

func (w *mergeWorker) addPart(layout *Layout, rows Rows, n int) error {
	part, err := layout.Prepare(&w.joiner.encoder, rows, n)
	w.parts = append(w.parts, part)
	return err
}

// mergeOutput writes one merged file after another. A source is never spread over two.
type mergeOutput struct {
	layout *Layout
	work   *txlog.Work
	merged []Merged

	writer  *Writer
	sources []txlog.File
}

func (o *mergeOutput) append(ctx context.Context, sources []txlog.File, parts []Part) error {
	if o.writer == nil {
		o.writer = NewWriter(o.layout, Target{Work: o.work, Path: func(string) string { return "" }})
	}
	if err := o.writer.Create(ctx); err != nil {
		return err
	}
	o.sources = append(o.sources, sources...)
	for _, part := range parts {
		if err := o.writer.Append(ctx, part); err != nil {
			return err
		}
	}
	if o.writer.file.staged.Size() >= mergedBytes {
		return o.finish(ctx)
	}
	return nil
}

func (o *mergeOutput) finish(ctx context.Context) error {
	if o.writer == nil {
		return nil
	}
	written, err := o.writer.Finish(ctx)
	if err != nil {
		return err
	}
	written[0].Segments = txlog.SegmentsOf(o.sources)
	o.merged = append(o.merged, Merged{written[0], o.sources})
	o.writer, o.sources = nil, nil
	return nil
}

func (o *mergeOutput) abort() {
	if o.writer != nil {
		o.writer.Abort()
	}
}
