package value

import (
	"slices"

	"github.com/factkey/factkey/formats"
)

// grow adds n rows that are yet to be set, and returns the first.
func grow(c *formats.Column, n int) int {
	first := c.Len
	c.Len += n
	if c.Type.InBytes() {
		c.Spans = slices.Grow(c.Spans, n)[:c.Len]
	} else {
		c.Ints = slices.Grow(c.Ints, n)[:c.Len]
	}
	if len(c.Nulls) > 0 {
		c.Nulls = append(c.Nulls, make([]bool, c.Len-len(c.Nulls))...)
	}
	return first
}

func setBytes(c *formats.Column, row int, value []byte) {
	start := len(c.Data)
	c.Data = append(c.Data, value...)
	c.Spans[row] = formats.Span{Start: uint32(start), End: uint32(len(c.Data))}
}

// setNull also empties the slot, which a failed attempt may have written to.
func setNull(c *formats.Column, row int) {
	c.SetNull(row)
	if c.Type.InBytes() {
		c.Spans[row] = formats.Span{}
	} else {
		c.Ints[row] = 0
	}
}

func setNulls(c *formats.Column, first int, nulls []bool) {
	start := slices.Index(nulls, true)
	if start < 0 {
		return
	}
	c.SetNull(first + start)
	if c.Type.InBytes() {
		clearNulls(c.Spans[first:], c.Nulls[first:], nulls)
	} else {
		clearNulls(c.Ints[first:], c.Nulls[first:], nulls)
	}
}

func clearNulls[T any](slots []T, marks, nulls []bool) {
	var empty T
	for i, null := range nulls {
		if null {
			slots[i], marks[i] = empty, true
		}
	}
}
