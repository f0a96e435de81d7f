package status

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/factkey/factkey/convert/internal/humanize"
	"github.com/factkey/factkey/convert/internal/txlog"
)

// grid is a header and rows. Each letter of Align, l or r, is the side that a column keeps to.
type grid struct {
	Align string
	Rows  [][]string
}

// room is how much a layout shows: of the latest batches, and of the names in each list.
type room struct{ batches, names int }

// latest returns the batches that there is room for, newest first.
func (s *Status) latest(r room) []Batch {
	batches := slices.Clone(s.Batches[max(0, len(s.Batches)-r.batches):])
	slices.Reverse(batches)
	return batches
}

// list spells the first names of some number of files.
func (r room) list(names []string, files int) string {
	names = names[:min(len(names), r.names)]
	if files == len(names) {
		return strings.Join(names, ", ")
	}
	return strings.Join(names, ", ") + " and " + humanize.Number(files-len(names)) + " more"
}

// listFiles adds to each name the batch that loaded it, unless that is a given one.
func (r room) listFiles(l FileList, batch int) string {
	var names []string
	for _, file := range l.Named {
		if file.Batch != batch {
			file.Name += fmt.Sprintf(" (batch %d)", file.Batch)
		}
		names = append(names, file.Name)
	}
	return r.list(names, l.Files)
}

func numbers(counts ...int64) []string {
	cells := make([]string, len(counts))
	for i, n := range counts {
		cells[i] = humanize.Number(n)
	}
	return cells
}

// oldest spells the age of a backlog.
func (s *Status) oldest(b *Backlog) string {
	if b.Count == 0 {
		return "-"
	}
	return humanize.Age(s.Time.Sub(b.ByBatch[0].Since))
}

func (s *Status) factGrid() grid {
	t := grid{"lrrrrrrl", [][]string{{"fact", "files", "read", "published", "rejected", "skipped", "held", "oldest held"}}}
	for _, f := range s.Facts {
		row := append([]string{f.Name}, numbers(int64(f.Files), f.Read, f.Rows, f.Rejected, f.Skipped, f.Held.Count)...)
		t.Rows = append(t.Rows, append(row, s.oldest(&f.Held)))
	}
	return t
}

func (s *Status) dimensionGrid(r room) grid {
	t := grid{"lrrrll", [][]string{{"dimension", "rows", "ever inferred", "outstanding", "oldest outstanding", "extract"}}}
	for _, d := range s.Dimensions {
		row := []string{d.Name, "?", humanize.Number(d.Inferred), "?", "?", "?"}
		if d.Outstanding != nil {
			row[1], row[3], row[4] = humanize.Number(*d.Rows), humanize.Number(d.Outstanding.Count), s.oldest(d.Outstanding)
			row[5] = r.list(d.Named, d.Files)
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

// batchGrid lists the latest batches, newest first.
func (s *Status) batchGrid(r room) grid {
	t := grid{"rllrrrrrrrl", [][]string{{"batch", "time (UTC)", "kind", "files", "in", "written", "held", "rejected", "inferred", "exceptions", "restorable"}}}
	for _, b := range s.latest(r) {
		row := []string{strconv.Itoa(b.Batch), strings.TrimSuffix(humanize.Time(b.Time), " UTC"), b.kindCell()}
		row = append(row, b.countCells()...)
		t.Rows = append(t.Rows, append(row, s.restoreCell(&b)))
	}
	return t
}

func (b *Batch) kindCell() string {
	switch {
	case b.RestoredTo != nil:
		return b.Kind + " to " + strconv.Itoa(*b.RestoredTo)
	case txlog.Kind(b.Kind) == txlog.KindWithdraw && b.Changes != nil:
		return b.Kind + " " + humanize.Count(b.withdrawnRows(), "row")
	}
	return strings.ReplaceAll(b.Kind, "_", " ")
}

func (b *Batch) withdrawnRows() (rows int64) {
	for _, c := range b.Changes {
		if c.Action == Withdrawn {
			rows += c.Written
		}
	}
	return rows
}

// countCells are about loads. A correction's zeros are left out, since they would read as if it had done nothing.
func (b *Batch) countCells() []string {
	cells := numbers(int64(b.Files), b.Read+b.Retried, b.Written, b.Held, b.Rejected, b.Inferred, b.Exceptions)
	if kind := txlog.Kind(b.Kind); kind == txlog.KindLoad || kind == txlog.KindRefresh {
		return cells
	}
	for i, cell := range cells {
		if cell == "0" {
			cells[i] = ""
		}
	}
	return cells
}

// changeGrid names the files of the latest batches, newest first.
func (s *Status) changeGrid(r room) grid {
	t := grid{"rllrl", [][]string{{"batch", "change", "of", "rows", "files"}}}
	for _, b := range s.latest(r) {
		number := strconv.Itoa(b.Batch)
		for _, c := range b.Changes {
			rows := humanize.Number(c.Written)
			if c.Action == Rekeyed {
				rows = "-"
			}
			t.Rows = append(t.Rows, []string{number, string(c.Action), c.Fact, rows, r.listFiles(c.FileList, b.Batch)})
		}
		for _, c := range b.Extracts {
			t.Rows = append(t.Rows, []string{number, "new extract", c.Dimension, c.rowsCell(), r.list(c.Named, c.Files)})
		}
	}
	return t
}

func (c *ExtractChange) rowsCell() string {
	spell := func(rows *int64) string {
		if rows == nil {
			return "?"
		}
		return humanize.Number(*rows)
	}
	return spell(c.RowsBefore) + " → " + spell(c.Rows)
}

// asideGrid names the files with the most held and rejected rows, and sums up the others.
func (s *Status) asideGrid(r room) grid {
	t := grid{"lrrl", [][]string{{"set aside", "held", "rejected", "file"}}}
	for _, f := range s.Facts {
		rest := f.SetAside
		for _, file := range rest.Named[:min(len(rest.Named), r.names)] {
			t.Rows = append(t.Rows, []string{f.Name, humanize.Number(file.Held), humanize.Number(file.Rejected), fmt.Sprintf("%s (batch %d)", file.Name, file.Batch)})
			rest.Files--
			rest.add(Rows{Held: -file.Held, Rejected: -file.Rejected})
		}
		if rest.Files > 0 {
			t.Rows = append(t.Rows, []string{f.Name, humanize.Number(rest.Held), humanize.Number(rest.Rejected), humanize.Count(rest.Files, "other file")})
		}
	}
	return t
}
