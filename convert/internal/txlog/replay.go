package txlog

import (
	"context"
	"errors"
	"io/fs"

	"github.com/factkey/factkey/formats/flow"
	"github.com/factkey/factkey/formats/store"
)

// Replay calls visit for each batch up to the snapshot's, with its record and the state before it.
// That state changes after the call, so visit must neither keep it nor call its methods.
func (s *Snapshot) Replay(ctx context.Context, visit func(before *State, record *Record)) error {
	for state := newState(); state.Batch < s.State.Batch; {
		stored, err := s.fetchRecords(ctx, state.Batch+1)
		if err != nil {
			return err
		}
		for _, data := range stored {
			record, err := decodeNext(data, state)
			if err != nil {
				return err
			}
			visit(state, record)
			state.apply(record)
		}
	}
	return ctx.Err()
}

// fetchRecords reads a few records at once, from one on, since a bucket is slow to answer each.
func (s *Snapshot) fetchRecords(ctx context.Context, first int) ([][]byte, error) {
	stored := make([][]byte, min(storeCalls, s.State.Batch-first+1))
	return stored, flow.Each(ctx, storeCalls, len(stored), func(i int) (err error) {
		stored[i], err = store.ReadAll(ctx, s.store, recordName(first+i))
		if errors.Is(err, fs.ErrNotExist) {
			return errLostRecord(first+i, recordName(s.State.Batch))
		}
		return err
	})
}
