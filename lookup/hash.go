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
	return mix(before^part, seed2) | 1
}

func hashInt(value int64) uint64 { return mix(uint64(value)^seed0, seed1) | 1 }

func hashWords(first, last, mask uint64, length int) uint64 {
	return mix((first|mask)^seed0, (last|mask)^seed1^uint64(length)<<57) | 1
}

// hashBytes also reports whether the text is all ASCII.
func hashBytes(text []byte, mask uint64) (hash uint64, ascii bool) {
	n := len(text)
	var first, last uint64
	switch {
	case n == 0:
		return blankHash, true
	case n < 4:
		first = uint64(text[0]) | uint64(text[n/2])<<8 | uint64(text[n-1])<<16
	case n < 8:
		first, last = uint64(binary.LittleEndian.Uint32(text)), uint64(binary.LittleEndian.Uint32(text[n-4:]))
	case n <= 16:
		first, last = binary.LittleEndian.Uint64(text), binary.LittleEndian.Uint64(text[n-8:])
	default:
		first, last = binary.LittleEndian.Uint64(text[n-16:]), binary.LittleEndian.Uint64(text[n-8:])
	}
	hash, seen := hashWords(first, last, mask, n), first|last
	for ; len(text) > 16; text = text[16:] {
		first, last = binary.LittleEndian.Uint64(text), binary.LittleEndian.Uint64(text[8:])
		hash, seen = mix((first|mask)^seed0, (last|mask)^hash)|1, seen|first|last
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
	mask, data := rules.caseMask(), part.Data
	for i, span := range part.Spans[from : from+len(hashes)] {
		text := data[span.Start:span.End]
		// Most keys are short, ASCII and unpadded: this is hashText for those, without the calls.
		if n := len(text); n >= 8 && n <= 16 {
			first, last := binary.LittleEndian.Uint64(text), binary.LittleEndian.Uint64(text[n-8:])
			if (first|last)&highBits == 0 && byte(first) > ' ' && byte(last>>56) > ' ' {
				hashes[i] = hashWords(first, last, mask, n)
				continue
			}
		}
		hashes[i] = c.hashText(rules, text)
	}
}

// hashKey returns the hash of one key.
func (c *comparer) hashKey(key []*formats.Column, row int) uint64 {
	hash := uint64(seed2)
	for _, part := range key {
		switch {
		case part.IsNull(row):
			return blankHash
		case part.Type.InBytes():
			hash = combine(hash, c.hashText(c.rules.of(part.Type), part.Bytes(row)))
		default:
			hash = combine(hash, hashInt(part.Int(row)))
		}
	}
	return hash
}

// blockRows is how many keys are in flight at once: enough to keep memory busy, few enough for the first cache.
const blockRows = 512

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
	hashes, parts := h.hashes[:to-from], h.part[:to-from]
	for i := range hashes {
		hashes[i] = seed2
	}
	for p, part := range h.key {
		if part.Dict != nil {
			entries := h.entries[p]
			for i, code := range part.Codes[from:to] {
				parts[i] = entries[code]
			}
		} else {
			h.hashValues(parts, part, from)
		}
		if len(part.Nulls) > 0 {
			for i, null := range part.Nulls[from:to] {
				if null {
					parts[i] = blankHash
				}
			}
		}
		for i, hash := range parts {
			hashes[i] = combine(hashes[i], hash)
		}
	}
	return hashes
}
