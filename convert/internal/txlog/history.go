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

// Past replays the records up to a batch. It refuses one whose files have not all been kept.
func (s *Snapshot) Past(ctx context.Context, batch int) (*Past, error) {
	retention := NewRetention(s.State)
	past := &Past{away: retention.away, carried: map[string]string{}}
	err := s.Replay(ctx, func(before *State, record *Record) {
		retention.Note(before, record)
		if before.Batch == batch {
			past.State = before.clone()
		}
		if record.Batch > batch && !record.Renamed.IsZero() {
			past.Renamed = past.Renamed.Then(record.Renamed)
		}
		for _, file := range record.Amended {
			past.learnBytes(file)
		}
		for _, path := range record.Missing {
			if record.Carried[path] != "" {
				past.carried[path] = record.Carried[path]
			}
		}
	})
	if err != nil {
		return nil, err
	}
	if batch == s.State.Batch {
		past.State = s.State.clone()
	}
	return past, retention.check(batch)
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
