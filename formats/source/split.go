package source

import (
	"cmp"
	"slices"
	"strings"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/value"
)

const notDecoded = -1

// adaptedSplit is the rows of another split from first on.
type adaptedSplit struct {
	*adapter
	split        formats.Split
	total, first int
	before       int64 // the records in earlier splits of a Parquet file

	columns []adaptedColumn
	kept    []int32 // the rows from first on, if any are skipped
	misfits []int32
	bad     []formats.BadRow
}

type adaptedColumn struct {
	source                     *formats.Column // before any cast; nil until it is needed
	gathered, rescaled, values formats.Column
}

func (s *adaptedSplit) Decode() (_ int, err error) {
	if s.total == notDecoded {
		if s.total, err = s.split.Decode(); err != nil {
			return 0, err
		}
	}
	rows := s.total - s.first
	if s.first > 0 {
		s.kept = formats.Sequence(s.kept, s.total)[s.first:]
	}
	for _, bad := range s.split.Bad() {
		bad.Row -= s.first
		if bad.Row >= 0 {
			s.bad = append(s.bad, bad)
		}
	}
	unreadable := len(s.bad)
	for i := range s.outputs {
		if err := s.convert(i, rows); err != nil {
			return 0, err
		}
	}
	if len(s.bad) > unreadable {
		// Of several faults in a row, the first stays.
		slices.SortStableFunc(s.bad, func(a, b formats.BadRow) int { return cmp.Compare(a.Row, b.Row) })
		s.bad = slices.CompactFunc(s.bad, func(a, b formats.BadRow) bool { return a.Row == b.Row })
		if err := s.render(); err != nil {
			return 0, err
		}
	}
	return rows, nil
}

// convert casts a column if it needs that, and records the rows whose value does not fit.
func (s *adaptedSplit) convert(i, rows int) error {
	reject := func(row int, problem *fault.Error) {
		if !s.table.IsCSV() {
			problem.Record = s.before + int64(s.first+row) + 1
		}
		s.bad = append(s.bad, formats.BadRow{Row: row, BadValue: true, Fault: problem})
	}
	switch out := &s.outputs[i]; {
	case out.misfit != nil:
		for row := range rows {
			problem := *out.misfit
			problem.Line = s.Line(row)
			reject(row, &problem)
		}
	case out.cast || out.check:
		source, err := s.source(i)
		if err != nil {
			return err
		}
		s.misfits = s.misfits[:0]
		if out.cast {
			s.misfits = value.CastField(&s.columns[i].values, source, out.field, s.table.textSettings, s.misfits)
		}
		if out.check {
			s.misfits = value.NewParser(out.field, s.table.textSettings).CheckValues(source, s.misfits)
		}
		for _, row := range s.misfits {
			reject(int(row), s.table.misfit(out.field, source, int(row)))
		}
	}
	return nil
}

// source returns a column as it is before any cast.
func (s *adaptedSplit) source(i int) (*formats.Column, error) {
	out, c := &s.outputs[i], &s.columns[i]
	if c.source != nil {
		return c.source, nil
	}
	if out.constant != nil {
		c.gathered.Repeat(out.constant, s.total-s.first)
		c.source = &c.gathered
		return c.source, nil
	}
	whole, err := s.split.Column(out.column)
	if err != nil {
		return nil, err
	}
	c.source = whole
	if s.first > 0 {
		c.gathered.Gather(whole, s.kept)
		c.source = &c.gathered
	}
	if out.unit != "" {
		value.Rescale(&c.rescaled, c.source, out.unit, out.field.Duration)
		c.source = &c.rescaled
	}
	return c.source, nil
}

// render spells the bad rows that have no text of their own as CSV records. It needs only one column at a time.
func (s *adaptedSplit) render() error {
	records := make([][]byte, len(s.bad))
	for i, out := range s.outputs {
		source, err := s.peekSource(i)
		if err != nil {
			return err
		}
		for at, bad := range s.bad {
			if bad.Raw != "" {
				continue
			}
			text := out.text
			if out.constant == nil {
				text = textOf(source, bad.Row)
			}
			if strings.ContainsAny(text, ",\"\r\n") {
				text = `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
			}
			records[at] = append(append(records[at], ','), text...)
		}
	}
	for at, record := range records {
		if record != nil {
			s.bad[at].Raw, records[at] = string(record[1:]), nil
		}
	}
	return nil
}

func (s *adaptedSplit) peekSource(i int) (*formats.Column, error) {
	if stored := s.Stored(i); stored != nil {
		return stored.Peek()
	}
	return s.source(i)
}

func (s *adaptedSplit) Bad() []formats.BadRow { return s.bad }

func (s *adaptedSplit) Column(i int) (*formats.Column, error) {
	if s.outputs[i].cast {
		return &s.columns[i].values, nil
	}
	return s.source(i)
}

func (s *adaptedSplit) Stored(i int) formats.Stored {
	if out := &s.outputs[i]; out.constant == nil && !out.cast && s.first == 0 {
		return s.split.Stored(out.column)
	}
	return nil
}

func (s *adaptedSplit) Line(row int) int64 { return s.split.Line(s.first + row) }

func (s *adaptedSplit) Release() {
	s.split.Release()
	for i := range s.columns {
		s.columns[i].source = nil
	}
	s.split, s.bad = nil, nil
	s.spare.Put(s)
}
