package formats

import "slices"

// Gather makes c hold the given rows of src; a negative row gives NULL. It shares the bytes and
// dictionary of src, so src must outlive it.
func (c *Column) Gather(src *Column, rows []int32) {
	c.Reset(src.Type)
	if src.Len == 0 {
		c.AppendNulls(len(rows))
		return
	}
	if src.Type.Kind == Opaque {
		c.AppendRows(src, rows)
		return
	}
	c.Len = len(rows)
	var negative bool
	switch {
	case src.Dict != nil:
		c.Dict = src.Dict
		c.Codes, negative = gather(c.Codes, src.Codes, rows)
	case src.Type.InBytes():
		c.Borrow(src.Data)
		c.Spans, negative = gather(c.Spans, src.Spans, rows)
	default:
		c.Ints, negative = gather(c.Ints, src.Ints, rows)
	}
	if negative || len(src.Nulls) > 0 {
		c.Nulls = Resize(c.Nulls, len(rows))
		for i, row := range rows {
			c.Nulls[i] = row < 0 || src.IsNull(int(row))
		}
	}
}

func gather[T any](dst, src []T, rows []int32) (_ []T, negative bool) {
	dst = Resize(dst, len(rows))
	var zero T
	for i, row := range rows {
		if row >= 0 {
			dst[i] = src[row]
		} else {
			dst[i], negative = zero, true
		}
	}
	return dst, negative
}

// Flat returns c if it has no Dict, and otherwise its values spelled out in scratch.
func (c *Column) Flat(scratch *Column) *Column {
	if c.Dict == nil {
		return c
	}
	scratch.Gather(c.Dict, c.Codes)
	scratch.Nulls = append(scratch.Nulls, c.Nulls...)
	for row, null := range c.Nulls {
		switch {
		case !null:
		case c.Type.InBytes():
			scratch.Spans[row] = Span{}
		default:
			scratch.Ints[row] = 0
		}
	}
	return scratch
}

// Flatten gives a column that has a Dict its own copy of the values instead.
func (c *Column) Flatten() {
	coded := *c
	c.Nulls, c.Codes = nil, nil
	coded.Flat(c).Own()
	c.Codes = coded.Codes[:0]
}

// Append adds a copy of every row of src to a column that has no Dict.
func (c *Column) Append(src *Column) {
	if src.Type.Kind == Opaque {
		c.AppendRows(src, Sequence(nil, src.Len))
		return
	}
	src = src.Flat(&Column{})
	if c.Type.InBytes() {
		c.Spans = append(c.Spans, src.Spans...)
		c.Data = adopt(c.Data, src.Data, c.Spans[len(c.Spans)-len(src.Spans):])
	} else {
		c.Ints = append(c.Ints, src.Ints...)
	}
	if len(src.Nulls) > 0 {
		c.Nulls = append(extend(c.Nulls, c.Len), src.Nulls...)
	}
	c.grow(src.Len)
}

// Clone returns a copy that shares no memory with the column. It keeps a Dict that is not most of the column.
func (c *Column) Clone() *Column {
	clone := &Column{Type: c.Type}
	if c.Dict == nil || c.Dict.Len > c.Len/2 {
		clone.Append(c)
		return clone
	}
	clone.Len, clone.Dict, clone.Codes, clone.Nulls = c.Len, c.Dict.Clone(), slices.Clone(c.Codes), slices.Clone(c.Nulls)
	return clone
}

// HeldSize is Size with that of any Dict.
func (c *Column) HeldSize() int {
	if c.Dict == nil {
		return c.Size()
	}
	return c.Size() + c.Dict.Size()
}

// AppendRows adds a copy of the given rows of src to a column that has no Dict; a negative row gives NULL.
func (c *Column) AppendRows(src *Column, rows []int32) {
	if src.Type.Kind != Opaque {
		var picked Column
		picked.Gather(src, rows)
		c.Append(&picked)
		return
	}
	if len(src.Leaves) == 0 {
		c.AppendNulls(len(rows))
		return
	}
	for i := range src.Leaves {
		if i == len(c.Leaves) {
			c.Leaves = append(c.Leaves, Leaf{Values: Column{Type: src.Leaves[i].Values.Type}})
			c.Leaves[i].appendNulls(c.Len)
		}
		c.Leaves[i].appendRows(&src.Leaves[i], rows)
	}
	c.Len += len(rows)
}

// Sequence returns 0, 1, ... n-1 in the memory of rows.
func Sequence(rows []int32, n int) []int32 {
	rows = Resize(rows, n)
	for i := range rows {
		rows[i] = int32(i)
	}
	return rows
}

func (l *Leaf) appendNulls(n int) {
	l.Definition = extend(l.Definition, len(l.Definition)+n)
	if len(l.Repetition) > 0 {
		l.Repetition = extend(l.Repetition, len(l.Definition))
	}
	l.Values.AppendNulls(n)
}

func (l *Leaf) appendRows(src *Leaf, rows []int32) {
	entries := rows
	if len(src.Repetition) > 0 {
		entries = src.entriesOf(rows)
		l.Repetition = extend(l.Repetition, len(l.Definition))
		levels, _ := gather(nil, src.Repetition, entries)
		l.Repetition = append(l.Repetition, levels...)
	}
	levels, _ := gather(nil, src.Definition, entries)
	l.Definition = append(l.Definition, levels...)
	if len(l.Repetition) > 0 {
		l.Repetition = extend(l.Repetition, len(l.Definition))
	}
	l.Values.AppendRows(&src.Values, entries)
}

// entriesOf lists the entries of the given rows. A row starts at each repetition level of zero.
func (l *Leaf) entriesOf(rows []int32) []int32 {
	var starts, entries []int32
	for entry, level := range l.Repetition {
		if level == 0 {
			starts = append(starts, int32(entry))
		}
	}
	starts = append(starts, int32(len(l.Repetition)))
	for _, row := range rows {
		if row < 0 {
			entries = append(entries, -1)
			continue
		}
		for entry := starts[row]; entry < starts[row+1]; entry++ {
			entries = append(entries, entry)
		}
	}
	return entries
}
