package csv

import (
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
