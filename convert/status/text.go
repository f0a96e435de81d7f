package status

import (
	"io"
	"strings"

	"github.com/factkey/factkey/convert/internal/humanize"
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
		for line := range strings.SplitSeq(remark.Message+remark.Names, "\n") {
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
