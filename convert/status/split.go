package status

import (
	"context"
	"fmt"
	"time"

	"github.com/factkey/factkey/convert"
	"github.com/factkey/factkey/convert/internal/engine"
	"github.com/factkey/factkey/convert/internal/humanize"
)

// Split is a batch that has been planned as tasks, and not committed. Scanned and Converted count tasks.
type Split struct {
	Planned   time.Time `json:"planned"`
	Tasks     int       `json:"tasks"`
	Scanned   int       `json:"scanned"`
	Issued    bool      `json:"issued"`
	Converted int       `json:"converted"`
}

func (s *Status) readSplit(ctx context.Context, w *convert.Workspace) error {
	progress, err := engine.ReadSplitProgress(ctx, w.Output)
	s.Split = (*Split)(progress)
	return err
}

func (s *Split) describe(batch int) string {
	return fmt.Sprintf("Batch %d was split into %s at %s: %s scanned, %s converted. It waits for `factkey split %s`.",
		batch, humanize.Count(s.Tasks, "task"), humanize.Time(s.Planned), humanize.Number(s.Scanned), humanize.Number(s.Converted), s.nextStep())
}

func (s *Split) nextStep() string {
	switch {
	case s.Scanned < s.Tasks:
		return "scan"
	case !s.Issued:
		return "issue"
	case s.Converted < s.Tasks:
		return "convert"
	}
	return "commit"
}
