package txlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync/atomic"

	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/source"
	"github.com/factkey/factkey/formats/store"
)

// Snapshot is an output as one batch left it. It stays readable while later batches commit, and
// has no way to change the output.
type Snapshot struct {
	State *State
	// Completed is the batch whose interrupted publication was finished on opening, or 0.
	Completed int
	// Stuck is the error that kept such a publication from being finished on opening, or nil.
	Stuck error

	store store.Store
	// pending is the latest record while its files may not all be in place.
	pending *Record
	staged  map[string]string // where the files of pending wait, by path
	// checked is the inventory that RefuseForeign found no fault with.
	checked atomic.Pointer[Inventory]

	// These are set only by Renamed. storedAt gives the old path of each file that is to have a new one.
	committed *Snapshot
	renaming  Renaming
	storedAt  map[string]string

	decoded source.ColumnCache // for the parts of shared files
}

func newSnapshot(s store.Store, state *State, pending *Record) *Snapshot {
	snapshot := &Snapshot{State: state, store: s, pending: pending, staged: map[string]string{}}
	if pending != nil {
		for _, file := range pending.Added {
			snapshot.staged[file.Path] = file.Staged
		}
	}
	return snapshot
}

// Peek opens an output without writing anything. The files of an unfinished publication are read where they wait.
func Peek(ctx context.Context, s store.Store) (*Snapshot, error) {
	state, latest, err := readState(ctx, s)
	if err != nil {
		return nil, err
	}
	if latest == nil {
		snapshot := newSnapshot(s, state, nil)
		return snapshot, snapshot.refuseLostState(ctx)
	}
	isPending, err := exists(ctx, s, markerName(state.Batch))
	if !isPending {
		latest = nil
	}
	return newSnapshot(s, state, latest), err
}

// Read is Peek, but finishes an interrupted publication if it can have the lock.
func Read(ctx context.Context, s store.Store) (*Snapshot, error) {
	snapshot, err := Peek(ctx, s)
	if err != nil || snapshot.pending == nil {
		return snapshot, err
	}
	unlock, err := s.Lock(ctx, lockName)
	if err != nil {
		return snapshot, nil //nolint:nilerr // a run is still publishing, or this user may only read
	}
	defer unlock()
	recovered, err := recoverOutput(ctx, s)
	if err != nil && ctx.Err() == nil {
		snapshot.Stuck = err
		return snapshot, nil // a bucket has no lock to tell of either, and the files are found wherever they wait
	}
	return recovered, err
}

// recoverOutput opens an output and finishes any interrupted publication. The caller holds the lock.
func recoverOutput(ctx context.Context, s store.Store) (*Snapshot, error) {
	snapshot, err := Peek(ctx, s)
	if err != nil || snapshot.pending == nil {
		return snapshot, err
	}
	if err := publish(ctx, s, snapshot.pending, snapshot.State, laterAttempt); err != nil {
		if ctx.Err() != nil || fault.From(err).Remedy != "" {
			return nil, err
		}
		return nil, errUnpublished(snapshot.pending.Batch, err)
	}
	recovered := newSnapshot(s, snapshot.State, nil)
	recovered.Completed = snapshot.State.Batch
	return recovered, nil
}

// Record reads the record of one batch.
func (s *Snapshot) Record(ctx context.Context, batch int) (*Record, error) {
	if s.pending != nil && s.pending.Batch == batch {
		return s.pending, nil
	}
	record, err := readRecord(ctx, s.store, batch, newState())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errLostRecord(batch, recordName(s.State.Batch))
	}
	return record, err
}

// laterRecords returns the records of the batches that have committed since the snapshot was taken.
func (s *Snapshot) laterRecords(ctx context.Context) (records []*Record, err error) {
	for batch := s.State.Batch + 1; ; batch++ {
		record, err := readRecord(ctx, s.store, batch, newState())
		if errors.Is(err, fs.ErrNotExist) {
			return records, nil
		} else if err != nil {
			return nil, err
		}
		records = append(records, record)
	}
}

// CheckOvertaken returns an error if another run has committed the next batch, as one can where there are no locks.
func (s *Snapshot) CheckOvertaken(ctx context.Context) error {
	if found, err := exists(ctx, s.store, recordName(s.State.Batch+1)); err != nil || !found {
		return err
	}
	return errOvertaken(s.State.Batch + 1)
}

func errOvertaken(batch int) error {
	return fault.New(fault.IO, "another run committed batch %d first, so this one published nothing", batch).Fix("run again")
}

// Source returns one of the output's files, or a part of one, as an input, with its partition folders as columns. It
// may be a file that was removed and is still kept. The error matches fs.ErrNotExist if it was moved away.
func (s *Snapshot) Source(ctx context.Context, file File) (source.File, error) {
	if file.Outdated {
		return source.File{}, fmt.Errorf("%s: %w", file.Path, fs.ErrNotExist)
	}
	follower := s.follow(file)
	info, err := follower.Stat(ctx, file.Path)
	found := source.File{Name: file.Path, Store: follower, Info: info, Partitions: source.PartitionsOf(file.Path)}
	if file.shared != nil {
		found.Range = &source.RowRange{First: file.firstRow, Rows: file.Rows, Cache: &s.decoded}
	}
	return found, err
}

// ReadWhole fills a buffer with a file that it finds as Source does, and reports whether that has the buffer's size.
func (s *Snapshot) ReadWhole(ctx context.Context, file File, into []byte) (fits bool, err error) {
	err = s.follow(file).search(ctx, func(place string) error {
		opened, err := s.store.Open(ctx, place)
		if err != nil {
			return err
		}
		defer opened.Close()
		fits = opened.Info().Size == int64(len(into))
		if !fits {
			return nil
		}
		if n, err := opened.ReadAt(into, 0); n < len(into) {
			return err
		}
		return nil
	})
	return fits, err
}

func (s *Snapshot) follow(file File) *follower {
	stored := cmp.Or(s.storedAt[file.Path], file.Path)
	places := []string{stored, removedName(stored), stored} // a restore moves it back
	for _, staged := range []string{s.staged[stored], s.staged[file.Path], file.Staged} {
		if staged != "" && staged != places[0] {
			places = slices.Insert(places, 0, staged)
		}
	}
	return &follower{snapshot: s, path: stored, places: places}
}

// Present is Source for those of some files that were not moved away.
func (s *Snapshot) Present(ctx context.Context, files []File) (sources []source.File, err error) {
	for _, file := range files {
		found, err := s.Source(ctx, file)
		if err == nil {
			sources = append(sources, found)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return sources, nil
}

// IsIntact reports whether a file that Source found has been changed by no other hand, as far as is known.
func IsIntact(ctx context.Context, found source.File, file File) (bool, error) {
	if file.Altered {
		return false, nil
	}
	if shared := file.shared; shared != nil {
		shared.checked.Do(func() { shared.isIntact, shared.err = hasCommittedBytes(ctx, found, file) })
		return shared.isIntact, shared.err
	}
	return hasCommittedBytes(ctx, found, file)
}

func hasCommittedBytes(ctx context.Context, found source.File, file File) (bool, error) {
	if file.Digest == "" {
		return true, nil
	}
	if found.Info.Size != file.Size {
		return false, nil
	}
	content, err := source.Hash(ctx, found)
	return content.Hash == file.Digest, err
}
