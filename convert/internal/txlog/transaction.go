package txlog

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/flow"
)

// Transaction gathers what the next batch changes. It is safe for concurrent use.
type Transaction struct {
	// Base is the output that the batch builds on, and Work is where its files are staged.
	Base *Snapshot
	Work *Work

	mu      sync.Mutex
	record  Record
	removed map[string]bool
	// staying has, for each shared file that has lost a part, the loads that are left in it.
	staying map[string]map[string]bool
	edited  map[string]*Load
}

// Begin starts a transaction. job is the digest of the settings that the batch brings the output up to.
func Begin(base *Snapshot, work *Work, kind Kind, at time.Time, job string) *Transaction {
	return &Transaction{Base: base, Work: work, removed: map[string]bool{}, staying: map[string]map[string]bool{}, edited: map[string]*Load{}, record: Record{
		Header:   Header{Version: FormatVersion, Batch: work.Batch, Kind: kind, Time: at, Job: job, LastLogID: base.State.LastLogID},
		Previous: base.State.Head,
		Inferred: map[string]int64{}, Dimensions: map[string]*Dimension{}, Facts: map[string]*Fact{},
	}}
}

func (t *Transaction) change(do func(*Record)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	do(&t.record)
}

// Add publishes staged files.
func (t *Transaction) Add(files ...File) {
	t.change(func(r *Record) { r.Added = append(r.Added, files...) })
}

// Loaded returns the files that the batch has added so far, and the IDs of its loads that are retries.
func (t *Transaction) Loaded() (files []File, isRetry map[string]bool) {
	isRetry = map[string]bool{}
	t.change(func(r *Record) {
		files = slices.Clone(r.Added)
		for _, load := range r.Loads {
			if load.Batch == r.Batch && load.RetryOf != "" {
				isRetry[load.ID] = true
			}
		}
	})
	return files, isRetry
}

// TakeBack undoes the Add of some files.
func (t *Transaction) TakeBack(files []File) {
	paths := slices.Sorted(slices.Values(PathsOf(files)))
	t.change(func(r *Record) {
		r.Added = slices.DeleteFunc(r.Added, func(file File) bool { return sortedHas(paths, file.Path) })
	})
}

// Remove takes files of the base away. They are kept until they expire. If it takes only some parts
// of a file, the batch must go on to rewrite that file or pass over it; see PartlyRemoved.
func (t *Transaction) Remove(files ...File) {
	t.change(func(*Record) {
		for _, file := range files {
			if file.shared != nil {
				t.removePart(file)
			} else {
				t.removed[file.Path] = true
			}
		}
	})
}

// Remaining returns the files of one of the base's tables that the batch has not removed, in load order.
func (t *Transaction) Remaining(area Area, name string) (files []File) {
	t.change(func(*Record) {
		files = slices.DeleteFunc(t.Base.State.FilesIn(area, name), func(file File) bool { return t.removed[file.Path] })
	})
	return files
}

// PassOver notes that a file which had to be rewritten was away.
func (t *Transaction) PassOver(file File) {
	if !file.Outdated {
		file.Outdated, file.LastFit = true, t.Base.State.Batch
	}
	t.change(func(r *Record) {
		if staying := t.staying[file.Path]; staying != nil {
			file = file.keeping(staying)
			delete(t.staying, file.Path)
		}
		r.Amended = append(r.Amended, file)
	})
}

// AddLoad adds one of the batch's own loads.
func (t *Transaction) AddLoad(load *Load) {
	t.change(func(r *Record) { r.Loads = append(r.Loads, load) })
}

// EditLoad changes a load of the base.
func (t *Transaction) EditLoad(id string, edit func(*Load)) {
	t.change(func(r *Record) {
		if t.edited[id] == nil {
			t.edited[id] = new(*t.Base.State.Loads[id])
			r.Loads = append(r.Loads, t.edited[id])
		}
		edit(t.edited[id])
	})
}

// ForgetEarlierLoads drops the loads of a fact that a full refresh has done again. Call it once the new ones are in.
func (t *Transaction) ForgetEarlierLoads(fact string) {
	t.change(func(r *Record) { r.forgetEarlierLoads(t.Base.State, fact) })
}

// forgetEarlierLoads leaves a withdrawn load for content that was not loaded again, by which a resend is still known.
func (r *Record) forgetEarlierLoads(before *State, fact string) {
	reloaded := map[string]bool{}
	for _, load := range r.Loads {
		if load.Fact == fact {
			reloaded[load.Input.Hash] = true
		}
	}
	// The maps are read directly, since a state that is being replayed must not be sorted yet.
	for _, load := range before.Loads {
		switch {
		case load.Fact != fact:
		case load.RetryOf != "" || !load.Withdrawn && reloaded[load.Input.Hash]:
			r.Forgotten = append(r.Forgotten, load.Ref())
		case !load.Withdrawn || load.Exceptions > 0:
			r.Loads = append(r.Loads, &Load{
				ID: load.ID, Batch: load.Batch, Fact: fact, Input: load.Input, Delta: load.Delta, Upstream: load.Upstream, MovedTo: load.MovedTo,
				Time: load.Time, Since: load.Since, Withdrawn: true,
			})
		}
	}
}

// SetFact records the shape of a fact, if that has changed. nil removes the fact.
func (t *Transaction) SetFact(name string, shape *Fact) {
	if !reflect.DeepEqual(t.Base.State.Facts[name], shape) {
		t.change(func(r *Record) { r.Facts[name] = shape })
	}
}

// SetDimension records what is known of a dimension, if that has changed. nil removes the dimension.
func (t *Transaction) SetDimension(name string, dimension *Dimension) {
	earlier := t.Base.State.Dimensions[name]
	if reflect.DeepEqual(earlier, dimension) {
		return
	}
	if earlier != nil && dimension != nil && slices.Equal(earlier.Columns, dimension.Columns) {
		dimension = new(*dimension)
		dimension.Columns = nil
	}
	t.change(func(r *Record) { r.Dimensions[name] = dimension })
}

// CountInferred records how many members the batch has inferred for a dimension.
func (t *Transaction) CountInferred(dimension string, members int64) {
	if members > 0 {
		t.change(func(r *Record) { r.Inferred[dimension] = members })
	}
}

// SetLastLogID records the highest log_id that the batch's exceptions have.
func (t *Transaction) SetLastLogID(id int64) {
	t.change(func(r *Record) { r.LastLogID = id })
}

// ChangesRows reports whether the batch so far adds, removes or changes any file or load.
func (t *Transaction) ChangesRows() (changes bool) {
	t.change(func(r *Record) { changes = len(r.Added)+len(t.removed)+len(r.Loads)+len(r.Forgotten) > 0 })
	return changes || !t.Base.renaming.IsZero()
}

// RemovesFiles reports whether it takes any file away.
func (t *Transaction) RemovesFiles() (removes bool) {
	t.change(func(*Record) { removes = len(t.removed) > 0 })
	return removes
}

// AmendsFiles reports whether it changes what is known of any file that stays where it is.
func (t *Transaction) AmendsFiles() (amends bool) {
	t.change(func(r *Record) { amends = len(r.Amended) > 0 })
	return amends
}

// ChangesShapes reports whether it changes what is known of any fact or dimension.
func (t *Transaction) ChangesShapes() (changes bool) {
	t.change(func(r *Record) { changes = len(r.Facts)+len(r.Dimensions) > 0 })
	return changes
}

// Preview returns the output as it would be with the changes so far.
func (t *Transaction) Preview() (preview *Snapshot) {
	t.change(func(r *Record) {
		record := new(*r)
		record.Removed = slices.Sorted(maps.Keys(t.removed))
		preview = newSnapshot(t.Base.store, t.Base.State.after(record), record)
	})
	maps.Copy(preview.staged, t.Base.staged)
	preview.storedAt = t.Base.storedAt
	return preview
}

// RemovesFrom reports whether the batch removes a file of an area.
func (t *Transaction) RemovesFrom(area Area) (removes bool) {
	t.change(func(*Record) { removes = slices.ContainsFunc(slices.Collect(maps.Keys(t.removed)), area.Holds) })
	return removes
}

// Finish completes the record: it finds which of the removed files are there to be kept, which kept
// files are due to expire, and what the Delta logs are to be told. Nothing may be changed afterwards.
func (t *Transaction) Finish(ctx context.Context, j *job.Job) (*Record, error) {
	if left := t.PartlyRemoved(); len(left) > 0 {
		return nil, fault.New(fault.Internal, "internal error: rows were removed from this file, but it was not rewritten").In(left[0].Path)
	}
	if err := t.carryOutRenaming(ctx); err != nil {
		return nil, err
	}
	if err := t.separateFolders(ctx); err != nil {
		return nil, err
	}
	r := &t.record
	slices.SortFunc(r.Added, byPath)
	slices.SortFunc(r.Amended, byPath)
	slices.SortStableFunc(r.Loads, byID)
	slices.SortFunc(r.Forgotten, func(a, b LoadRef) int { return strings.Compare(a.ID, b.ID) })
	r.Removed = slices.Sorted(maps.Keys(t.removed))
	var err error
	if r.Missing, err = t.Base.findMissing(ctx, r.Removed); err != nil {
		return nil, err
	}
	after, keepDays := t.Base.State.after(r), *j.KeepDays
	for path, removed := range after.Kept {
		if !r.Time.Before(expiry(removed, keepDays)) || keepDays == 0 {
			r.Expired = append(r.Expired, path)
		}
	}
	slices.Sort(r.Expired)
	r.Logs, err = t.Base.planLogs(ctx, j, r, after)
	return r, err
}

// findMissing returns those of the state's paths whose files were moved away.
func (s *Snapshot) findMissing(ctx context.Context, paths []string) (missing []string, err error) {
	isMissing := make([]bool, len(paths))
	err = flow.Each(ctx, storeCalls, len(paths), func(i int) error {
		_, err := s.Source(ctx, s.State.Files[paths[i]])
		isMissing[i] = errors.Is(err, fs.ErrNotExist)
		if isMissing[i] {
			return nil
		}
		return err
	})
	for i, path := range paths {
		if isMissing[i] {
			missing = append(missing, path)
		}
	}
	return missing, err
}
