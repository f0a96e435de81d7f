package lookup

import "github.com/factkey/factkey/formats"

// stride is an array that a probe will read next, with an element of some size for each row.
type stride struct {
	memory []byte
	size   int
	reach  int // the last byte of an element that is loaded
}

// findCandidates gives for each hash the first row whose slot has the same bits of it, or NotFound or Blank.
func (t *table) findCandidates(rows []int32, hashes []uint64, homes []uint32) {
	if formats.UseAssembly {
		findCandidatesAVX2(rows[:len(hashes)], hashes, t.Words, t.rowMask(), t.firstPart())
		return
	}
	slots, rowMask := t.Words, t.rowMask()
	for i, hash := range hashes {
		homes[i] = uint32(t.home(hash))
	}
	formats.Prefetch(slots, homes[:len(hashes)], 1)
	for i, hash := range hashes {
		slot := int(homes[i])
		for slots[slot] != 0 && (slots[slot]^uint32(hash))&^rowMask != 0 {
			slot = t.after(slot)
		}
		rows[i] = int32(slots[slot]&rowMask) - 1 // an empty word gives NotFound
		if hash == blankHash {
			rows[i] = Blank
		}
	}
}

// firstPart returns where the comparing of a row's key starts.
func (t *table) firstPart() stride {
	switch part := t.key[0]; {
	case t.Width > 0:
		return stride{part.Data, t.Width, (t.Width - 1) | 15}
	case part.Type.InBytes():
		return stride{formats.AsBytes(part.Spans), 8, 0}
	default:
		return stride{formats.AsBytes(part.Ints), 8, 0}
	}
}

// doubtTexts marks each row whose text is not the given one, and perhaps a few more. It passes over negative rows.
func (t *table) doubtTexts(doubts []bool, rows []int32, ours *formats.Column, data []byte, given []formats.Span, starts []uint32) {
	if formats.UseAssembly {
		doubtTextsAVX2(doubts[:len(rows)], rows, ours.Data, ours.Spans, t.Width, data, given[:len(rows)])
		return
	}
	for i, row := range rows {
		starts[i] = ours.Spans[max(row, 0)].Start
	}
	formats.Prefetch(ours.Data, starts[:len(rows)], len(ours.Data)/ours.Len+1)
	for i, row := range rows {
		if row >= 0 && string(ours.Bytes(int(row))) != string(data[given[i].Start:given[i].End]) {
			doubts[i] = true
		}
	}
}
