package csv

import (
	"slices"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/value"
)

// A block holds about blockRows records, within these bounds: enough to pay for the calls made for
// each column, and few enough to stay in the cache from the first column to the last.
const (
	blockRows     = 384
	minBlockBytes = 16 << 10
	maxBlockBytes = 256 << 10
)

// split is a run of whole records.
type split struct {
	plan      *plan
	data      []byte  // size bytes of text that end with a line end, a chunk of zeros, and any rewritten records
	memory    *[]byte // of data, unless that has outgrown it
	size      int
	number    int // among the splits of its file, from 0
	firstLine int64
	lines     int
	totals    int // where a final row of totals starts, or -1

	bad    []formats.BadRow
	cursor lineCursor
	found  findings

	*decoded // nil until Decode, so that a split which waits holds only its text
}

// decoded is the memory that decoding takes. It is reused for any later file.
type decoded struct {
	lastPlan *plan
	columns  []formats.Column
	parsers  []*value.Parser // nil for text
	quoted   []bool          // for each typed column, whether it has shown a quoted value
	starts   []uint32        // the position of each row

	// These serve one block at a time.
	block    block
	record   record
	spans    []formats.Span
	nulls    []bool
	unfit    []int32
	misfits  []misfit
	problems map[int]string // the wording for a ragged row, by its number of fields
}

var (
	decodedPool formats.Pool[decoded]
	textPool    formats.Pool[[]byte]
)

func takeDecoded(p *plan) *decoded {
	d := decodedPool.Get()
	if d.lastPlan != p {
		d.lastPlan, d.parsers, d.problems = p, d.parsers[:0], nil
	}
	return d
}

// Decode implements formats.Split.
func (s *split) Decode() (int, error) {
	s.decoded = takeDecoded(s.plan)
	s.prepareColumns()
	size := chunksOf(min(max(s.size/max(1, s.lines)*blockRows, minBlockBytes), maxBlockBytes)) * chunkBytes
	for at := 0; at < s.size; {
		start := at
		at = s.block.scan(s.data, start, s.size, size, s.plan)
		if s.plan.doubtsBackslashes {
			s.noteBackslashes(start, at)
		}
		if err := s.decodeBlock(); err != nil {
			return 0, err
		}
	}
	s.found.rows = int64(len(s.starts))
	if err := s.plan.tally.add(s.number, s.found); err != nil {
		return 0, err
	}
	for i := range s.columns {
		if column := &s.columns[i]; s.parsers[i] == nil {
			if s.size >= packedFrom {
				column.Data = append(column.Data, make([]byte, wideLoad)...)
			} else {
				column.Borrow(s.data)
			}
			if !formats.AnyTrue(column.Nulls) {
				column.Nulls = column.Nulls[:0]
			}
		}
	}
	return len(s.starts), nil
}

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

func (s *split) decodeBlock() error {
	b, base := &s.block, len(s.starts)
	s.found.emptyRows += b.emptyRows
	s.found.repeats += b.repeats
	if len(b.rows) == 0 {
		return nil
	}
	s.starts = s.starts[:base+len(b.rows)]
	starts, ends := s.starts[base:], b.ends
	for i, row := range b.rows {
		starts[i] = ends[row] + 1
	}
	b.markTotals(s.totals, s.plan)
	s.rewriteIrregular()
	if err := s.refuseDoubtfulQuotes(); err != nil {
		return err
	}
	if s.plan.spare > 0 {
		b.inspectSpare(s.data, s.plan)
	}
	b.hideFlaws(s.plan)
	s.markSubtotals(base)
	for i := range s.columns {
		if s.parsers[i] == nil {
			s.appendText(i)
			s.checkText(i, base)
		} else {
			s.appendValues(i)
		}
	}
	// Bad rows copy their text first, since unescaping overwrites it.
	s.reportBadRows(base)
	s.unescapeText(base)
	for i := range s.columns {
		if s.parsers[i] == nil && s.size >= packedFrom {
			s.packText(&s.columns[i], base)
		}
	}
	return nil
}

// refuseDoubtfulQuotes returns the faults that no policy for bad rows may set aside, since they hide good ones.
func (s *split) refuseDoubtfulQuotes() error {
	if s.plan.doubtsBackslashes && !s.plan.syntax.noQuotes {
		if err := s.refuseEscapedQuote(); err != nil {
			return err
		}
	}
	return s.refuseSwallowed()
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

// Bad implements formats.Split.
func (s *split) Bad() []formats.BadRow { return s.bad }

// Column implements formats.Split.
func (s *split) Column(i int) (*formats.Column, error) { return &s.columns[i], nil }

// Stored implements formats.Split. Text cannot be copied to the output as it is.
func (s *split) Stored(int) formats.Stored { return nil }

// Line implements formats.Split.
func (s *split) Line(row int) int64 { return s.lineAt(int(s.starts[row])) }

func (s *split) lineAt(at int) int64 { return s.firstLine + s.cursor.linesBefore(s.data, at) }

// faultAt returns a fault of the line that holds data[at].
func (s *split) faultAt(at int, format string, args ...any) *fault.Error {
	err := fault.New(fault.Data, format, args...).In(s.plan.file)
	err.Line, err.Excerpt = s.lineAt(at), excerpt(s.data[:s.size], at)
	return err
}

// Release implements formats.Split.
func (s *split) Release() {
	if cap(s.data) > cap(*s.memory) {
		*s.memory = s.data
	}
	textPool.Put(s.memory)
	if s.decoded != nil {
		decodedPool.Put(s.decoded)
	}
	s.data, s.memory, s.decoded = nil, nil, nil
}

// lineCursor remembers its last answer, so that asking for rows in order takes one pass.
type lineCursor struct {
	at    int
	lines int64
}

func (c *lineCursor) linesBefore(text []byte, at int) int64 {
	if at >= c.at {
		c.lines += countLines(text[c.at:at])
	} else {
		c.lines -= countLines(text[at:c.at])
	}
	c.at = at
	return c.lines
}
