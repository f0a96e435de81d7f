package status

import (
	"fmt"

	"github.com/factkey/factkey/convert/internal/humanize"
	"github.com/factkey/factkey/convert/internal/plan"
	"github.com/factkey/factkey/formats/fault"
)

// remark is a message, with code between backticks, and then the names of files, in which a backtick means nothing.
type remark struct{ Message, Names string }

// notes are worth knowing, but no sign of trouble.
func (s *Status) notes(r room) (notes []remark) {
	if advice := s.restoreAdvice(); advice != "" {
		notes = append(notes, remark{Message: advice})
	}
	for _, f := range s.Facts {
		if drops := f.ToLoad; drops != nil && drops.Files > 0 {
			notes = append(notes, remark{fmt.Sprintf("Waiting to be loaded into %s: ", f.Name), fault.Printable(r.list(drops.Named, drops.Files))})
		}
		if f.Withdrawn.Files > 0 {
			notes = append(notes, remark{fmt.Sprintf("Withdrawn from %s, and not loaded since: ", f.Name), fault.Printable(r.listFiles(f.Withdrawn, 0))})
		}
	}
	for _, d := range s.Dimensions {
		if c := d.Changed; c != nil {
			message := fmt.Sprintf("The extract of %s has changed since a batch last read it (%s rows): ", d.Name, c.rowsCell())
			notes = append(notes, remark{message, fault.Printable(r.list(c.Named, c.Files))})
		}
	}
	if s.Compaction.WouldPay {
		notes = append(notes, remark{Message: s.Compaction.String()})
	}
	return notes
}

func (s *Status) warnings(r room) (warnings []remark) {
	switch n := len(s.Unfinished); {
	case s.Split != nil:
		warnings = append(warnings, remark{Message: s.Split.describe(s.Batch + 1)})
	case n > 0:
		message := fmt.Sprintf("Batch %d is unfinished: a run failed, or is still going. It has converted %s, which the next run reuses if still valid: ",
			s.Batch+1, humanize.Count(n, "file"))
		warnings = append(warnings, remark{message, fault.Printable(r.list(s.Unfinished, n))})
	}
	for _, drop := range s.Waiting[:min(len(s.Waiting), r.names)] {
		warnings = append(warnings, remark{Names: plan.Waiting(drop).String()})
	}
	if more := len(s.Waiting) - r.names; more > 0 {
		warnings = append(warnings, remark{Message: "The same holds for " + humanize.Count(more, "other file") + "."})
	}
	for _, problem := range s.Problems {
		warnings = append(warnings, remark{Message: "Problem: " + problem})
	}
	return warnings
}
