package lookup

import (
	"bytes"
	"cmp"

	"github.com/factkey/factkey/formats"
)

// Confirm puts NotFound in place of each row of the extract whose natural key is not, to the
// byte, the one given for it. The given keys have no NULLs.
func (x *Index) Confirm(key []*formats.Column, rows []int32, m *Matches) error {
	if err := x.checkConfirm(key, rows); err != nil {
		return err
	}
	for from := 0; from < len(rows); {
		block := rows[from:min(from+blockRows, len(rows))]
		done := x.sameRun(key, from, block)
		if done == 0 {
			x.table.confirm(key, from, block, m)
			done = len(block)
		}
		from += done
	}
	for _, part := range x.Key {
		for i := 0; len(part.Nulls) > 0 && i < len(rows); i++ {
			if rows[i] >= 0 && part.Nulls[rows[i]] {
				rows[i] = NotFound
			}
		}
	}
	return nil
}

// sameRun returns how many leading rows need no more looking at: a negative one, or neighbours in the
// extract that have the given keys. Those are compared all at once, unless they are few.
func (x *Index) sameRun(key []*formats.Column, from int, rows []int32) int {
	const shortest = 8
	first, n := int(rows[0]), 1
	if first < 0 {
		return 1
	}
	for n < len(rows) && int(rows[n]) == first+n {
		n++
	}
	if n < shortest && n < len(rows) && rows[n] >= 0 {
		return 0
	}
	for p, theirs := range key {
		ours := x.Key[p]
		switch {
		case theirs.Dict != nil:
			return 0
		case !ours.Type.InBytes():
			if !bytes.Equal(formats.AsBytes(ours.Ints[first:][:n]), formats.AsBytes(theirs.Ints[from:][:n])) {
				return 0
			}
		case !areSameAdjoining(ours.Data, theirs.Data, ours.Spans[first:][:n], theirs.Spans[from:][:n]):
			return 0
		}
	}
	return n
}

// areSameAdjoining reports whether two lists of texts are the same, and each lies end to end.
func areSameAdjoining(aData, bData []byte, a, b []formats.Span) bool {
	end, shift := a[0].Start, b[0].Start-a[0].Start
	var differences uint32
	for i, span := range b[:len(a)] {
		differences |= (a[i].Start ^ end) | (span.Start - shift ^ end) | (span.End - shift ^ a[i].End)
		end = a[i].End
	}
	return differences == 0 && bytes.Equal(aData[a[0].Start:end], bData[b[0].Start:end+shift])
}

// confirm is Confirm for one block of keys, whatever their NULLs.
func (t *table) confirm(key []*formats.Column, from int, rows []int32, m *Matches) {
	m.hasher.rules = t.rules
	for _, i := range t.doubts(key, from, rows, m) {
		if same, folded := t.hasKey(&m.hasher.comparer, rows[i], key, from+int(i)); !same || folded {
			rows[i] = NotFound
		}
	}
}

// doubts returns the places in a block of rows whose key may not be, to the byte, the one given for it.
func (t *table) doubts(key []*formats.Column, from int, rows []int32, m *Matches) []uint32 {
	doubts := m.doubts[:len(rows)]
	clear(doubts)
	for p, theirs := range key {
		switch ours := t.key[p]; {
		case ours.Len == 0:
		case !theirs.Type.InBytes():
			formats.Prefetch(ours.Ints, rows, 1)
			doubtInts(doubts, rows, ours.Ints, valuesOf(theirs, func(c *formats.Column) []int64 { return c.Ints }, from, m.times[:len(rows)]))
		default:
			given := valuesOf(theirs, func(c *formats.Column) []formats.Span { return c.Spans }, from, m.given[:len(rows)])
			t.doubtTexts(doubts, rows, ours, cmp.Or(theirs.Dict, theirs).Data, given, m.places[:])
		}
	}
	return formats.AppendTrue(m.words[:0], doubts)
}

// valuesOf returns as many slots of a column as scratch has, from a row on.
func valuesOf[T any](c *formats.Column, slotsOf func(*formats.Column) []T, from int, scratch []T) []T {
	if c.Dict == nil {
		return slotsOf(c)[from:][:len(scratch)]
	}
	entries := slotsOf(c.Dict)
	for i, code := range c.Codes[from:][:len(scratch)] {
		scratch[i] = entries[code]
	}
	return scratch
}

//go:noinline
func doubtInts(doubts []bool, rows []int32, ours, given []int64) {
	doubts, given = doubts[:len(rows)], given[:len(rows)]
	for i, row := range rows {
		if ours[row&^(row>>31)] != given[i] && row >= 0 {
			doubts[i] = true
		}
	}
}
