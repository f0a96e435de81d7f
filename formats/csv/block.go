package csv

import (
	"bytes"
	"cmp"
	"math/bits"
	"slices"

	"github.com/factkey/factkey/formats"
)

// block is a run of whole records with the positions of their fields. Its slices are reused.
type block struct {
	chunks    []marks
	ends      []uint32    // the position of the byte before the block, then of each field's separator
	records   []uint32    // for each record, the index in ends of its last field
	rows      []uint32    // for each row, the index in ends of the separator before its first field
	flaws     []flaw      // the rows that cannot be split into the file's columns, in order
	escaped   []cell      // the fields that hold a doubled quote
	irregular []irregular // in order

	lines              int   // at least as many as the records have
	emptyRows, repeats int64 // as in findings
}

// cell is a field of a block, by its row and the file's column.
type cell struct{ row, column int }

// cause is what is wrong with a record. Of several, the first listed is reported.
type cause int

const (
	strayText cause = iota // after a closing quote, which also explains a wrong number of fields
	ragged
	spareValue
	totalsRow
	subtotalRow
)

// flaw is a record that is no row of the file's columns.
type flaw struct {
	cause  cause
	cell   // the column is that of field
	fields int
	record formats.Span
	field  formats.Span // the one with the stray text or the spare value
}

// scan takes about size bytes of whole records from data[start:limit], and returns where they end.
func (b *block) scan(data []byte, start, limit, size int, p *plan) int {
	b.chunks, b.rows, b.flaws, b.escaped = b.chunks[:0], b.rows[:0], b.flaws[:0], b.escaped[:0]
	b.irregular, b.records, b.emptyRows, b.repeats = b.irregular[:0], b.records[:0], 0, 0
	state, length := atRecordStart(), 0
	for length == 0 {
		done := len(b.chunks)
		from := start + done*chunkBytes
		more := chunksOf(min(size, limit-from))
		b.chunks = slices.Grow(b.chunks, more)[:done+more]
		classify(b.chunks[done:], data, from, p.syntax, &state)
		if done == 0 {
			length = lastRecordEnd(b.chunks, more*chunkBytes)
		} else {
			length = nthRecordEnd(b.chunks, done*chunkBytes, 1)
		}
	}
	capacity := len(b.chunks) * chunkBytes
	b.lines = state.lines - int(countLines(data[pastLineEnd(data[:start+capacity], start+length):start+capacity]))
	if capacity > size {
		// One long record. It may have millions of fields, which are not worth their positions.
		fields := countFields(b.chunks, length)
		if fields > formats.MaxColumns {
			b.skipRecord(data, start, length, fields, p)
			return start + length
		}
		b.chunks = b.chunks[:chunksOf(length)]
		b.chunks[len(b.chunks)-1].records &= 1<<((length-1)%chunkBytes+1) - 1
		capacity = fields + chunkBytes
	}
	b.ends = formats.Resize(b.ends, 1+capacity+flattenSlack)
	b.records = formats.Resize(b.records, min(capacity, 2*state.lines+1)+flattenSlack) // CR LF ends two
	b.ends[0] = uint32(start - 1)
	b.records = b.records[:flatten(b.ends[1:], b.records, b.chunks, uint32(start))]
	b.ends = b.ends[:b.records[len(b.records)-1]+1]
	b.findRows(data, p)
	b.inspectQuotes(data, start, length, p)
	return start + length
}

// skipRecord makes the block one record that has too many fields.
func (b *block) skipRecord(data []byte, start, length, fields int, p *plan) {
	b.ends = append(b.ends[:0], uint32(start-1))
	if !p.isEmptyRow(data[start : start+length-1]) {
		b.rows = append(b.rows, 0)
		b.flaws = append(b.flaws, flaw{cause: ragged, fields: fields, record: span(start, start+length-1)})
	}
}

// findRows drops the empty rows and repeated headers, and notes the ragged ones.
func (b *block) findRows(data []byte, p *plan) {
	ends, width := b.ends, uint32(len(p.names))
	rows, count := formats.Resize(b.rows, len(b.records)), 0
	before, start := uint32(0), ends[0]+1
	for _, last := range b.records {
		fields, end := last-before, ends[last]
		if end == start {
			// In a file of one column, an empty line is how some databases write NULL.
			if width == 1 && pastLineEnd(data, int(start)) == int(start) {
				b.emptyRows++
			}
		} else if !p.mayPassOver(data, start+uint32(formats.Bit(data[start] == '"'))) || !b.passOver(data, start, end, p) {
			if fields != width {
				b.flaws = append(b.flaws, flaw{cause: ragged, cell: cell{row: count}, fields: int(fields), record: formats.Span{Start: start, End: end}})
			}
			rows[count] = before
			count++
		}
		before, start = last, end+1
	}
	b.rows = rows[:count]
}

// passOver reports whether a record is no row, and if so counts it.
func (b *block) passOver(data []byte, start, end uint32, p *plan) bool {
	switch record := data[start:end]; {
	case p.isEmptyRow(record):
		b.emptyRows++
	case p.heading.isRepeat(record, p.syntax):
		b.repeats += 1 + countLines(record)
		for at := start - (b.ends[0] + 1); at < end-(b.ends[0]+1); at++ {
			b.chunks[at/chunkBytes].odd &^= 1 << (at % chunkBytes)
		}
	default:
		return false
	}
	return true
}

// inspectQuotes finds the fields with doubled quotes, and the rows that are irregular in any other way.
func (b *block) inspectQuotes(data []byte, start, length int, p *plan) {
	x := p.syntax
	row, field, fieldEnd, rowEnd := 0, 0, uint32(0), uint32(0)
	for i := range b.chunks {
		for odd := b.chunks[i].odd; odd != 0; odd &= odd - 1 {
			at := uint32(start + i*chunkBytes + bits.TrailingZeros64(odd))
			if at >= uint32(start+length) || at < rowEnd {
				continue
			}
			afterQuote := at > 0 && data[at-1] == '"' && !x.noQuotes
			doubled := afterQuote && data[at] == '"'
			if doubled && at < fieldEnd || afterQuote && !doubled && bytes.HasPrefix(data[at:], x.delimiter) {
				continue
			}
			for row+1 < len(b.rows) && b.ends[b.rows[row+1]] < at {
				row++
			}
			if !doubled {
				rowEnd = b.addIrregular(row)
				continue
			}
			for field = max(field, int(b.rows[row])); b.ends[field+1] < at; {
				field++
			}
			fieldEnd = b.ends[field+1]
			b.escaped = append(b.escaped, cell{row, field - int(b.rows[row])})
		}
	}
}

// addIrregular leaves a row to rewriteIrregular, and returns where it ends.
func (b *block) addIrregular(row int) uint32 {
	for n := len(b.escaped); n > 0 && b.escaped[n-1].row == row; n-- {
		b.escaped = b.escaped[:n-1]
	}
	before := b.rows[row]
	index, _ := slices.BinarySearch(b.records, before+1)
	record := formats.Span{Start: b.ends[before] + 1, End: b.ends[b.records[index]]}
	b.irregular = append(b.irregular, irregular{row, record})
	return record.End
}

// sortFlaws puts the flaws in order, and keeps one for each row.
func (b *block) sortFlaws() {
	slices.SortFunc(b.flaws, func(x, y flaw) int { return cmp.Or(x.row-y.row, int(x.cause-y.cause)) })
	b.flaws = slices.CompactFunc(b.flaws, func(x, y flaw) bool { return x.row == y.row })
}

// field returns the place of the field that follows the separator ends[before].
func (b *block) field(data []byte, before int, p *plan) formats.Span {
	field := formats.Span{Start: b.ends[before] + 1, End: b.ends[before+1]}
	if !isLineEnd(data[field.End]) {
		field.End -= uint32(len(p.syntax.delimiter) - 1)
	}
	return field
}

// hideFlaws points the flawed rows at harmless positions, so that columns can be gathered without a test.
func (b *block) hideFlaws(p *plan) {
	if len(b.flaws) == 0 {
		return
	}
	for _, f := range b.flaws {
		b.rows[f.row] = uint32(len(b.ends))
	}
	for range len(p.names) + 1 {
		b.ends = append(b.ends, 0)
	}
}

// record returns the place of a row that has no flaw, as the file has it.
func (b *block) record(row int, p *plan) formats.Span {
	if i, found := slices.BinarySearchFunc(b.irregular, row, func(r irregular, row int) int { return r.row - row }); found {
		return b.irregular[i].record
	}
	ends := b.ends[b.rows[row]:]
	return formats.Span{Start: ends[0] + 1, End: ends[len(p.names)]}
}

func span(start, end int) formats.Span { return formats.Span{Start: uint32(start), End: uint32(end)} }
