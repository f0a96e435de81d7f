package lookup

import (
	"slices"

	"github.com/factkey/factkey/formats"
)

// A match is the row of a member in the extract, or one of these.
const (
	NotFound  int32 = -1 - iota
	Blank           // a part of the key is NULL or empty
	NoVersion       // the key is known, but not at that time
	Ended           // every version of the key ended before the batch time
	Invalid         // the key's type cannot hold the value, or its columns were refused
)

// Matches receives the outcome of a probe, and keeps the scratch memory for the next.
type Matches struct {
	Rows []int32
	// Folded lists the rows whose key differs from the one found in case or padding.
	Folded []int32

	hasher  blockHasher
	words   [blockRows]uint32
	entries *Matches // of a dictionary
	marks   []bool
	flat    formats.Column
	given   [blockRows]formats.Span
	doubts  [blockRows]bool
	places  [blockRows]uint32
	guesses [blockRows]uint32
	times   [blockRows]int64
}

// probe finds the leader of each key. The parts have the types of the table's.
func (t *table) probe(key []*formats.Column, m *Matches) {
	part := key[0]
	m.Rows, m.Folded = formats.Resize(m.Rows, part.Len), m.Folded[:0]
	switch {
	case fewCombinations(key):
		t.probeDictionaries(key, m)
	case t.Dense:
		t.probeDense(part.Flat(&m.flat).Ints[:part.Len], m.Rows)
	default:
		m.hasher.start(t.rules, key)
		for from := 0; from < part.Len; from += blockRows {
			t.probeBlock(key, from, m.hasher.block(from, min(from+blockRows, part.Len)), m)
		}
		return
	}
	for _, part := range key {
		for row := range formats.Trues(part.Nulls) {
			m.Rows[row] = Blank
		}
	}
	m.Folded = slices.DeleteFunc(m.Folded, func(row int32) bool { return m.Rows[row] == Blank })
}

// fewCombinations reports whether every part has a dictionary, and their entries combine in no more ways than there are rows.
func fewCombinations(key []*formats.Column) bool {
	combinations := 1
	for _, part := range key {
		if part.Dict == nil {
			return false
		}
		combinations *= part.Dict.Len
		if combinations > part.Len {
			return false
		}
	}
	return true
}

// probeDictionaries probes each combination of dictionary entries once.
func (t *table) probeDictionaries(key []*formats.Column, m *Matches) {
	if m.entries == nil {
		m.entries = &Matches{}
	}
	combinations, codes := []*formats.Column{key[0].Dict}, key[0].Codes
	if len(key) > 1 {
		combinations, codes = m.combine(key)
	}
	t.probe(combinations, m.entries)
	entries, rows := m.entries.Rows, m.Rows[:len(codes)]
	if len(m.entries.Folded) > 0 {
		m.marks = formats.Resize(m.marks, len(entries))
		clear(m.marks)
		for _, code := range m.entries.Folded {
			m.marks[code] = true
		}
		for row, code := range codes {
			if m.marks[code] {
				m.Folded = append(m.Folded, int32(row))
			}
		}
	}
	for row, code := range codes {
		rows[row] = entries[code]
	}
}

// combine returns every combination of the parts' entries, and each row's. The latter are in m.Rows.
func (m *Matches) combine(key []*formats.Column) (combinations []*formats.Column, codes []int32) {
	total := 1
	for _, part := range key {
		total *= part.Dict.Len
	}
	codes, stride := m.Rows, total
	clear(codes)
	entries := make([]int32, total)
	for _, part := range key {
		size := part.Dict.Len
		stride /= size
		for i := range entries {
			entries[i] = int32(i / stride % size)
		}
		combinations = append(combinations, &formats.Column{})
		combinations[len(combinations)-1].Gather(part.Dict, entries)
		for row, code := range part.Codes[:len(codes)] {
			codes[row] += code * int32(stride)
		}
	}
	return combinations, codes
}

func (t *table) probeDense(values []int64, rows []int32) {
	words, lowest := t.Words, t.Lowest
	rows = rows[:len(values)]
	for row, value := range values {
		if offset := uint64(value - lowest); offset < uint64(len(words)) {
			rows[row] = int32(words[offset]) - 1 // an empty word gives NotFound
		} else {
			rows[row] = NotFound
		}
	}
}

// probeBlock goes over a block once for each step of a probe, so that within a step no load waits
// for another and their cache misses overlap.
func (t *table) probeBlock(key []*formats.Column, from int, hashes []uint64, m *Matches) {
	rows := m.Rows[from : from+len(hashes)]
	t.findCandidates(rows, hashes, m.words[:])
	for _, i := range t.doubts(key, from, rows, m) {
		// Most differ only in case or padding, which shows without another look at the table.
		same, folded := t.hasKey(&m.hasher.comparer, rows[i], key, from+int(i))
		if !same {
			_, rows[i], folded = t.find(&m.hasher.comparer, key, from+int(i), hashes[i])
		}
		if folded {
			m.Folded = append(m.Folded, int32(from)+int32(i))
		}
	}
}
