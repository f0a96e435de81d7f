package txlog

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"
	"sync"
	"syscall"

	"github.com/factkey/factkey/convert/internal/sealed"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/flow"
	"github.com/factkey/factkey/formats/store"
)

// ErrUnpublished is among the causes of a failure that came after the batch was committed.
var ErrUnpublished = errors.New("committed but not yet published")

// Log is an output that is locked for one batch.
type Log struct {
	// Latest is the output after the latest batch, whose publication is complete.
	Latest *Snapshot

	store  store.Store
	unlock func()
}

// Lock opens an output for writing, and finishes any interrupted publication.
func Lock(ctx context.Context, s store.Store) (*Log, error) {
	go prepareEncoders()
	unlock, err := s.Lock(ctx, lockName)
	if errors.Is(err, store.ErrLocked) {
		return nil, fault.From(err).Fix("wait for it to end, then run again")
	} else if err != nil {
		return nil, err
	}
	latest, err := recoverOutput(ctx, s)
	if err != nil {
		unlock()
		return nil, err
	}
	return &Log{Latest: latest, store: s, unlock: unlock}, nil
}

// prepareEncoders has encoding/json study the types that a batch writes, which would otherwise hold up a small one.
var prepareEncoders = sync.OnceFunc(func() {
	_, _ = json.Marshal(&Receipt{})
	_, _ = json.Marshal(&Record{})
})

// Close releases the lock.
func (l *Log) Close() { l.unlock() }

// Commit makes a finished transaction part of the output, then publishes its files, whose content
// must already be durable. It is the only place where a batch comes to exist.
func (l *Log) Commit(ctx context.Context, record *Record) error {
	measured, err := l.Latest.migrateFiles(ctx)
	if err != nil {
		return err
	}
	record.Amended = slices.Concat(measured, record.Amended)
	if err := l.checkStaged(ctx, record); err != nil {
		return err
	}
	data, err := sealed.MarshalIndent(record)
	if err != nil {
		return err
	}
	record.digest = sealed.Digest(data)
	if err := writeUnsynced(ctx, l.store, markerName(record.Batch), nil); err != nil {
		return err
	}
	if err := l.store.Sync(ctx, workFolderOf(record.Batch)); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	// From here an interruption would only leave work to the next command.
	ctx = context.WithoutCancel(ctx)
	if err := l.store.PutOnce(ctx, recordName(record.Batch), data); errors.Is(err, fs.ErrExist) {
		return errOvertaken(record.Batch)
	} else if err != nil {
		return err
	}
	if err := publish(ctx, l.store, record, l.Latest.State.after(record), firstAttempt); err != nil {
		return errUnpublished(record.Batch, err)
	}
	return nil
}

func errUnpublished(batch int, cause error) error {
	unpublished := fault.New(fault.IO, "batch %d is committed, but its files are not all published: %v", batch, cause)
	unpublished.Cause = errors.Join(ErrUnpublished, cause)
	remedy := "mend the cause"
	if errors.Is(cause, syscall.EXDEV) {
		remedy = "put that folder on the file system of " + stateFolder + "/, in place of the link or mount"
	}
	return unpublished.Fix("%s; the next factkey command finishes the publication", remedy)
}

// checkStaged refuses a record whose files are gone, since publishing would take them for moved, or
// whose paths have been taken since the folders were last looked at.
func (l *Log) checkStaged(ctx context.Context, record *Record) error {
	return flow.Each(ctx, storeCalls, len(record.Added), func(i int) error {
		file := record.Added[i]
		isStaged, err := exists(ctx, l.store, file.Staged)
		if err != nil {
			return err
		}
		isTaken, err := exists(ctx, l.store, file.Path)
		switch {
		case err != nil:
			return err
		case !isStaged:
			return cmp.Or[error](l.Latest.CheckOvertaken(ctx),
				fault.New(fault.IO, "this staged file was deleted during the run, so nothing was published").In(file.Staged).Fix("run again"))
		case isTaken && file.Staged != file.Path:
			return cmp.Or(l.Latest.CheckOvertaken(ctx), errForeign([]string{file.Path}))
		}
		return nil
	})
}
