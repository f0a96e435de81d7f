package status

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/factkey/factkey/convert"
	"github.com/factkey/factkey/convert/internal/plan"
	"github.com/factkey/factkey/formats/fault"
)

// planningTime bounds the search for drops, which reads each loaded file whose time has changed, and may meet a stalled store.
const planningTime = 10 * time.Second

// Drops counts the files that the next run would read, and names up to 20 of them.
type Drops struct {
	Files int      `json:"files"`
	Named []string `json:"named"`
}

// Waiting is a drop that the next run would leave for want of its control file.
type Waiting struct {
	File        string `json:"file"`
	ControlFile string `json:"control_file"`
}

// findDrops plans each fact on its own, so that one bad source does not hide the others.
func (s *Status) findDrops(ctx context.Context, w *convert.Workspace) error {
	ctx, cancel := context.WithTimeout(ctx, planningTime)
	defer cancel()
	for i := range s.Facts {
		f := &s.Facts[i]
		p, err := plan.Select(ctx, w, plan.Options{Shortcuts: plan.AllShortcuts, Facts: []string{f.Name}})
		switch {
		case err == nil:
			s.noteDrops(f, p)
		case errors.Is(ctx.Err(), context.DeadlineExceeded):
			s.dropsUnknown(f, fmt.Sprintf("finding out takes over %s", planningTime))
		case fault.From(err).Class == fault.Internal:
			return err
		default:
			s.dropsUnknown(f, oneLine(err))
		}
	}
	return nil
}

func (s *Status) noteDrops(f *Fact, p *plan.Batch) {
	var names []string
	for _, planned := range p.Facts {
		for _, file := range planned.Files() {
			names = append(names, file.Name)
		}
	}
	f.ToLoad = &Drops{Files: len(names), Named: firstNames(names)}
	for _, drop := range p.Waiting {
		s.Waiting = append(s.Waiting, Waiting(drop))
	}
}

func (s *Status) dropsUnknown(f *Fact, why string) {
	s.Problems = append(s.Problems, fmt.Sprintf("the new drops of %s are not known (`factkey run --dry-run` tells more): %s", f.Name, why))
}

func oneLine(err error) string {
	brief := *fault.From(err)
	brief.Excerpt, brief.Remedy = "", ""
	return brief.Error()
}
