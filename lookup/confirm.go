package lookup

import (
	"bytes"
	"encoding/binary"
	"unsafe"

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

// confirm is Confirm for one block of keys, whatever their NULLs, and returns the places that it changed.
func (t *table) confirm(key []*formats.Column, from int, rows []int32, m *Matches) (refuted []uint32) {
	refuted = m.words[:0]
	for p, part := range key {
		if part.Type.InBytes() {
			refuted = t.confirmBytes(t.key[p], part, from, rows, refuted, m)
		} else {
			refuted = confirmInts(t.key[p], part, from, rows, refuted)
		}
	}
	return refuted
}

func confirmInts(ours, theirs *formats.Column, from int, rows []int32, refuted []uint32) []uint32 {
	values := ours.Ints
	formats.Prefetch(values, rows, 1)
	for i, row := range rows {
		if row >= 0 && values[row] != theirs.Int(from+i) {
			rows[i], refuted = NotFound, append(refuted, uint32(i))
		}
	}
	return refuted
}

// confirmBytes leaves the places of the extract's values in m.spans.
func (t *table) confirmBytes(ours, theirs *formats.Column, from int, rows []int32, refuted []uint32, m *Matches) []uint32 {
	if ours.Len == 0 {
		return refuted
	}
	spans, starts := m.spans[:len(rows)], m.places[:len(rows)]
	if width := uint32(t.Width); width > 0 {
		for i, row := range rows {
			start := uint32(row&^(row>>31)) * width
			starts[i], spans[i] = start, formats.Span{Start: start, End: start + width}
		}
	} else {
		all := ours.Spans
		for i, row := range rows {
			span := all[row&^(row>>31)]
			starts[i], spans[i] = span.Start, span
		}
	}
	formats.Prefetch(ours.Data, starts, max(shortBytes, len(ours.Data)/ours.Len))
	given, givenData := m.given[:len(rows)], theirs.Data
	if theirs.Dict == nil {
		given = theirs.Spans[from : from+len(rows)]
	} else {
		givenData = theirs.Dict.Data
		all := theirs.Dict.Spans
		for i, code := range theirs.Codes[from : from+len(rows)] {
			given[i] = all[code]
		}
	}
	for i := 0; i < len(rows); i++ {
		if spans[i].End-spans[i].Start <= shortBytes {
			i += sameShortTexts(ours.Data, givenData, spans[i:], given[i:], rows[i:])
		}
		if i < len(rows) && rows[i] >= 0 && string(ours.Data[spans[i].Start:spans[i].End]) != string(givenData[given[i].Start:given[i].End]) {
			rows[i], refuted = NotFound, append(refuted, uint32(i))
		}
	}
	return refuted
}

// sameShortTexts counts the leading pairs of texts that are short and the same, or whose row is
// negative. It loads whole words, so it also stops near the end of either data.
func sameShortTexts(aData, bData []byte, a, b []formats.Span, rows []int32) int {
	aLast, bLast := len(aData)-shortBytes, len(bData)-shortBytes
	aText, bText := unsafe.Pointer(unsafe.SliceData(aData)), unsafe.Pointer(unsafe.SliceData(bData))
	a, b = a[:len(rows)], b[:len(rows)]
	for i, row := range rows {
		n := a[i].End - a[i].Start
		if n > shortBytes || int(a[i].Start) > aLast || int(b[i].Start) > bLast {
			return i
		}
		x, y := (*[shortBytes]byte)(unsafe.Add(aText, a[i].Start)), (*[shortBytes]byte)(unsafe.Add(bText, b[i].Start))
		differences := (binary.LittleEndian.Uint64(x[:]) ^ binary.LittleEndian.Uint64(y[:])) & wordMasks[n][0]
		differences |= (binary.LittleEndian.Uint64(x[8:]) ^ binary.LittleEndian.Uint64(y[8:])) & wordMasks[n][1]
		differences |= uint64(n ^ (b[i].End - b[i].Start))
		if differences&^uint64(int64(row)>>63) != 0 {
			return i
		}
	}
	return len(rows)
}
