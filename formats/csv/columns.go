package csv

import (
	"slices"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/value"
)

// prepareColumns makes room for a row on every line.
func (s *split) prepareColumns() {
	fields := s.plan.fields
	for _, field := range fields[len(s.parsers):] {
		var parser *value.Parser
		if field.Type.Kind != formats.String {
			parser = value.NewParser(field, s.plan.settings)
		}
		s.parsers = append(s.parsers, parser)
	}
	s.starts = formats.Resize(s.starts, s.lines)[:0]
	s.quoted = formats.Resize(s.quoted, len(fields))
	s.columns = slices.Grow(s.columns[:0], len(fields))[:len(fields)]
	for i, field := range fields {
		column := &s.columns[i]
		column.Reset(field.Type)
		s.quoted[i] = s.plan.nulls.custom
		if field.Type.InBytes() {
			column.Spans = formats.Resize(column.Spans, s.lines)[:0]
		} else {
			column.Ints = formats.Resize(column.Ints, s.lines)[:0]
		}
		if s.parsers[i] == nil {
			column.Nulls = formats.Resize(column.Nulls, s.lines)[:0]
		}
	}
}

// packedFrom is the size of a split too large to stay in the cache. In smaller ones, text stays in
// the read buffer. Tests lower it.
var packedFrom = 3 << 20

// wideLoad is how many bytes can be read from the start of any text.
const wideLoad = 32

// packText moves a block's values out of the read buffer while it is in the cache. Hashing,
// comparing and encoding them later then passes over their bytes alone, not over whole records.
func (s *split) packText(column *formats.Column, base int) {
	spans := column.Spans[base:]
	if base == 0 {
		// The rows to come are likely to be like the first.
		expected := min(int64(s.size), int64(formats.TextBytes(spans))*int64(s.lines)/int64(column.Len))
		column.Data = formats.Resize(column.Data, int(expected)+wideLoad)[:0]
	}
	column.Data = formats.Pack(column.Data, s.data, spans)
}

func (s *split) appendText(i int) {
	column, base := &s.columns[i], s.columns[i].Len
	column.Len += len(s.block.rows)
	column.Spans, column.Nulls = column.Spans[:column.Len], column.Nulls[:column.Len]
	spans, nulls := column.Spans[base:], column.Nulls[base:]
	fields := s.block.column(s.data, s.plan.columns[i], s.plan)
	if s.plan.nulls.custom {
		fields.gather(spans)
		s.emptyFlawed(spans)
		s.markNulls(spans, nulls)
	} else {
		fields.gatherText(spans, nulls)
		s.emptyFlawed(spans)
	}
	for _, f := range s.block.flaws {
		nulls[f.row] = true
	}
}

// appendValues parses a typed column. Neither a quote nor a default word for NULL is part of a value of
// any type, so both need be sought only among the values that do not fit.
func (s *split) appendValues(i int) {
	p, column := s.plan, &s.columns[i]
	before := *column
	s.parse(i)
	if !s.quoted[i] && slices.ContainsFunc(s.unfit, func(row int32) bool { return s.data[s.spans[row].Start] == '"' }) {
		*column, s.quoted[i] = before, true
		s.parse(i)
	}
	for _, row := range s.unfit {
		if content := s.spans[row]; !p.nulls.has(s.data[content.Start:content.End]) && !isEmptyMark(s.data, content) {
			s.misfits = append(s.misfits, misfit{cell{int(row), p.columns[i]}, i, content})
		}
	}
}

func (s *split) parse(i int) {
	s.spans, s.nulls = formats.Resize(s.spans, len(s.block.rows)), s.nulls[:0]
	if fields := s.block.column(s.data, s.plan.columns[i], s.plan); s.quoted[i] {
		fields.gather(s.spans)
	} else {
		fields.gatherAsWritten(s.spans)
	}
	s.emptyFlawed(s.spans)
	if s.plan.nulls.custom {
		s.nulls = formats.Resize(s.nulls, len(s.spans))
		s.markNulls(s.spans, s.nulls)
		s.markQuotedNulls()
	}
	s.unfit = s.parsers[i].Parse(&s.columns[i], s.data, s.spans, s.nulls, s.unfit[:0])
}

// markQuotedNulls comes before parsing, since a word such as -999 may fit the type.
func (s *split) markQuotedNulls() {
	for row, content := range s.spans {
		if isQuoted(s.data, content.Start) && s.plan.nulls.has(s.data[content.Start:content.End]) {
			s.nulls[row], s.spans[row].End = true, content.Start
		}
	}
}

func (s *split) emptyFlawed(spans []formats.Span) {
	for _, f := range s.block.flaws {
		spans[f.row] = formats.Span{}
	}
}

func (s *split) markNulls(spans []formats.Span, nulls []bool) {
	for row, content := range spans {
		if s.plan.nulls.spaced && content.End > content.Start && s.data[content.Start] == ' ' && !isQuoted(s.data, content.Start) {
			content.Start++
		}
		for s.plan.nulls.padded && content.End > content.Start && s.data[content.End-1] == ' ' && !isQuoted(s.data, content.Start) {
			content.End--
		}
		nulls[row] = s.plan.nulls.match(s.data, content.Start, content.End)
		if nulls[row] || isEmptyMark(s.data, content) {
			content.End = content.Start
		}
		spans[row] = content
	}
}

// unescapeText halves the doubled quotes of the block's text fields where they lie.
func (s *split) unescapeText(base int) {
	for _, place := range s.block.escaped {
		if place.column >= len(s.plan.textOutputs) {
			continue // the row is ragged
		}
		var content formats.Span
		for n, i := range s.plan.textOutputs[place.column] {
			spans := s.columns[i].Spans[base:]
			if n == 0 {
				content = spans[place.row]
				content.End = content.Start + uint32(unescape(s.data[content.Start:content.End]))
			}
			spans[place.row] = content
		}
	}
}
