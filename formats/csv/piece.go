package csv

import (
	"io"
	"slices"
)

// Passed is what reading some of a file's records has shown, from the first on.
type Passed struct {
	Lines     int64   `json:"lines,omitempty"`
	Rows      int64   `json:"rows,omitempty"`
	EmptyRows int64   `json:"empty_rows,omitempty"`
	Repeats   int64   `json:"repeats,omitempty"`
	NullLine  int64   `json:"null_line,omitempty"`
	Backslash Line    `json:"backslash,omitzero"`
	IsEscape  bool    `json:"is_escape,omitempty"`
	Subtotals []int64 `json:"subtotals,omitempty"`
}

func passedOf(lines int64, f findings) Passed {
	return Passed{lines, f.rows, f.emptyRows, f.repeats, f.nullLine, f.backslash, f.isEscape, f.subtotals}
}

// findings returns those of the same records, if they stood some lines further down.
func (p Passed) findings(down int64) findings {
	f := findings{
		rows: p.Rows, emptyRows: p.EmptyRows, repeats: p.Repeats,
		nullLine: p.NullLine, backslash: p.Backslash, isEscape: p.IsEscape, subtotals: slices.Clone(p.Subtotals),
	}
	lines := []*int64{&f.nullLine, &f.backslash.Number}
	for i := range f.subtotals {
		lines = append(lines, &f.subtotals[i])
	}
	for _, line := range lines {
		if *line > 0 {
			*line += down
		}
	}
	return f
}

// Then adds the next piece, which was read as if nothing stood between it and the header.
func (p Passed) Then(next Passed) Passed {
	both := p.findings(0)
	both.add(next.findings(p.Lines))
	return passedOf(p.Lines+next.Lines, both)
}

// Resume has Read take its records from a piece of the file, which starts at one of its Bounds. Unless it is the
// last, it ends at another, and nothing in it is taken for a trailer.
func (f *File) Resume(piece io.Reader, size int64, before Passed, isLast bool) {
	f.source = &source{name: f.source.name, encoding: f.source.encoding, input: piece, line: f.dialect.FirstLine + before.Lines}
	f.tally.total, f.options.SizeHint, f.keeper, f.stopsShort = before.findings(0), size, nil, !isLast
	switch {
	case !isLast:
		f.options.Totals = NoTotals // subtotals have a guard of their own by now
	case f.options.Trailer > 0:
		f.keeper = &trailerKeeper{input: piece, lines: f.options.Trailer}
		f.source.input = f.keeper
	}
}

// Passed describes the records up to the end of a piece, once all its splits are decoded.
func (f *File) Passed() Passed {
	return passedOf(f.source.line-f.dialect.FirstLine, f.tally.findings())
}
