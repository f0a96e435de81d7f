package txlog

import (
	"context"
	"fmt"

	"github.com/factkey/factkey/formats/flow"
	"github.com/factkey/factkey/formats/store"
)

// Upstream says which rows a load read from the plain output of another job.
type Upstream struct {
	// Batch was that job's latest.
	Batch    int               `json:"batch"`
	Segments []UpstreamSegment `json:"segments,omitempty"`
}

// UpstreamSegment is a run of rows from one of the other job's loads.
type UpstreamSegment struct {
	Segment
	// Stamp tells the load from one with the same ID in an output that was deleted and made again.
	Stamp   string `json:"stamp"`
	Rekeyed int    `json:"rekeyed,omitempty"`
}

// Describe returns a segment of one of the state's files as another job records it.
func (s *State) Describe(segment Segment) UpstreamSegment {
	described := UpstreamSegment{Segment: segment}
	if load := s.Loads[segment.Load]; load != nil {
		described.Stamp = Chain(load.Input.Name, fmt.Sprint(load.Input.Size, load.Time.UnixMicro()))[:8]
		described.Rekeyed = load.Rekeyed
	}
	return described
}

// PeekRecords is Peek for another job's output. It returns nil if there are no records.
func PeekRecords(ctx context.Context, s store.Store) (*Snapshot, error) {
	state, latest, err := readState(ctx, s)
	if err != nil || latest == nil {
		return nil, err
	}
	return newSnapshot(s, state, nil), nil
}

// RestoredSince gives, for each load that a restore after some batch has changed or brought back, the last such restore.
func (s *Snapshot) RestoredSince(ctx context.Context, batch int) (map[string]int, error) {
	restored := make([][]*Load, s.State.Batch-batch)
	err := flow.Each(ctx, storeCalls, len(restored), func(i int) error {
		record, err := s.Record(ctx, batch+1+i)
		if err == nil && record.Kind == KindRestore {
			restored[i] = record.Loads
		}
		return err
	})
	restoredBy := map[string]int{}
	for i, loads := range restored {
		for _, load := range loads {
			restoredBy[load.ID] = batch + 1 + i
		}
	}
	return restoredBy, err
}
