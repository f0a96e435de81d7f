package table

import (
	"context"
	"errors"
	"io"

	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/flow"
	"github.com/factkey/factkey/formats/parquet"
)

// readsAtOnce is how many files a worker waits for together, since each may be a request. Tiny files are
// taken in runs, since a turn costs more than one of them.
const readsAtOnce, runsPerReader = 8, 8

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

func (w *mergeWorker) encode(ctx context.Context, m Merge, layout *Layout, open opener) error {
	w.parts, w.joiner = w.parts[:0], joiners.Get()
	defer joiners.Put(w.joiner)
	w.expectedRows = min(int(txlog.RowsIn(w.bundle)), GroupRows+copiedRows, joinedBytes/(8*len(layout.Fields)))
	w.joiner.reset(layout.Fields)
	w.joiner.stored = formats.Resize(w.joiner.stored, int(sizeOf(w.bundle)))
	left, room := w.bundle, w.joiner.stored
	filesPerRun := 1 + len(left)/(runsPerReader*readsAtOnce)
	err := flow.Pipeline[fileRun]{
		Next: func(r *fileRun) error {
			if len(left) == 0 {
				return io.EOF
			}
			r.files, r.room = left[:min(filesPerRun, len(left))], room
			left, room = left[len(r.files):], room[sizeOf(r.files):]
			return nil
		},
		Stages: []flow.Stage[fileRun]{
			{Do: func(r *fileRun) error { return r.open(ctx, m, open) }},
			{Ordered: true, Do: func(r *fileRun) error { return w.addFiles(r.opened, layout) }},
		},
	}.Run(ctx, readsAtOnce)
	if err != nil {
		return err
	}
	return w.flush(layout)
}

func sizeOf(files []txlog.File) (size int64) {
	for i := range files {
		size += files[i].Size
	}
	return size
}

// fileRun is some files of a bundle, which are opened while earlier ones are joined.
type fileRun struct {
	files  []txlog.File
	room   []byte
	opened []*parquet.File
}

func (r *fileRun) open(ctx context.Context, m Merge, open opener) error {
	r.opened = r.opened[:0]
	for _, file := range r.files {
		opened, err := m.openIn(ctx, file, r.room[:file.Size], open)
		if err != nil {
			return err
		}
		r.opened, r.room = append(r.opened, opened), r.room[file.Size:]
	}
	return nil
}

func (w *mergeWorker) addFiles(files []*parquet.File, layout *Layout) error {
	for _, file := range files {
		if !formats.SameShape(file.Fields(), layout.Fields) {
			return ErrUnfit
		}
		if err := w.addFile(file, layout); err != nil {
			return err
		}
	}
	return nil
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
