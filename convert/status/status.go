// Package status says what an output holds and what is outstanding: as text, JSON or an HTML page.
// docs/status.md describes each part.
package status

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/factkey/factkey/convert"
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/convert/summary"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/flow"
)

// recentBatches is how many batches a status describes.
const recentBatches = 60

// Status describes an output. `factkey status --json` prints it.
type Status struct {
	Output string    `json:"output"`
	Time   time.Time `json:"time"`  // from which ages are reckoned
	Batch  int       `json:"batch"` // the latest; 0 before the first

	Batches    []Batch     `json:"batches"` // the latest 60, oldest first
	Facts      []Fact      `json:"facts"`
	Dimensions []Dimension `json:"dimensions"`
	// Restorable lists the earlier batches that a restore can go back to. It is nil if that is not known.
	Restorable []Range `json:"restorable"`
	// Unfinished lists the input files whose work a run has finished but not committed.
	Unfinished []string `json:"unfinished"`
	// Split is the batch that `split plan` has begun, if there is one.
	Split *Split `json:"split,omitempty"`
	// Waiting lists the drops whose control files have not arrived.
	Waiting    []Waiting  `json:"waiting,omitempty"`
	Rekey      Rekey      `json:"rekey"`
	Compaction Compaction `json:"compaction"`
	// Problems are the errors that would stop the next batch, or kept a part of the status from being known.
	Problems []string `json:"problems"`
}

// Batch is what one batch did, over all facts.
type Batch struct {
	Batch int       `json:"batch"`
	Kind  string    `json:"kind"` // load, full_refresh, rekey, withdraw, restore or compact
	Time  time.Time `json:"time"`
	// RestoredTo is the batch that a restore went back to.
	RestoredTo *int `json:"restored_to,omitempty"`
	Files      int  `json:"files"` // input files loaded
	summary.Counts
	Inferred   int64 `json:"inferred"`
	Exceptions int64 `json:"exceptions"`
	// Changes and Extracts are nil, like Restorable, if an earlier record cannot be read.
	Changes    []Change        `json:"changes"`
	Extracts   []ExtractChange `json:"extracts"`
	Restorable *bool           `json:"restorable"`
	// RestorableUntil is when a file that it needs is due to expire, or nil. The first batch from then on deletes the file.
	RestorableUntil *time.Time `json:"restorable_until"`

	loads []*txlog.Load
}

// Fact is what is now published of a fact.
type Fact struct {
	Name     string  `json:"name"`
	Files    int     `json:"files"` // input files loaded
	Read     int64   `json:"read"`
	Rows     int64   `json:"rows"`
	Rejected int64   `json:"rejected"`
	Skipped  int64   `json:"skipped"` // filtered, or already loaded
	Held     Backlog `json:"held"`
	// SetAside lists the files that now have held or rejected rows, and Withdrawn those whose latest load was withdrawn.
	SetAside  FileList `json:"set_aside"`
	Withdrawn FileList `json:"withdrawn"`
	// ToLoad is nil if it is not known.
	ToLoad *Drops `json:"to_load"`
}

// Backlog counts things that are waiting.
type Backlog struct {
	Count   int64    `json:"count"`
	ByBatch []Cohort `json:"by_batch"` // oldest first
}

// Cohort is the part of a backlog that has waited since one batch.
type Cohort struct {
	Since   time.Time `json:"since"`
	AgeDays int       `json:"age_days"`
	Count   int64     `json:"count"`
}

// Read gathers the status. An extract or source that is missing or broken is among its Problems, not an error.
func Read(ctx context.Context, w *convert.Workspace) (*Status, error) {
	s := &Status{
		Output: w.Location, Time: w.Time, Batch: w.Output.State.Batch,
		Batches: []Batch{}, Dimensions: []Dimension{}, Unfinished: []string{}, Problems: []string{},
	}
	for _, fact := range w.Job.Facts {
		s.Facts = append(s.Facts, s.fact(w.Output.State, fact.Name))
	}
	steps := []func(context.Context, *convert.Workspace) error{
		s.readBatches, s.readHistory, s.readUnfinished, s.readSplit, s.findDrops, s.findStuck, s.findForeign, s.findSmallFiles, s.readDimensions,
	}
	for _, step := range steps {
		if err := cmp.Or(flow.Guard(func() error { return step(ctx, w) }), ctx.Err()); err != nil {
			return nil, fault.From(err)
		}
	}
	return s, nil
}

func (s *Status) fact(state *txlog.State, name string) Fact {
	f := Fact{Name: name, Rows: txlog.RowsIn(state.FilesIn(txlog.Facts, name)), Rejected: txlog.RowsIn(state.FilesIn(txlog.Rejected, name))}
	for _, load := range state.LoadsOf(name) {
		if load.RetryOf == "" {
			f.Files++
		}
		f.Read += load.Counts.Read
		f.Skipped += load.Counts.Filtered + load.Counts.AlreadyLoaded
		if load.RetryFrom == txlog.Skips {
			f.Skipped -= load.Counts.Retried
		}
	}
	held := map[time.Time]int64{}
	for _, file := range state.PartsIn(txlog.Held, name) {
		if load := state.Loads[file.Load()]; load != nil {
			held[load.Since.UTC()] += file.Rows
		}
	}
	f.Held = s.backlog(held)
	f.SetAside, f.Withdrawn = setAside(state, name), stillWithdrawn(state, name)
	return f
}

func (s *Status) backlog(counts map[time.Time]int64) Backlog {
	b := Backlog{ByBatch: []Cohort{}}
	for _, since := range slices.SortedFunc(maps.Keys(counts), time.Time.Compare) {
		b.Count += counts[since]
		b.ByBatch = append(b.ByBatch, Cohort{Since: since, AgeDays: max(0, int(s.Time.Sub(since).Hours()/24)), Count: counts[since]})
	}
	return b
}

func (s *Status) readBatches(ctx context.Context, w *convert.Workspace) error {
	for n := max(1, s.Batch-recentBatches+1); n <= s.Batch; n++ {
		record, err := w.Output.Record(ctx, n)
		if err != nil {
			return err
		}
		b := Batch{Batch: n, Kind: string(record.Kind), Time: record.Time, RestoredTo: record.RestoredTo}
		for _, members := range record.Inferred {
			b.Inferred += members
		}
		for _, load := range record.Loads {
			if load.Batch != n { // an earlier load that this batch withdrew or repaired
				continue
			}
			if load.RetryOf == "" {
				b.Files++
			}
			b.Add(load.Counts)
			b.Exceptions += load.Exceptions
			b.loads = append(b.loads, load)
		}
		s.Batches = append(s.Batches, b)
	}
	return nil
}

func (s *Status) readUnfinished(ctx context.Context, w *convert.Workspace) (err error) {
	s.Unfinished, err = w.Output.Unfinished(ctx)
	return err
}

// findStuck tells of a committed batch whose files other tools cannot see yet.
func (s *Status) findStuck(_ context.Context, w *convert.Workspace) error {
	return s.addProblem("", w.Output.Stuck)
}

// findForeign tells of the files that would stop the next batch.
func (s *Status) findForeign(ctx context.Context, w *convert.Workspace) error {
	return s.addProblem("", w.Output.RefuseForeign(ctx, w.Job))
}

// addProblem lists an error, if there is a new one, and goes on. Only a bug ends the status.
func (s *Status) addProblem(prefix string, err error) error {
	if err == nil || fault.From(err).Class == fault.Internal {
		return err
	}
	if problem := prefix + fault.From(err).Error(); !slices.Contains(s.Problems, problem) {
		s.Problems = append(s.Problems, problem)
	}
	return nil
}
