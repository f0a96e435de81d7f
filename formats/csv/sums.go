package csv

import (
	"bytes"
	"errors"
	"io"
	"math"
	"slices"
	"sync"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/value"
)

// A row of totals whose label stands in a text column fits the types, so its figures must give it
// away. Only a last row with a label, figures and a gap is worth reading the file again for.

// findTotals returns where the last line of a split starts if it is a row of totals that only empty
// rows follow, or else -1. It may pass over empty rows in the source.
func (r *reader) findTotals(s *split) int {
	p, text := r.plan, s.data[:s.size]
	end := len(bytes.TrimRight(text, p.blank+lineEnds))
	if end == 0 || !r.options.seeksTotals() {
		return -1
	}
	start := bytes.LastIndexAny(text[:end], lineEnds) + 1
	// Only the last split pays for counting its lines.
	linesAbove := sync.OnceValue(func() int64 { return s.firstLine + countLines(text[:start]) - r.dialect.FirstLine })
	isCount := func(f value.Figure) bool { return r.source.ended && f.Is(linesAbove()) }
	last := newSumCheck(parseRecord(text, start, p.syntax, len(p.names)+1).fields, p, isCount)
	if last == nil {
		return -1
	}
	skipBlankLines(r.source, p.blank)
	if len(r.source.text) > 0 {
		return -1
	}
	if last.isNamed {
		return start
	}
	isTotals, err := last.run(r.options, p, r.dialect.FirstLine+linesAbove())
	if r.source.err == nil {
		r.source.err = err
	}
	if !isTotals {
		return -1
	}
	return start
}

// sumCheck compares a last row with the rows above it.
type sumCheck struct {
	gaps    []int // the columns that it leaves empty
	figures []figure
	// hasKey says that the label stands in the only key column, where it may be a code.
	hasKey bool
	// isNamed says that the label is a word such as Total, and no key. That settles it, whatever the figures.
	isNamed bool
	// countsInKey says that a key column holds the number of rows, as in the trailer TRL,20,,,55.00.
	countsInKey bool

	rows, fullRows int64   // those above, and those of them that fill any gap
	filled         []int64 // by gap, the rows above that fill it
}

// figure is a number of the last row, with what stands above it.
type figure struct {
	column int
	value  value.Figure
	// unlabelled leaves out the rows with the same gaps, which may be subtotals.
	sum, unlabelled, largest float64
	hasNegatives             bool
}

// newSumCheck returns nil unless a row has a label, then only figures, and no key but the label or the number of rows.
func newSumCheck(fields [][]byte, p *plan, isCount func(value.Figure) bool) *sumCheck {
	if len(fields) != len(p.names) {
		return nil
	}
	c, label := &sumCheck{}, -1
	for i, field := range fields[:len(fields)-p.spare] {
		text := content(field)
		number, isFigure := value.ReadFigure(text, p.settings)
		switch {
		case len(text) == 0:
			c.gaps = append(c.gaps, i)
		case label < 0 && !isFigure && value.IsWord(text):
			label = i
		case label < 0 || !isFigure:
			return nil
		case slices.Contains(p.keys, i):
			if !isCount(number) {
				return nil
			}
			c.countsInKey = true
		default:
			c.figures = append(c.figures, figure{column: i, value: number})
		}
	}
	if len(c.figures) == 0 || len(c.gaps) == 0 {
		return nil
	}
	c.hasKey, c.filled = slices.Equal(p.keys, []int{label}), make([]int64, len(c.gaps))
	c.isNamed = !c.hasKey && !c.countsInKey && claimOf(content(fields[label])) >= isTotal
	return c
}

// sumSplitBytes is small, since the first rows mostly settle the matter.
const sumSplitBytes = 64 << 10

// run reads the rows above a line.
func (c *sumCheck) run(o Options, p *plan, line int64) (isTotals bool, err error) {
	input, err := o.Reopen()
	if err != nil {
		return false, err
	}
	defer input.Close()
	o.Reopen, o.Plain, o.SplitBytes = nil, nil, sumSplitBytes
	file, err := Open(p.file, input, o)
	if err != nil || len(file.names) != len(p.names) {
		return false, err
	}
	columns := slices.Clone(c.gaps)
	for _, f := range c.figures {
		columns = append(columns, f.column)
	}
	rows := file.Read(columns, make([]formats.Field, len(columns)))
	for !c.isRuledOut() {
		next, err := rows.Next()
		if errors.Is(err, io.EOF) {
			return c.isTotals(), nil
		} else if err != nil {
			return false, err
		}
		err = c.add(next, p.settings, line)
		next.Release()
		if err != nil {
			return false, err
		}
	}
	return false, nil
}

func (c *sumCheck) add(s formats.Split, settings value.Settings, line int64) error {
	rows, err := s.Decode()
	texts := make([]*formats.Column, len(c.gaps)+len(c.figures))
	for k := 0; k < len(texts) && err == nil; k++ {
		texts[k], err = s.Column(k)
	}
	if err != nil {
		return err
	}
	for rows > 0 && s.Line(rows-1) >= line {
		rows--
	}
	c.rows += int64(rows - len(s.Bad()))
	for row := range rows {
		fills := 0
		for k := range c.gaps {
			isFilled := formats.Bit(!texts[k].IsNull(row) && len(texts[k].Bytes(row)) > 0)
			c.filled[k] += int64(isFilled)
			fills += isFilled
		}
		c.fullRows += int64(formats.Bit(fills > 0))
		for k, text := range texts[len(c.gaps):] {
			if number, isFigure := value.ReadFigure(text.Bytes(row), settings); isFigure {
				c.figures[k].add(number, fills > 0)
			}
		}
	}
	return nil
}

func (f *figure) add(number value.Figure, isFull bool) {
	amount := number.Like(f.value)
	f.sum += amount
	if isFull {
		f.unlabelled += amount
	}
	f.largest = max(f.largest, math.Abs(amount))
	f.hasNegatives = f.hasNegatives || amount < 0
}

// isRuledOut reports whether the rows so far show that a row with a key is a record, as they
// soon do in an ordinary file.
func (c *sumCheck) isRuledOut() bool {
	return c.hasKey && !slices.ContainsFunc(c.figures, func(f figure) bool {
		return f.hasNegatives || f.unlabelled <= f.value.Amount || f.value.Rounds(f.unlabelled)
	})
}

// isTotals wants a gap where most rows have a value, and a figure that is the sum of its column. A row without
// a key may instead have two gaps that no other row has, and a figure larger than any above it.
func (c *sumCheck) isTotals() bool {
	var usual, always int
	for _, filled := range c.filled {
		usual += formats.Bit(2*filled > c.rows)
		always += formats.Bit(filled == c.rows)
	}
	return usual > 0 && slices.ContainsFunc(c.figures, func(f figure) bool {
		isSum := f.largest > 0 && (f.value.Rounds(f.sum) || c.fullRows > 1 && f.value.Rounds(f.unlabelled))
		switch {
		case f.value.Is(c.rows + 1):
			return false // it counts the rows, and 1 + 2 happens to be 3
		case c.countsInKey:
			return isSum && c.rows > 2
		case c.hasKey:
			return isSum && c.fullRows+int64(usual) > 3 // of two rows, one gap is too little to doubt a key
		}
		return isSum || always > 1 && math.Abs(f.value.Amount) > f.largest
	})
}

// keyPositions returns the places, in order, of the key columns that the file has.
func (f *File) keyPositions() (keys []int) {
	for _, key := range f.options.KeyColumns {
		if at := formats.IndexOfName(f.names, key); at >= 0 {
			keys = append(keys, at)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// markTotals adds a flaw if the block's last row starts at that position.
func (b *block) markTotals(start int, p *plan) {
	row := len(b.rows) - 1
	if n := len(b.flaws); int(b.ends[b.rows[row]]+1) == start && (n == 0 || b.flaws[n-1].row != row) {
		b.flaws = append(b.flaws, flaw{cause: totalsRow, cell: cell{row: row}, record: b.record(row, p)})
	}
}
