package status

import (
	"fmt"
	"io"
	"strings"

	"github.com/factkey/factkey/convert/internal/humanize"
	"github.com/factkey/factkey/convert/internal/plan"
	"github.com/factkey/factkey/formats/fault"
)

var terminal = room{batches: 10, names: 3}

// Print writes the status for a terminal.
func (s *Status) Print(w io.Writer) error {
	var page humanize.Page
	page.Line("%s: %s", s.Output, s.headline())
	if s.Batch > 0 {
		for _, t := range []grid{s.factGrid(), s.asideGrid(terminal), s.dimensionGrid(terminal), s.batchGrid(terminal), s.changeGrid(terminal)} {
			if len(t.Rows) > 1 {
				page.Gap()
				page.Table(t.Align, t.Rows)
			}
		}
		page.Gap()
		page.Line("%s", s.Rekey)
	}
	for _, remark := range append(s.notes(terminal), s.warnings(terminal)...) {
		for line := range strings.SplitSeq(remark, "\n") {
			page.Line("%s", line)
		}
	}
	return page.Print(w)
}

func (s *Status) headline() string {
	if s.Batch == 0 {
		return "nothing has been loaded yet"
	}
	latest := s.Batches[len(s.Batches)-1].Time
	return humanize.Count(s.Batch, "batch") + ", the latest " + humanize.Age(s.Time.Sub(latest)) + " ago, at " + humanize.Time(latest)
}

// notes are worth knowing, but no sign of trouble.
func (s *Status) notes(r room) (notes []string) {
	if advice := s.restoreAdvice(); advice != "" {
		notes = append(notes, advice)
	}
	for _, f := range s.Facts {
		if f.Withdrawn.Files > 0 {
			notes = append(notes, fmt.Sprintf("Withdrawn from %s, and not loaded since: %s", f.Name, fault.Printable(r.listFiles(f.Withdrawn, 0))))
		}
	}
	for _, d := range s.Dimensions {
		if c := d.Changed; c != nil {
			notes = append(notes, fmt.Sprintf("The extract of %s has changed since a batch last read it (%s rows): %s", d.Name, c.rowsCell(), fault.Printable(r.list(c.Named, c.Files))))
		}
	}
	if s.Compaction.WouldPay {
		notes = append(notes, s.Compaction.String())
	}
	return notes
}

func (s *Status) warnings(r room) (warnings []string) {
	if n := len(s.Unfinished); n > 0 {
		warnings = append(warnings, fmt.Sprintf("Batch %d is unfinished: a run failed, or is still going. It has converted %s, which the next run reuses if still valid: %s",
			s.Batch+1, humanize.Count(n, "file"), fault.Printable(r.list(s.Unfinished, n))))
	}
	for _, drop := range s.Waiting[:min(len(s.Waiting), r.names)] {
		warnings = append(warnings, plan.Waiting(drop).String())
	}
	if more := len(s.Waiting) - r.names; more > 0 {
		warnings = append(warnings, "The same holds for "+humanize.Count(more, "other file")+".")
	}
	for _, problem := range s.Problems {
		warnings = append(warnings, "Problem: "+problem)
	}
	return warnings
}
