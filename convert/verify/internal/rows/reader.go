package rows

import (
	"context"
	"errors"
	"io"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/source"
)

// A batch holds about this many values: enough to pay for each call, and few enough to stay in the cache.
const (
	batchCells   = 128 << 10
	minBatchRows = 64
	maxBatchRows = 16 << 10
	// Long values end a batch of a Parquet file sooner, at about batchBytes.
	batchBytes = 8 << 20
)

// format reads one file.
type format interface {
	names() []string
	// next gives the batch more rows of the columns at some positions, where -1 is none, or returns io.EOF.
	// Parquet gives at most limit rows.
	next(positions []int, limit int, into *Batch) error
	close()
}

// layout says where one file has the columns of a spec. Batches share it, so it never changes.
type layout struct {
	spec      Spec
	file      source.File
	positions []int // by column of the spec; -1 if the file lacks it
	folders   []int // by column of the spec, its place among the file's partitions, or -1
}

// firstRow counts the rows of the file above those that are read.
func (l *layout) firstRow() int64 {
	if l.file.Range == nil {
		return 0
	}
	return l.file.Range.First
}

// Reader cuts some files into batches.
type Reader struct {
	ctx     context.Context
	spec    Spec
	pending []source.File
	format  format
	layout  *layout
	// Doubtful lists the lines that the dialects pass over, although they could be records.
	Doubtful []Line
	// LastLine is the last line of the latest file's declared trailer, if it has one.
	LastLine Line
}

// NewReader returns a reader before the first row of the files.
func NewReader(ctx context.Context, spec Spec, files ...source.File) *Reader {
	return &Reader{ctx: ctx, spec: spec, pending: files}
}

// Next gives a batch the next rows of one file, or returns io.EOF. It leaves to Batch.Decode all that
// need not be done in order.
func (r *Reader) Next(into *Batch) error {
	return r.next(min(max(batchCells/max(1, len(r.spec.Columns)), minBatchRows), maxBatchRows), into)
}

func (r *Reader) next(limit int, into *Batch) error {
	for {
		if err := r.ctx.Err(); err != nil {
			return err
		}
		if r.format == nil {
			if err := r.openNext(); err != nil {
				return err
			}
		}
		into.reset(r.layout)
		err := r.format.next(r.layout.positions, limit, into)
		if !errors.Is(err, io.EOF) {
			return err
		}
		if text, isCSV := r.format.(*csvFile); isCSV {
			r.Doubtful = append(r.Doubtful, text.doubtfulLines(r.layout)...)
			r.LastLine = text.lastLine
		}
		r.closeFile()
	}
}

// Take gives a batch the next n rows of Parquet files, decoded. It gives fewer only at their end.
func (r *Reader) Take(n int, into *Batch) error {
	into.Len = 0
	for part := into; into.Len < n; part = new(Batch) {
		err := r.next(n-into.Len, part)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		part.Decode()
		if part != into {
			into.append(part)
		}
	}
	return nil
}

// Close ends the reading early.
func (r *Reader) Close() {
	r.closeFile()
	r.pending = nil
}

func (r *Reader) closeFile() {
	if r.format != nil {
		r.format.close()
		r.format = nil
	}
}

func (r *Reader) openNext() (err error) {
	if len(r.pending) == 0 {
		return io.EOF
	}
	file := r.pending[0]
	r.pending = r.pending[1:]
	r.format, err = openFile(r.ctx, file, r.spec)
	if err != nil {
		return err
	}
	r.layout, err = newLayout(r.spec, file, r.format.names())
	return err
}

func openFile(ctx context.Context, file source.File, spec Spec) (opened format, err error) {
	if file.Delta != nil {
		return openDelta(ctx, file)
	}
	if file.Range != nil {
		return openRange(ctx, file, spec)
	}
	if spec.Dialect == nil && !spec.Arrow {
		spec.Dialect, err = findDialect(ctx, file, spec)
		if err != nil {
			return nil, err
		}
	}
	if spec.Dialect != nil {
		return openCSV(ctx, file, spec)
	}
	stored, err := file.Store.Open(ctx, file.Info.Name)
	if err != nil {
		return nil, err
	}
	if spec.Arrow {
		opened, err = openArrow(file.Name, stored)
	} else {
		opened, err = openParquet(file.Name, stored)
	}
	if err != nil {
		stored.Close()
		return nil, err
	}
	return opened, nil
}

func newLayout(spec Spec, file source.File, names []string) (*layout, error) {
	l := &layout{spec: spec, file: file}
	positions := make(formats.Positions, len(names))
	for i, name := range names {
		positions[formats.NameKey(spec.Rename.Of(name))] = i
	}
	for _, want := range spec.Columns {
		position, folder := positions.Of(want.Name), -1
		switch {
		case want.Absent:
			position = -1
		case position < 0:
			for i, partition := range file.Partitions {
				if formats.NameKey(spec.Rename.Of(partition.Column)) == formats.NameKey(want.Name) {
					folder = i // the innermost counts
				}
			}
			// A blank file has no columns, and no rows that could lack one.
			if folder < 0 && !want.Optional && len(names) > 0 {
				return nil, fault.New(fault.Data, "the file has no column %s", fault.Quote(want.Name)).In(file.Name)
			}
		}
		l.positions, l.folders = append(l.positions, position), append(l.folders, folder)
	}
	return l, nil
}
