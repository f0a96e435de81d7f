package txlog

import (
	"slices"
	"time"

	"github.com/factkey/factkey/formats/fault"
)

// lifetime is the batches after which a file was part of the output: from one, up to but not including another.
type lifetime struct{ from, until int }

// Retention learns from a replay which batches can still be restored.
type Retention struct {
	now     *State
	addedBy map[string]int
	lives   map[string][]lifetime // of the files that were removed
	// away holds the paths of files that had been moved away when a batch removed them.
	away map[string]bool
	// earliest is the last batch whose release kept no removed files.
	earliest int
}

// NewRetention returns one that is yet to be told of every record up to a state.
func NewRetention(now *State) *Retention {
	return &Retention{now: now, addedBy: map[string]int{}, lives: map[string][]lifetime{}, away: map[string]bool{}}
}

// Note takes the next record of the replay.
func (r *Retention) Note(before *State, record *Record) {
	if !record.keptFiles() {
		r.earliest = record.Batch
	}
	for _, file := range record.Amended {
		if _, known := before.Files[file.Path]; !known {
			r.addedBy[file.Path] = record.Batch
		}
	}
	for _, path := range record.Removed {
		r.lives[path] = append(r.lives[path], lifetime{r.addedBy[path], record.Batch})
		r.away[path] = sortedHas(record.Missing, path)
	}
	for _, file := range record.Added {
		r.addedBy[file.Path] = record.Batch
	}
}

// isNeeded reports whether a restore must bring a removed file back.
func (r *Retention) isNeeded(path string) bool {
	_, isLive := r.now.Files[path]
	return !isLive && !r.away[path] && !Keys.Holds(path)
}

// Restorable says, for each batch from 0 to the latest, whether all the files that it needs have been kept.
func (r *Retention) Restorable() []bool {
	changes := make([]int, r.now.Batch+1) // in the number of expired files that a batch needs
	for path, lives := range r.lives {
		if _, isKept := r.now.Kept[path]; isKept || !r.isNeeded(path) {
			continue
		}
		for _, life := range lives {
			changes[life.from]++
			changes[life.until]--
		}
	}
	restorable, expired := make([]bool, len(changes)), 0
	for batch, change := range changes {
		expired += change
		restorable[batch] = expired == 0 && batch >= r.earliest
	}
	return restorable
}

// Expiry returns the time from which the next batch deletes a file that some batch needs. It is zero if that needs no kept file.
func (r *Retention) Expiry(batch, keepDays int) (first time.Time) {
	covers := func(life lifetime) bool { return life.from <= batch && batch < life.until }
	for path, removed := range r.now.Kept {
		due := expiry(removed, keepDays)
		if (first.IsZero() || due.Before(first)) && slices.ContainsFunc(r.lives[path], covers) && r.isNeeded(path) {
			first = due
		}
	}
	return first
}

func expiry(removed time.Time, keepDays int) time.Time { return removed.AddDate(0, 0, keepDays) }

// check refuses a batch that cannot be restored, and names some that can.
func (r *Retention) check(batch int) error {
	restorable := r.Restorable()
	if restorable[batch] {
		return nil
	}
	firstFrom := func(from int) int { return from + slices.Index(restorable[from:], true) } // the latest always is
	refusal := fault.New(fault.Data, "batch %d cannot be restored, since files that it needs have expired under `keep_days`", batch)
	if batch < r.earliest {
		refusal = fault.New(fault.Data, "batch %d cannot be restored, since the release that wrote the batches after it kept no removed files", batch)
	}
	next, first := firstFrom(batch), firstFrom(1)
	if first != next {
		return refusal.Fix("restore to batch %d, the next that can be restored, or to batch %d, the earliest", next, first)
	}
	return refusal.Fix("restore to batch %d, the earliest that can be restored", next)
}
