package load

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/factkey/factkey/convert/internal/keying"
	"github.com/factkey/factkey/convert/internal/plan"
	"github.com/factkey/factkey/convert/internal/table"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/flow"
	"github.com/factkey/factkey/formats/parquet"
)

// How many loads may be waiting for the disk while later ones are converted. A partitioned one holds a buffer of rows.
const finishingLoads, finishingPartitioned = 16, 2

// errMisfit stops the workers at a value that does not fit a type or spelling which was only a guess.
var errMisfit = errors.New("a guessed type does not fit")

// errUnplannedUnit stops them at a file with durations, in a column that was taken to have plain integers.
var errUnplannedUnit = errors.New("a column has gained a unit")

// pipeline converts a run of loads. Splits of the next file start while those of one are still
// under way, so small files keep the cores as busy as large ones.
type pipeline struct {
	ctx    context.Context
	batch  *Batch
	fact   *factLoads
	tables plan.Tables
	files  []*openFile

	current      int  // the file being cut
	isWithinFile bool // some of its splits have been taken

	finishing sync.WaitGroup
	measuring sync.Mutex
	slots     chan struct{}
	failed    atomic.Bool
}

// worker takes one split at a time through the pipeline.
type worker struct {
	file   *openFile
	split  formats.Split // nil for a file without rows
	isLast bool          // of its file

	rows       keying.Rows
	size       int
	hashes     []uint64 // of the records
	firstLogID int64
	skips      skips
	encoder    parquet.Encoder
	parts      [len(plan.Tables{})]table.Part
}

func newPipeline(ctx context.Context, b *Batch, f *factLoads, loads []*load, tables plan.Tables) *pipeline {
	p := &pipeline{ctx: ctx, batch: b, fact: f, tables: tables, slots: make(chan struct{}, finishingLoads)}
	if len(f.plan.Settings.PartitionBy) > 0 {
		p.slots = make(chan struct{}, finishingPartitioned)
	}
	var previous *openFile
	for _, l := range loads {
		previous = &openFile{load: l, previous: previous, finished: make(chan struct{})}
		p.files = append(p.files, previous)
	}
	return p
}

func (p *pipeline) run() error {
	if len(p.files) == 0 {
		return nil
	}
	p.files[0].load.receipt.Fingerprint = p.batch.position.Fingerprint
	stages := []flow.Stage[worker]{{Do: p.match}, {Do: p.resolve, Ordered: true}}
	if p.tables[plan.Skipped].Layout != nil {
		stages = append(stages, flow.Stage[worker]{Do: p.digestSkipped}, flow.Stage[worker]{Do: p.placeSkipped, Ordered: true})
	}
	err := flow.Pipeline[worker]{
		Next:   p.cut,
		Stages: append(stages, flow.Stage[worker]{Do: p.encode}, flow.Stage[worker]{Do: p.append, Ordered: true}),
		Done: func(w *worker) {
			if w.split != nil {
				w.split.Release()
			}
		},
	}.Run(p.ctx, p.batch.workspace.Threads)
	for _, file := range p.files {
		file.starting.Wait()
		if file.cutter.ahead != nil {
			file.cutter.ahead.Release()
		}
		if !file.isConverted {
			file.close() // which also ends its hashing
		}
	}
	p.finishing.Wait()
	// A file that failed to finish comes before any that the workers were still at.
	for _, file := range slices.Backward(p.files) {
		err = cmp.Or(file.err, err)
	}
	p.batch.position.Fingerprint = p.files[len(p.files)-1].load.after()
	return err
}

func (p *pipeline) match(w *worker) (err error) {
	w.size = 0
	if w.split == nil {
		return nil
	}
	if w.size, err = w.split.Decode(); err != nil || w.size == 0 {
		return err
	}
	l := w.file.load
	if p.fact.plan.Guessed && !l.isRetry() && slices.ContainsFunc(w.split.Bad(), func(bad formats.BadRow) bool { return bad.BadValue }) {
		return errMisfit
	}
	if hasher := w.file.hasher; hasher != nil {
		if w.hashes, err = hasher.Hash(w.hashes, w.split, w.size); err != nil {
			return err
		}
	}
	return w.rows.Match(p.fact.plan.Keying, keying.Input{
		Split: w.split, Rows: w.size, File: l.receipt.Load.Input.Name, Load: l.receipt.Load,
		Retried: l.isRetry(), From: l.input.From(), Vacancies: p.fact.vacancies, EarlierUniques: p.fact.earlierUniques,
	})
}

func (p *pipeline) resolve(w *worker) error {
	receipt, position := &w.file.load.receipt, &p.batch.position
	record := receipt.Load
	w.firstLogID = position.LastLogID + 1
	receipt.FirstLogID = cmp.Or(receipt.FirstLogID, w.firstLogID)
	if w.size > 0 {
		tally, err := w.rows.Resolve(record.Records()+1, p.fact.written)
		if err != nil {
			return err
		}
		w.file.bad.add(w.rows.Bad(), record.Records())
		record.Counts.Add(tally.Counts)
		for i := range record.Lookups {
			record.Lookups[i].Add(tally.Lookups[i])
		}
		record.Exceptions += tally.Exceptions
		position.LastLogID += tally.Exceptions
	}
	if !w.isLast {
		return nil
	}
	receipt.Members = p.batch.dimensions.TakeJournal()
	if l := w.file.load; l.isRetry() || l.pauses() {
		return nil
	}
	return w.file.bad.check(p.fact.plan.Settings.MaxBadRows, record.Counts.Read)
}

func (p *pipeline) encode(w *worker) (err error) {
	clear(w.parts[:])
	if w.size == 0 {
		return nil
	}
	w.rows.UseMembers()
	for i, rowsOf := range [len(plan.Tables{})]func() (table.Rows, int){
		plan.Facts: w.rows.Facts, plan.Held: w.rows.Held, plan.Rejected: w.rows.Rejected, plan.Identities: w.rows.Identities,
		plan.WholeHeld: w.rows.WholeHeld, plan.WholeRejected: w.rows.WholeRejected,
		plan.Skipped: func() (table.Rows, int) { return w.rows.Source(w.skips.fresh) }, plan.Skips: w.skips.table,
		plan.Exceptions: func() (table.Rows, int) { return w.rows.Exceptions(p.batch.work.Batch, w.firstLogID) },
	} {
		layout := p.tables[i].Layout
		if layout == nil {
			continue
		}
		rows, n := rowsOf()
		if w.parts[i], err = layout.Prepare(&w.encoder, rows, n); err != nil {
			return err
		}
	}
	return nil
}

func (p *pipeline) append(w *worker) error {
	f := w.file
	p.watchRecords(w)
	// The last parts of a small file wait for its finishing, which is not in order and often creates its files.
	var last [len(plan.Tables{})]table.Part
	if w.isLast && f.isSmall() {
		last = w.parts
	} else if err := f.append(p.ctx, w.parts); err != nil {
		return err
	}
	if w.size > 0 {
		w.rows.SampleMisses(p.fact.misses, p.fact.newMisses, sampledKeys)
	}
	if !w.isLast {
		p.batch.progress.within(f.load, f.input.Progress())
		return nil
	}
	p.batch.progress.past(f.load)
	f.load.receipt.Misses = p.fact.takeNewMisses()
	f.isConverted = true
	p.slots <- struct{}{}
	p.finishing.Go(func() {
		f.err = flow.Guard(func() error {
			if err := f.append(p.ctx, last); err != nil {
				return err
			}
			return p.finish(f)
		})
		if f.err != nil {
			p.failed.Store(true)
		}
		f.close()
		close(f.finished)
		<-p.slots
	})
	return nil
}
