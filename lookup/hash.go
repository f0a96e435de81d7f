package lookup

import (
	"encoding/binary"
	"math/bits"

	"github.com/factkey/factkey/formats"
)

// These hashes place keys in tables, cached ones too: see LayoutVersion.
const (
	seed0 = 0xa0761d6478bd642f
	seed1 = 0xe7037ed1a0b428db
	seed2 = 0x9e3779b97f4a7c15

	highBits = 0x8080808080808080
	// Hashing with the case bit of every byte set folds ASCII for free. The few other characters
	// that it confuses are told apart when keys are compared.
	caseBits = 0x2020202020202020

	// blankHash is the hash of a blank key, and of no other.
	blankHash = 0
)

func mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return high ^ low
}

// combine adds the hash of one part to that of the parts before it. A blank on either side wins.
func combine(before, part uint64) uint64 {
	if before == blankHash || part == blankHash {
		return blankHash
	}
	return mix(bits.RotateLeft64(before, 29)^part, seed2) | 1
}

func hashInt(value int64) uint64 { return mix(uint64(value)^seed0, seed1) | 1 }

func hashWords(first, second, mask uint64, length int) uint64 {
	return mix((first|mask)^seed0, (second|mask)^seed1^uint64(length)<<57) | 1
}

// hashBytes also reports whether the text is all ASCII.
func hashBytes(text []byte, mask uint64) (hash uint64, ascii bool) {
	n := len(text)
	var first, second uint64
	switch {
	case n == 0:
		return blankHash, true
	case n > formats.ShortText:
		first, second = binary.LittleEndian.Uint64(text[n-16:]), binary.LittleEndian.Uint64(text[n-8:])
	case cap(text) >= formats.ShortText:
		first, second = formats.Words(text[:formats.ShortText], 0, uint32(n))
	default:
		first, second = formats.PaddedWords(text)
	}
	hash, seen := hashWords(first, second, mask, n), first|second
	for ; len(text) > formats.ShortText; text = text[formats.ShortText:] {
		first, second = binary.LittleEndian.Uint64(text), binary.LittleEndian.Uint64(text[8:])
		hash, seen = mix((first|mask)^seed0, (second|mask)^hash)|1, seen|first|second
	}
	return hash, seen&highBits == 0
}

func (r Rules) caseMask() uint64 {
	if r.ExactCase {
		return 0
	}
	return caseBits
}

func (c *comparer) hashText(rules Rules, text []byte) uint64 {
	hash, ascii := hashBytes(rules.Trim(text), rules.caseMask())
	if !ascii && !rules.ExactCase {
		c.left = rules.AppendFolded(c.left[:0], text)
		hash, _ = hashBytes(c.left, caseBits)
	}
	return hash
}

// hashValues hashes len(hashes) values of a column without a Dict, from a row on. It ignores NULLs.
func (c *comparer) hashValues(hashes []uint64, part *formats.Column, from int) {
	if !part.Type.InBytes() {
		for i, value := range part.Ints[from : from+len(hashes)] {
			hashes[i] = hashInt(value)
		}
		return
	}
	rules := c.rules.of(part.Type)
	spans := part.Spans[from : from+len(hashes)]
	for i := 0; i < len(spans); i++ {
		if spans[i].Len() <= formats.ShortText {
			i += hashCleanTexts(hashes[i:], part.Data, spans[i:], rules.caseMask())
		}
		if i < len(spans) {
			hashes[i] = c.hashText(rules, part.Data[spans[i].Start:spans[i].End])
		}
	}
}

// hashCleanTexts is hashText for the leading texts that are short, ASCII, unpadded and no formula. It returns their number.
//
//go:noinline
func hashCleanTexts(hashes []uint64, data []byte, spans []formats.Span, mask uint64) int {
	hashes = hashes[:len(spans)]
	if formats.UseAssembly {
		return hashCleanTextsAVX2(hashes, data, spans, mask, formats.Masks())
	}
	for i, span := range spans {
		length := span.Len()
		if length-1 >= formats.ShortText || !formats.HasWords(data, span.Start) {
			return i
		}
		first, second := formats.Words(data, span.Start, length)
		if (first|second)&highBits != 0 || byte(first) <= ' ' || data[span.End-1] <= '"' {
			return i
		}
		hashes[i] = hashWords(first, second, mask, int(length))
	}
	return len(spans)
}

// hashKey returns the hash of one key.
func (c *comparer) hashKey(key []*formats.Column, row int) uint64 {
	var hash uint64
	for i, part := range key {
		before := hash
		switch {
		case part.IsNull(row):
			return blankHash
		case part.Type.InBytes():
			hash = c.hashText(c.rules.of(part.Type), part.Bytes(row))
		default:
			hash = hashInt(part.Int(row))
		}
		if i > 0 {
			hash = combine(before, hash)
		}
	}
	return hash
}

// blockRows is how many keys are in flight at once: enough to keep memory busy, few enough for the first cache.
const blockRows = 256

// blockHasher hashes the keys of some columns a block at a time, and each dictionary entry once.
type blockHasher struct {
	comparer
	key     []*formats.Column
	entries [][]uint64 // by part, the hashes of its Dict
	hashes  [blockRows]uint64
	part    [blockRows]uint64
}

func (h *blockHasher) start(rules Rules, key []*formats.Column) {
	h.rules, h.key = rules, key
	for i, part := range key {
		if i == len(h.entries) {
			h.entries = append(h.entries, nil)
		}
		if part.Dict != nil {
			h.entries[i] = formats.Resize(h.entries[i], part.Dict.Len)
			h.hashValues(h.entries[i], part.Dict, 0)
		}
	}
}

// block returns the hashes of the rows from one to another, as hashKey gives them.
func (h *blockHasher) block(from, to int) []uint64 {
	hashes := h.hashes[:to-from]
	for p, part := range h.key {
		parts := hashes
		if p > 0 {
			parts = h.part[:to-from]
		}
		if part.Dict != nil {
			entries := h.entries[p]
			for i, code := range part.Codes[from:to] {
				parts[i] = entries[code]
			}
		} else {
			h.hashValues(parts, part, from)
		}
		if len(part.Nulls) > 0 {
			for i := range formats.Trues(part.Nulls[from:to]) {
				parts[i] = blankHash
			}
		}
		for i := 0; p > 0 && i < len(parts); i++ {
			hashes[i] = combine(hashes[i], parts[i])
		}
	}
	return hashes
}
