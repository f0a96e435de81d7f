package csv

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
)

const (
	raggedRemedy     = "mend the row (a field that holds the delimiter needs quotes), check `delimiter`, pass over closing lines with `csv.trailer`"
	strayRemedy      = "write a quote within a quoted field as two, and close every quote, or set `csv.quote: none` if quotes are ordinary characters"
	totalsRemedy     = "set `csv.totals: none` if it is a record; if not, set `csv.trailer: 1` to pass over it"
	subtotalRemedy   = "set `csv.totals: none` if it is a record; if not, remove it, pass over the last N lines with `csv.trailer: N`"
	titleRemedy      = "if the line is the header, pass over the title above it with `csv.skip: %d`; otherwise %s"
	unitsRemedy      = "if the line gives units, pass over it and the header with `csv: {skip: %d, header: false, columns: [...]}`"
	strayValueRemedy = "list the word in `csv.nulls` if it means none; if the line is no record, remove it, or pass over the last N lines with `csv.trailer: N`"
	defaultRemedy    = "mend the value"
)

// misfit is a value of a block that does not fit its type.
type misfit struct {
	cell
	output  int
	content formats.Span
}

// reportBadRows lists the block's bad rows in order, each with its leftmost fault.
func (s *split) reportBadRows(base int) {
	slices.SortFunc(s.misfits, func(a, b misfit) int { return cmp.Or(a.row-b.row, a.column-b.column, a.output-b.output) })
	misfits := slices.CompactFunc(s.misfits, func(a, b misfit) bool { return a.row == b.row })
	for flaws := s.block.flaws; len(flaws)+len(misfits) > 0; {
		if len(misfits) == 0 || len(flaws) > 0 && flaws[0].row < misfits[0].row {
			s.addBadRow(base+flaws[0].row, flaws[0].record, false, s.explainFlaw(flaws[0]))
			flaws = flaws[1:]
		} else {
			s.addBadRow(base+misfits[0].row, s.block.record(misfits[0].row, s.plan), true, s.explainMisfit(misfits[0], base))
			misfits = misfits[1:]
		}
	}
	s.misfits = s.misfits[:0]
}

func (s *split) addBadRow(row int, record formats.Span, badValue bool, err *fault.Error) {
	raw := string(s.data[record.Start:record.End])
	err.File, err.Line, err.Excerpt = s.plan.file, s.Line(row), raw
	if s.couldBeHeader(row, record) {
		err.Remedy = fmt.Sprintf(titleRemedy, err.Line-1, err.Remedy)
	}
	s.bad = append(s.bad, formats.BadRow{Row: row, Raw: raw, BadValue: badValue, Fault: err})
}

func (s *split) followsHeader(row int) bool {
	return s.number == 0 && row == 0 && s.plan.heading != nil
}

// couldBeHeader reports whether a row is one of words alone, below a header that no key column vouches for.
func (s *split) couldBeHeader(row int, record formats.Span) bool {
	if !s.followsHeader(row) || len(s.plan.keys) > 0 {
		return false
	}
	line := parseRecord(s.data[record.Start:record.End], 0, s.plan.syntax, formats.MaxColumns)
	return !slices.ContainsFunc(line.fields, looksNumeric)
}

func (s *split) explainFlaw(f flaw) *fault.Error {
	names := s.plan.names
	field := string(s.data[f.field.Start:f.field.End])
	switch f.cause {
	case totalsRow:
		return &fault.Error{Class: fault.Data, Problem: TotalsProblem + ": it stands last, and has a label, empty fields and figures", Remedy: totalsRemedy}
	case subtotalRow:
		return &fault.Error{Class: fault.Data, Problem: TotalsProblem + ": it has a label that says so, figures, and empty fields that records fill", Remedy: subtotalRemedy}
	case spareValue:
		err := fault.New(fault.Data, "%s stands in a column that has no name, and no value at the top of the file", fault.Quote(field))
		err.Column, err.Value = names[f.column], field
		return err.Fix("remove the value, or load the column with types: {%s: string}", err.Column)
	case strayText:
		err := fault.New(fault.Data, "%s has text after its closing quote", fault.Quote(field))
		err.Value, err.Remedy = field, strayRemedy
		if f.column < len(names) {
			err.Column = names[f.column]
		}
		return err
	case ragged:
	}
	problem, known := s.problems[f.fields]
	if !known {
		if s.problems == nil {
			s.problems = map[int]string{}
		}
		problem = fmt.Sprintf("the row has %s, not %d", fieldCount(f.fields), len(names))
		s.problems[f.fields] = problem
	}
	return &fault.Error{Class: fault.Data, Problem: problem, Remedy: raggedRemedy}
}

func (s *split) explainMisfit(m misfit, base int) *fault.Error {
	text := s.data[m.content.Start:m.content.End]
	if isQuoted(s.data, m.content.Start) {
		text = []byte(unquote(s.data[m.content.Start-1 : m.content.End+1]))
	}
	err := s.parserOf(m.output).Explain(text)
	err.Column = s.plan.names[m.column]
	err.Remedy = cmp.Or(err.Remedy, defaultRemedy)
	if parser := s.parsers[m.output]; parser != nil && parser.IsStray(text) {
		if s.followsHeader(base + m.row) {
			err.Remedy += "; " + fmt.Sprintf(unitsRemedy, s.Line(0))
		}
		err.Remedy += "; " + strayValueRemedy
	}
	return err
}
