package table

import (
	"context"
	"slices"

	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/csv"
	"github.com/factkey/factkey/formats/flow"
	"github.com/factkey/factkey/formats/parquet"
	"github.com/factkey/factkey/formats/source"
)

// Editor changes one split after another on its way through a Copy. Each worker has its own.
type Editor interface {
	// Prepare does what needs no earlier split, beside other workers.
	Prepare(split formats.Split, rows int) error
	// Resolve is called in the order of the rows, and returns those to write.
	Resolve() (Rows, int, error)
}

// Copy reads files and stages their rows again. Columns are found by name, cast where their type
// differs, and NULL where a file lacks them; those that need neither are not even decoded.
type Copy struct {
	Layout *Layout
	Target Target
	// NewEditor, if set, stands between reading Fields and writing the rows of one load. Otherwise the layout's fields are read.
	NewEditor func(load string) Editor
	Fields    []formats.Field
	// Demand is that of the editors. Without it, they hold every one of the Fields.
	Demand formats.Demand
	// Segments are those of a sole file, if it is shared. Otherwise all rows are of the target's load.
	Segments []txlog.Segment
	// Only, unless it is nil, has the loads whose rows are copied.
	Only map[string]bool
	// CSV says how text spells the numbers and dates that it is cast to.
	CSV csv.Options
	// KeepEmpty stages a file even if there are no rows, unless the layout has partitions.
	KeepEmpty bool
}

// copyWorker makes one row group of each split, however many loads have rows in it.
type copyWorker struct {
	runs     []Run
	editors  []Editor // by run
	load     string   // that of the first editor
	edited   joined
	segments []txlog.Segment
	n        int
	encoder  parquet.Encoder
	part     Part
}

// Run copies the rows of some files, in order.
func (c Copy) Run(ctx context.Context, files ...source.File) ([]txlog.File, error) {
	if c.NewEditor == nil {
		c.NewEditor = func(string) Editor { return &unedited{} }
		c.Fields, c.Demand = c.Layout.Fields, passing(len(c.Layout.Fields))
	}
	if len(c.Segments) == 0 {
		c.Segments = []txlog.Segment{{Load: c.Target.Load}}
	}
	writer := NewWriter(c.Layout, c.Target)
	defer writer.Abort()
	type item = flow.Item[copyWorker]
	stages := []flow.Stage[item]{
		CutRuns(c.Segments, func(w *copyWorker) *[]Run { return &w.runs }),
		{Do: func(it *item) error { return it.Scratch.prepare(&c) }},
		{Ordered: true, Do: func(it *item) error { return it.Scratch.resolve() }},
		{Do: func(it *item) error { return it.Scratch.encode(c.Layout) }},
		{Ordered: true, Do: func(it *item) error { return writer.AppendShared(ctx, it.Scratch.part, it.Scratch.segments) }},
	}
	for _, file := range files {
		if err := ScanFor(ctx, c.Layout.Demand(c.Demand), file, c.CSV, c.Fields, c.Target.Threads, stages...); err != nil {
			return nil, err
		}
	}
	if c.KeepEmpty {
		if err := writer.Create(ctx); err != nil {
			return nil, err
		}
	}
	return writer.Finish(ctx)
}

func (w *copyWorker) prepare(c *Copy) error {
	all := len(w.runs)
	w.runs = slices.DeleteFunc(w.runs, func(run Run) bool { return c.Only != nil && !c.Only[run.Load] })
	w.edited.fields, w.edited.isComplete = c.Layout.Fields, len(w.runs) == all
	// An editor has much scratch memory, so one that has served a whole split serves the next of its load.
	if len(w.editors) != 1 || len(w.runs) == 0 || w.runs[0].Load != w.load {
		w.editors = nil
	}
	for i, run := range w.runs {
		if i == len(w.editors) {
			w.editors, w.load = append(w.editors, c.NewEditor(run.Load)), w.runs[0].Load
		}
		if err := w.editors[i].Prepare(run.Split, run.Rows); err != nil {
			return err
		}
	}
	return nil
}

func (w *copyWorker) resolve() error {
	w.edited.runs, w.segments, w.n = w.edited.runs[:0], w.segments[:0], 0
	for i, run := range w.runs {
		rows, n, err := w.editors[i].Resolve()
		if err != nil {
			return err
		}
		w.edited.runs, w.n = append(w.edited.runs, rows), w.n+n
		w.segments = txlog.AppendSegment(w.segments, run.Load, int64(n))
	}
	return nil
}

func (w *copyWorker) encode(layout *Layout) (err error) {
	var rows Rows = &w.edited
	if len(w.edited.runs) == 1 {
		rows = w.edited.runs[0]
	}
	w.part, err = layout.Prepare(&w.encoder, rows, w.n)
	return err
}
