package formats

import (
	"bytes"
	"slices"
)

// Span is the place of one value in Column.Data.
type Span struct{ Start, End uint32 }

// Column holds Len values of one type, in one of four forms: Ints; Spans of Data (see
// Type.InBytes); Codes into Dict; or Leaves (Opaque). Every row has a slot, and the slot of a
// NULL holds zero, an empty span, or any valid code.
type Column struct {
	Type  Type
	Len   int
	Nulls []bool // empty when no row is NULL; for Opaque columns, see MarkNestedNulls

	Ints []int64

	Spans []Span // in any order; they may overlap, and Data may hold other bytes too
	Data  []byte

	Dict  *Column // at least one value, no NULLs, no Dict of its own; values may repeat or go unused
	Codes []int32

	Leaves []Leaf // empty when every row is NULL

	borrowed bool            // Data belongs to someone else
	spare    []byte          // the column's own memory meanwhile
	long     map[uint64]Span // by hash, the long values that Share has stored
}

// Leaf is one primitive column of an Opaque column, as Parquet shreds it.
type Leaf struct {
	Repetition []int16 // empty when the leaf has one entry per row
	Definition []int16 // one per entry
	Values     Column  // one slot per entry: Int64 holding the physical bits, or Binary
}

// Reset empties the column and keeps its own memory for reuse.
func (c *Column) Reset(t Type) {
	if c.borrowed {
		c.Data = c.spare
	}
	*c = Column{Type: t, Nulls: c.Nulls[:0], Ints: c.Ints[:0], Spans: c.Spans[:0], Data: c.Data[:0], Codes: c.Codes[:0]}
}

// Reserve makes room in an empty flat column for n numbers or short texts, so that it need not grow in steps.
func (c *Column) Reserve(n int) {
	const shortText = 16
	switch {
	case c.Type.Kind == Opaque:
	case c.Type.InBytes():
		c.Spans, c.Data = Resize(c.Spans, n)[:0], Resize(c.Data, n*shortText)[:0]
	default:
		c.Ints = Resize(c.Ints, n)[:0]
	}
}

// Borrow points Data at bytes that the column does not own and will never write to.
func (c *Column) Borrow(data []byte) {
	if !c.borrowed {
		c.spare = c.Data
	}
	c.Data, c.borrowed = slices.Clip(data), true
}

// AsText returns a view of a Binary column whose bytes are known to be text.
func (c *Column) AsText() *Column {
	text := *c
	text.Type = Of(String)
	if c.Dict != nil {
		text.Dict = c.Dict.AsText()
	}
	return &text
}

// IsNull reports whether a row is NULL.
func (c *Column) IsNull(row int) bool { return row < len(c.Nulls) && c.Nulls[row] }

// Int returns the value of a row in a column that is held in ints.
func (c *Column) Int(row int) int64 {
	if c.Dict != nil {
		return c.Dict.Ints[c.Codes[row]]
	}
	return c.Ints[row]
}

// Bytes returns the value of a row in a column that is held in bytes.
func (c *Column) Bytes(row int) []byte {
	if c.Dict != nil {
		c, row = c.Dict, int(c.Codes[row])
	}
	span := c.Spans[row]
	return c.Data[span.Start:span.End]
}

// SameValue reports whether two rows of columns of one flat type hold the same value, or are both NULL.
func (c *Column) SameValue(row int, other *Column, otherRow int) bool {
	switch {
	case c.IsNull(row) || other.IsNull(otherRow):
		return c.IsNull(row) == other.IsNull(otherRow)
	case c.Type.InBytes():
		return bytes.Equal(c.Bytes(row), other.Bytes(otherRow))
	}
	return c.Int(row) == other.Int(otherRow)
}

// MarkNestedNulls fills Nulls for an Opaque column, whose leaves alone say which rows are NULL. Other columns stay as they are.
func (c *Column) MarkNestedNulls() {
	if c.Type.Kind != Opaque {
		return
	}
	if len(c.Leaves) == 0 {
		c.Nulls = slices.Repeat([]bool{true}, c.Len)
		return
	}
	c.Nulls = c.Nulls[:0]
	leaf := &c.Leaves[0]
	for entry, level := range leaf.Definition {
		if len(leaf.Repetition) == 0 || leaf.Repetition[entry] == 0 {
			c.Nulls = append(c.Nulls, level == 0)
		}
	}
}

// SetNull marks an existing row as NULL.
func (c *Column) SetNull(row int) {
	c.Nulls = extend(c.Nulls, c.Len)
	c.Nulls[row] = true
}

// Set overwrites a row of a flat column with a row of src. The column loses its Dict.
func (c *Column) Set(row int, src *Column, srcRow int) {
	if c.Dict != nil {
		c.Flatten()
	}
	null := src.IsNull(srcRow)
	if c.Type.InBytes() {
		c.Own()
		c.Spans[row] = c.Share(src.Bytes(srcRow))
	} else {
		c.Ints[row] = src.Int(srcRow)
	}
	if null {
		c.SetNull(row)
	} else if row < len(c.Nulls) {
		c.Nulls[row] = false
	}
}

// AppendInt adds a row to a column that is held in ints.
func (c *Column) AppendInt(value int64) {
	c.Ints = append(c.Ints, value)
	c.grow(1)
}

// AppendBytes adds a copy of value to a column that is held in bytes.
func (c *Column) AppendBytes(value []byte) {
	c.Spans = append(c.Spans, c.store(value))
	c.grow(1)
}

// AppendString is AppendBytes for a string.
func (c *Column) AppendString(value string) {
	start := len(c.Data)
	c.Data = append(c.Data, value...)
	c.Spans = append(c.Spans, SpanFrom(start, c.Data))
	c.grow(1)
}

// AppendNulls adds n NULL rows to a column that has no Dict.
func (c *Column) AppendNulls(n int) {
	switch {
	case c.Type.Kind == Opaque:
		for i := range c.Leaves {
			c.Leaves[i].appendNulls(n)
		}
		c.Len += n
		return
	case c.Type.InBytes():
		c.Spans = extend(c.Spans, c.Len+n)
	default:
		c.Ints = extend(c.Ints, c.Len+n)
	}
	c.Len += n
	c.Nulls = extend(c.Nulls, c.Len)
	for row := c.Len - n; row < c.Len; row++ {
		c.Nulls[row] = true
	}
}

// AppendRow adds a copy of one row of src to a flat column that has no Dict.
func (c *Column) AppendRow(src *Column, row int) {
	switch {
	case src.IsNull(row):
		c.AppendNulls(1)
	case c.Type.InBytes():
		c.AppendShared(src.Bytes(row))
	default:
		c.AppendInt(src.Int(row))
	}
}

// Repeat makes c hold n copies of the single row of value, which it goes on referring to.
func (c *Column) Repeat(value *Column, n int) {
	c.Reset(value.Type)
	if value.Type.Kind == Opaque || value.IsNull(0) {
		c.AppendNulls(n)
		return
	}
	c.Len, c.Dict, c.Codes = n, value, extend(c.Codes, n)
}

// Own copies borrowed values end to end, and only those: the lender may hold far more. Values
// that lay scattered are much quicker to pass over afterwards. It never copies more than the lender holds.
func (c *Column) Own() {
	if !c.borrowed {
		return
	}
	lent, size := c.Data, TextBytes(c.Spans)
	c.Data, c.spare, c.borrowed = Resize(c.spare, min(size, len(lent)))[:0], nil, false
	if size > len(lent) {
		c.Data = append(c.Data, lent...)
		return
	}
	var starts [256]uint32
	for spans := range slices.Chunk(c.Spans, len(starts)) {
		for i, span := range spans {
			starts[i] = span.Start
		}
		Prefetch(lent, starts[:len(spans)], size/len(c.Spans)+1)
		c.Data = Pack(c.Data, lent, spans)
	}
}

func (c *Column) grow(n int) {
	c.Len += n
	if len(c.Nulls) > 0 {
		c.Nulls = extend(c.Nulls, c.Len)
	}
}

// extend lengthens a slice to n elements with zeros.
func extend[T any](s []T, n int) []T {
	old := len(s)
	if n <= old {
		return s
	}
	s = slices.Grow(s, n-old)[:n]
	clear(s[old:])
	return s
}

// Size returns about how many bytes the column's own values take.
func (c *Column) Size() int {
	size := len(c.Nulls) + 8*len(c.Ints) + 8*len(c.Spans) + len(c.Data) + 4*len(c.Codes)
	for i := range c.Leaves {
		size += 4*len(c.Leaves[i].Definition) + c.Leaves[i].Values.Size()
	}
	return size
}
