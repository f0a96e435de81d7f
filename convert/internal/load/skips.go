package load

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/factkey/factkey/convert/internal/table"
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/convert/internal/unique"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/flow"
)

// The rows that `unique` skips are kept, since the facts that they repeat may be withdrawn. Their
// values go to txlog.Skipped, once however often they are sent. Which records of a load had which
// values goes to txlog.Skips, in runs, so that sending the same rows again costs next to nothing.

// recentBatches is how many of the batches that skipped rows are searched for equal ones. What is
// resent was mostly resent lately, and a night must not read all that was ever skipped.
const recentBatches = 7

// skips is one split's skipped rows.
type skips struct {
	rows    []int32
	digests []unique.Digest
	// identities is nil for rows that are stored already.
	identities *unique.Batch
	// fresh are the rows whose values are not stored yet.
	fresh []int32
	runs  []run
}

// run is consecutive records whose values are stored in consecutive rows.
type run struct {
	record int64
	place  unique.Place
	rows   int64
}

func (s *skips) add(record int64, place unique.Place) {
	if len(s.runs) > 0 {
		last := &s.runs[len(s.runs)-1]
		if record == last.record+last.rows && place == (unique.Place{Load: last.place.Load, Row: last.place.Row + last.rows}) {
			last.rows++
			return
		}
	}
	s.runs = append(s.runs, run{record, place, 1})
}

// table returns the runs with the columns of txlog.SkipFields.
func (s *skips) table() (table.Rows, int) {
	columns := table.NewColumns(txlog.SkipFields())
	for _, r := range s.runs {
		columns[0].AppendInt(r.record)
		columns[1].AppendString(r.place.Load)
		columns[2].AppendInt(r.place.Row)
		columns[3].AppendInt(r.rows)
	}
	return columns, len(s.runs)
}

// digestSkipped is the parallel part of keeping a split's skipped rows.
func (p *pipeline) digestSkipped(w *worker) (err error) {
	s := &w.skips
	s.rows, s.digests, s.fresh, s.runs = s.rows[:0], s.digests[:0], s.fresh[:0], s.runs[:0]
	s.identities = nil
	if w.size == 0 {
		return nil
	}
	s.rows = w.rows.AppendSkipped(s.rows)
	if _, isStored := w.split.(*skippedSplit); isStored || len(s.rows) == 0 {
		return nil
	}
	if s.digests, err = unique.AppendDigests(s.digests, w.split, len(p.fact.plan.Columns), s.rows); err != nil {
		return err
	}
	s.identities, err = w.rows.SkippedIdentities()
	return err
}

// placeSkipped is the ordered part: it finds or makes a place for the values of each row.
func (p *pipeline) placeSkipped(w *worker) error {
	s, record := &w.skips, w.file.load.receipt.Load
	repeated, err := w.file.repeatedSkips(s.identities)
	if err != nil {
		return err
	}
	for i, row := range s.rows {
		if len(repeated) > 0 && repeated[0] == row {
			repeated = repeated[1:]
			continue
		}
		place, err := p.placeOf(w, i)
		if err != nil {
			return err
		}
		s.add(w.rows.RecordOf(row), place)
	}
	if len(s.runs) > 0 && record.SkippedBy == nil {
		record.SkippedBy = p.fact.plan.Settings.Unique
	}
	for _, r := range s.runs {
		if at, isListed := slices.BinarySearch(record.SkippedIn, r.place.Load); !isListed {
			record.SkippedIn = slices.Insert(record.SkippedIn, at, r.place.Load)
		}
	}
	return nil
}

// repeatedSkips returns the rows whose identity the file has skipped before. Those are not kept: a
// load leaves as a whole, so only its first can ever be published. Kept rows thus need no order.
func (f *openFile) repeatedSkips(identities *unique.Batch) ([]int32, error) {
	if identities == nil {
		return nil, nil
	}
	if f.skipped == nil {
		f.skipped = unique.NewSet(int64(identities.Len()))
	}
	return f.skipped.Insert(identities, nil)
}

func (p *pipeline) placeOf(w *worker, i int) (unique.Place, error) {
	s := &w.skips
	if stored, isStored := w.split.(*skippedSplit); isStored {
		return stored.placeOf(s.rows[i]), nil
	}
	if p.fact.catalog == nil {
		if err := p.batch.readCatalog(p.ctx, p.fact); err != nil {
			return unique.Place{}, err
		}
	}
	place, isStored, err := p.fact.catalog.Find(s.digests[i])
	if err != nil || isStored {
		return place, err
	}
	s.fresh = append(s.fresh, s.rows[i])
	return p.fact.catalog.Add(w.file.load.receipt.Load.ID, s.digests[i])
}

// readCatalog waits for the first skipped row, so that a night without one reads nothing.
func (b *Batch) readCatalog(ctx context.Context, f *factLoads) error {
	files := append(b.recentlySkipped(f), f.stagedSkipped...)
	f.catalog = unique.NewCatalog(txlog.RowsIn(files))
	for _, file := range files {
		if err := b.addToCatalog(ctx, f, file); err != nil {
			return err
		}
	}
	return nil
}

func (b *Batch) recentlySkipped(f *factLoads) []txlog.File {
	if b.refresh {
		return nil
	}
	state := b.workspace.Output.State
	batches, isRecent := map[int]bool{}, map[string]bool{}
	for _, file := range slices.Backward(state.FilesIn(txlog.Skips, f.plan.Name)) {
		load := state.Loads[file.Load()]
		batches[load.Batch] = true
		if len(batches) > recentBatches {
			break
		}
		for _, id := range load.SkippedIn {
			isRecent[id] = true
		}
	}
	return slices.DeleteFunc(state.FilesIn(txlog.Skipped, f.plan.Name), func(file txlog.File) bool { return !isRecent[file.Load()] })
}

// addToCatalog passes over a file that is lost or damaged: the rows are then stored again.
func (b *Batch) addToCatalog(ctx context.Context, f *factLoads, file txlog.File) error {
	found, err := b.workspace.Output.Source(ctx, file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if intact, err := txlog.IsIntact(ctx, found, file); err != nil || !intact {
		return err
	}
	type item = flow.Item[[]unique.Digest]
	fields := f.plan.Keying.Shape.Fields()
	err = table.Scan(ctx, found, f.plan.Spelling(), fields, b.workspace.Threads,
		flow.Stage[item]{Do: func(it *item) (err error) {
			it.Scratch, err = unique.AppendDigests(it.Scratch[:0], it.Split, len(fields), formats.Sequence(nil, it.Rows))
			return err
		}},
		flow.Stage[item]{Ordered: true, Do: func(it *item) error {
			for _, digest := range it.Scratch {
				if _, err := f.catalog.Add(file.Load(), digest); err != nil {
					return err
				}
			}
			return nil
		}})
	if err != nil && fault.From(err).Class == fault.Data {
		return nil // a value does not fit a type that has been narrowed since
	}
	return err
}
