package txlog

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"reflect"
	"slices"

	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/flow"
)

// Past is an output as an earlier batch left it, with the means to go back there.
type Past struct {
	State *State
	// Renamed is what later batches have renamed.
	Renamed Renaming
	// away holds the paths of files that had been moved away when a later batch removed them.
	away map[string]bool
	// carried gives the path that each of those was to be put back at, if that batch renamed its table.
	carried map[string]string
}

// lifetime is the batches after which a file was part of the output: from one, up to but not including another.
type lifetime struct{ from, until int }

// Past replays the records up to a batch. It refuses one whose files have not all been kept.
func (s *Snapshot) Past(ctx context.Context, batch int) (*Past, error) {
	past := &Past{away: map[string]bool{}, carried: map[string]string{}}
	state := newState()
	addedBy := map[string]int{}
	lives := map[string][]lifetime{} // of the files that were removed
	earliest := 0
	for state.Batch < s.State.Batch {
		if state.Batch == batch {
			past.State = state.clone()
		}
		record, err := readNext(ctx, s.store, state)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, errLostRecord(state.Batch+1, recordName(s.State.Batch))
		} else if err != nil {
			return nil, err
		}
		if record.Batch > batch && !record.Renamed.IsZero() {
			past.Renamed = past.Renamed.Then(record.Renamed)
		}
		if !record.keptFiles() {
			earliest = record.Batch
		}
		for _, file := range record.Amended {
			if _, known := state.Files[file.Path]; !known {
				addedBy[file.Path] = record.Batch
			}
			past.learnBytes(file)
		}
		for _, path := range record.Removed {
			lives[path] = append(lives[path], lifetime{addedBy[path], record.Batch})
			past.away[path] = sortedHas(record.Missing, path)
			if past.away[path] && record.Carried[path] != "" {
				past.carried[path] = record.Carried[path]
			}
		}
		for _, file := range record.Added {
			addedBy[file.Path] = record.Batch
		}
		state.apply(record)
	}
	if batch == s.State.Batch {
		past.State = state
	}
	return past, s.checkRestorable(batch, earliest, past.expiredLives(s.State, lives))
}

// FactNames gives the name that each fact had, by the one that it has been given since.
func (p *Past) FactNames() map[string]string {
	var names map[string]string
	for then, now := range p.Renamed.Facts {
		if p.State.Facts[then] == nil {
			continue
		}
		if names == nil {
			names = map[string]string{}
		}
		names[now] = then
	}
	return names
}

// learnBytes completes a file of the past with what a later batch measured.
func (p *Past) learnBytes(measured File) {
	if p.State == nil {
		return
	}
	if file, found := p.State.Files[measured.Path]; found && file.Digest == "" {
		file.Size = measured.Size
		file.Digest = measured.Digest
		p.State.Files[file.Path] = file
	}
}

// expiredLives returns the lifetimes of the files that a restore would need, and cannot have.
func (p *Past) expiredLives(now *State, lives map[string][]lifetime) (expired []lifetime) {
	for path, spans := range lives {
		_, isLive := now.Files[path]
		_, isKept := now.Kept[path]
		if !isLive && !isKept && !p.away[path] && !Keys.Holds(path) {
			expired = append(expired, spans...)
		}
	}
	return expired
}

func (s *Snapshot) checkRestorable(batch, earliest int, expired []lifetime) error {
	slices.SortFunc(expired, func(a, b lifetime) int { return a.from - b.from })
	firstFrom := func(candidate int) int {
		candidate = max(candidate, earliest)
		for _, life := range expired {
			if life.from <= candidate {
				candidate = max(candidate, life.until)
			}
		}
		return candidate
	}
	next := firstFrom(batch)
	if next == batch {
		return nil
	}
	refusal := fault.New(fault.Data, "batch %d cannot be restored, since files that it needs have expired under `keep_days`", batch)
	if batch < earliest {
		refusal = fault.New(fault.Data, "batch %d cannot be restored, since the release that wrote the batches after it kept no removed files", batch)
	}
	if first := firstFrom(1); first != next {
		return refusal.Fix("restore to batch %d, the next that can be restored, or to batch %d, the earliest", next, first)
	}
	return refusal.Fix("restore to batch %d, the earliest that can be restored", next)
}

// Rewind makes the transaction give back the facts and loads of the past. Dimensions and files are the caller's.
func (t *Transaction) Rewind(past *Past) {
	now, then := t.Base.State, past.State
	for _, name := range slices.Concat(slices.Collect(maps.Keys(now.Facts)), slices.Collect(maps.Keys(then.Facts))) {
		t.SetFact(name, then.Facts[name])
	}
	t.SetNames(then.jobNames())
	t.ChangeHoldings(now.Holdings.ChangesTo(then.Holdings))
	t.change(func(r *Record) {
		r.RestoredTo = new(then.Batch)
		r.Renamed.Facts = past.FactNames()
		for id, load := range now.Loads {
			if then.Loads[id] == nil {
				r.Forgotten = append(r.Forgotten, load.Ref())
			}
		}
		for id, load := range then.Loads {
			if !reflect.DeepEqual(now.Loads[id], load) {
				r.Loads = append(r.Loads, load)
			}
		}
	})
}

// Revive brings back files of the past that are not part of the base as they were then. It returns
// those that are known again but cannot be put in place, since their owner had moved them away.
func (t *Transaction) Revive(ctx context.Context, past *Past, files []File) (away []File, err error) {
	var kept []File
	for _, file := range files {
		current, isLive := t.Base.State.Files[file.Path]
		switch {
		case isLive && current.Outdated == file.Outdated && current.Rows == file.Rows:
		case file.Outdated:
			if err := t.Base.checkAway(ctx, file, past.State.Batch); err != nil {
				return nil, err
			}
			t.PassOver(file)
		case isLive || past.away[file.Path]:
			if isFound, err := t.fetchBack(ctx, past, file); err != nil {
				return nil, err
			} else if isFound {
				continue
			}
			t.change(func(r *Record) { r.Amended = append(r.Amended, file) })
			away = append(away, file)
		default:
			if file.Staged, err = t.Base.keptAt(ctx, file.Path); err != nil {
				return nil, err
			}
			kept = append(kept, file)
		}
	}
	t.Add(kept...)
	return away, flow.Each(ctx, storeCalls, len(kept), func(i int) error { return t.Base.checkKept(ctx, kept[i]) })
}

// keptAt returns where a removed file is. In a Delta table it has stayed in place, unless it went before the table had a log.
func (s *Snapshot) keptAt(ctx context.Context, path string) (string, error) {
	if s.State.HasLog(path) {
		if isMoved, err := exists(ctx, s.store, removedName(path)); err != nil || !isMoved {
			return path, err
		}
	}
	return removedName(path), nil
}

// checkAway refuses to restore a table around a file that was not rewritten with it, and has since been put back.
func (s *Snapshot) checkAway(ctx context.Context, file File, batch int) error {
	if isBack, err := exists(ctx, s.store, file.Path); err != nil || !isBack {
		return err
	}
	return fault.New(fault.Data, "this file was away while the columns or keys of its table changed, so it does not fit the table of batch %d", batch).
		In(file.Path).Fix("move it out of the output again, then repeat the restore")
}

// checkKept makes sure that a restore would bring back the rows that were removed.
func (s *Snapshot) checkKept(ctx context.Context, file File) error {
	found, err := s.Source(ctx, file)
	if errors.Is(err, fs.ErrNotExist) {
		return fault.New(fault.Data, "this file is needed, but has been deleted by hand or by VACUUM").In(file.Staged).Fix("put it back from a backup, or restore to a later batch")
	} else if err != nil {
		return err
	}
	intact, err := hasCommittedBytes(ctx, found, file)
	if err != nil || intact {
		return err
	}
	return fault.New(fault.Data, "this file is needed, but no longer has the bytes that were published").In(file.Staged).Fix("put it back from a backup, or restore to a later batch")
}
