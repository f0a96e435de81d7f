package table

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"

	"github.com/factkey/factkey/convert/internal/sealed"
	"github.com/factkey/factkey/convert/internal/txlog"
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
	return m.openIn(ctx, file, make([]byte, file.Size), parquet.Open)
}

type opener func(name string, r io.ReaderAt, size int64) (*parquet.File, error)

func (m Merge) openIn(ctx context.Context, file txlog.File, data []byte, open opener) (*parquet.File, error) {
	fits, err := m.From.ReadWhole(ctx, file, data)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrUnfit
	} else if err != nil {
		return nil, err
	}
	if file.Altered || !fits || file.Digest != "" && sealed.Digest(data) != file.Digest {
		return nil, ErrUnfit
	}
	opened, err := open(file.Path, bytes.NewReader(data), file.Size)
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
			{Do: func(w *mergeWorker) error { return w.encode(ctx, m, layout, first.OpenSibling) }},
			{Ordered: true, Do: func(w *mergeWorker) error { return out.append(ctx, w.bundle, w.parts) }},
		},
	}.Run(ctx, m.Threads)
	if err == nil {
		err = out.finish(ctx)
	}
	return out.merged, err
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
