package engine

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/factkey/factkey/convert/internal/load"
	"github.com/factkey/factkey/convert/internal/txlog"
)

// SplitProgress is how far the steps of a split batch have come.
type SplitProgress struct {
	Planned   time.Time
	Tasks     int
	Scanned   int
	Issued    bool
	Converted int
}

// ReadSplitProgress describes the batch after a snapshot. It returns nil unless PlanTasks has split that batch.
func ReadSplitProgress(ctx context.Context, out *txlog.Snapshot) (*SplitProgress, error) {
	work := txlog.NewWork(out)
	stored, err := txlog.GetNote[taskPlan](ctx, work, planName)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	names, err := work.Names(ctx)
	if err != nil {
		return nil, err
	}
	progress := &SplitProgress{Planned: stored.Time, Tasks: len(stored.Tasks)}
	for task := range stored.Tasks {
		if names[stored.scanName(task)] {
			progress.Scanned++
		}
	}
	issued, err := txlog.GetNote[load.Issued](ctx, work, stored.keysName())
	if errors.Is(err, fs.ErrNotExist) {
		return progress, nil
	} else if err != nil {
		return nil, err
	}
	progress.Issued = true
	receipts, _, err := work.Receipts(ctx)
	if err != nil {
		return nil, err
	}
	converted := issued.Converted(receipts)
	for _, task := range stored.Tasks {
		if !slices.Contains(converted[task.From:task.To], false) {
			progress.Converted++
		}
	}
	return progress, nil
}
