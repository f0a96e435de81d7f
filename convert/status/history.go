package status

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/factkey/factkey/convert"
	"github.com/factkey/factkey/convert/internal/humanize"
	"github.com/factkey/factkey/convert/internal/txlog"
)

// Range is the batches from one up to and including another.
type Range struct {
	From int `json:"from"`
	To   int `json:"to"`
}

func (r Range) String() string {
	if r.From == r.To {
		return strconv.Itoa(r.From)
	}
	return fmt.Sprintf("%d to %d", r.From, r.To)
}

// readHistory replays every record, since what a batch changed and whether it can be restored depend on the others.
func (s *Status) readHistory(ctx context.Context, w *convert.Workspace) error {
	out := w.Output.Committed()
	retention := txlog.NewRetention(out.State)
	unlisted := s.Batch - len(s.Batches)
	err := out.Replay(ctx, func(before *txlog.State, record *txlog.Record) {
		retention.Note(before, record)
		if record.Batch > unlisted {
			b := &s.Batches[record.Batch-unlisted-1]
			b.Changes, b.Extracts = changesOf(before, record), extractChangesOf(before, record)
		}
	})
	if err != nil {
		return s.addProblem("what the batches changed, and which can be restored, is not known: ", err)
	}
	restorable := retention.Restorable()
	s.Restorable = rangesOf(restorable[:s.Batch])
	for i := range s.Batches {
		b := &s.Batches[i]
		b.Restorable = new(restorable[b.Batch])
		if expiry := retention.Expiry(b.Batch, *w.Job.KeepDays); *b.Restorable && !expiry.IsZero() {
			b.RestorableUntil = &expiry
		}
	}
	return nil
}

// rangesOf returns the runs of marked batches, without batch 0.
func rangesOf(marks []bool) []Range {
	ranges := []Range{}
	for batch := 1; batch < len(marks); batch++ {
		switch {
		case !marks[batch]:
		case batch > 1 && marks[batch-1]:
			ranges[len(ranges)-1].To = batch
		default:
			ranges = append(ranges, Range{batch, batch})
		}
	}
	return ranges
}

// restoreAdvice says how far back a restore can go. It is empty if that is not known, or there is no earlier batch.
func (s *Status) restoreAdvice() string {
	const mostRanges = 5
	switch {
	case s.Restorable == nil || s.Batch < 2:
		return ""
	case len(s.Restorable) == 0:
		return "No earlier batch can be restored, since the files that they need are no longer kept."
	}
	var ranges []string
	for _, r := range s.Restorable[max(0, len(s.Restorable)-mostRanges):] {
		ranges = append(ranges, r.String())
	}
	if len(ranges) < len(s.Restorable) {
		ranges = slices.Insert(ranges, 0, strconv.Itoa(s.Restorable[0].From), "…")
	}
	noun := "batches"
	if s.Restorable[0].From == s.Restorable[len(s.Restorable)-1].To {
		noun = "batch"
	}
	return fmt.Sprintf("`factkey restore` can go back to %s %s.", noun, strings.Join(ranges, ", "))
}

// restoreCell says whether a batch can be restored, and for how long.
func (s *Status) restoreCell(b *Batch) string {
	switch {
	case b.Batch == s.Batch:
		return "-"
	case b.Restorable == nil:
		return "?"
	case !*b.Restorable:
		return "no"
	case b.RestorableUntil == nil:
		return "yes"
	case b.RestorableUntil.After(s.Time):
		return "for " + humanize.Age(b.RestorableUntil.Sub(s.Time))
	}
	return "until the next batch"
}
