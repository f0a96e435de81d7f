package table

import (
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/flow"
)

// Run is the rows of a split that come from one load.
type Run struct {
	Load  string
	Split formats.Split
	Rows  int
}

// CutRuns returns a stage for the Scan of a file with some segments. It cuts each split where the
// load changes, into the worker's own list. Without segments, all rows come from the load "".
func CutRuns[W any](segments []txlog.Segment, runsOf func(*W) *[]Run) flow.Stage[flow.Item[W]] {
	if len(segments) == 0 {
		segments = []txlog.Segment{{}}
	}
	var used int64 // of the first segment
	// A file of one load has no place to keep, so its splits need not wait for each other.
	return flow.Stage[flow.Item[W]]{Ordered: len(segments) > 1, Do: func(it *flow.Item[W]) error {
		runs := runsOf(&it.Scratch)
		*runs = (*runs)[:0]
		for first := 0; first < it.Rows; {
			run := Run{Load: segments[0].Load, Split: it.Split, Rows: it.Rows - first}
			// The last segment takes all that is left, whatever a changed file may have.
			if len(segments) > 1 {
				run.Rows = int(min(int64(run.Rows), segments[0].Rows-used))
				used += int64(run.Rows)
				if used == segments[0].Rows {
					segments, used = segments[1:], 0
				}
			}
			if run.Rows < it.Rows {
				run.Split = formats.NewWindow(it.Split, first, run.Rows)
			}
			*runs, first = append(*runs, run), first+run.Rows
		}
		return nil
	}}
}

// joined is the edited runs of one split, end to end.
type joined struct {
	fields []formats.Field
	runs   []Rows
	// isComplete says that no run of the split was left out.
	isComplete bool
	column     formats.Column
}

func (j *joined) Column(i int) (*formats.Column, error) {
	j.column.Reset(j.fields[i].Type)
	for _, run := range j.runs {
		column, err := formats.Peek(run, i)
		if err != nil {
			return nil, err
		}
		j.column.Append(column)
	}
	return &j.column, nil
}

// Stored gives the split's own column if no run has changed it.
func (j *joined) Stored(i int) (whole formats.Stored) {
	for _, run := range j.runs {
		around, isUnchanged := run.Stored(i).(formats.StoredAround)
		if !isUnchanged || !j.isComplete {
			return nil
		}
		whole = around.Stored
	}
	return whole
}
