// Package resend notices a file that holds most of the records of an earlier one, under any name.
//
// Each load keeps a sample of its records: the smallest of their hashes. That choice is as good
// as a random one, and the same record makes it in any file. So the share of a sample that turns
// up in a later file estimates the share of the records that do.
package resend

import (
	"encoding/binary"
	"fmt"
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/source"
)

const (
	scrambler = 0x9e3779b97f4a7c15
	dayMicros = 24 * 60 * 60 * 1_000_000
	// Exact numbers are compared at this scale, modulo 2^64.
	commonScale = 18
)

// Hasher hashes records by their values, so that quoting, line ends and the order of columns make no
// difference. Nor do a column of NULLs, a wider number type, or a date that became a timestamp.
// The hashes are stored, so they must never change.
type Hasher struct {
	folders uint64
	seeds   []uint64 // by column
}

// NewHasher returns the hasher for a file that is read as some fields. What is derived from its name is part of each record.
func NewHasher(name, derived string, fields []formats.Field) *Hasher {
	h := &Hasher{folders: xxh3.HashString(fmt.Sprint(source.PartitionsOf(name)) + derived)}
	for _, field := range fields {
		h.seeds = append(h.seeds, xxh3.HashString(formats.NameKey(field.Name)))
	}
	return h
}

// Hash returns the hash of each row of a decoded split, in the memory of hashes.
func (h *Hasher) Hash(hashes []uint64, split formats.Split, rows int) ([]uint64, error) {
	hashes = formats.Resize(hashes, rows)
	for row := range hashes {
		hashes[row] = h.folders
	}
	for i, seed := range h.seeds {
		column, err := split.Column(i)
		if err != nil {
			return nil, err
		}
		addColumn(hashes, column, seed)
	}
	// Numbers were only multiplied and added, so that they share this one scrambling.
	for row, sum := range hashes {
		hashes[row] = mix(sum)
	}
	for _, bad := range split.Bad() {
		hashes[bad.Row] = xxh3.HashStringSeed(bad.Raw, h.folders)
	}
	return hashes, nil
}

func addColumn(hashes []uint64, c *formats.Column, seed uint64) {
	switch {
	case c.Type.Kind == formats.Opaque:
	case c.Dict != nil:
		entries := make([]uint64, c.Dict.Len)
		addColumn(entries, c.Dict, seed)
		for row, code := range c.Codes[:len(hashes)] {
			if !c.IsNull(row) {
				hashes[row] += entries[code]
			}
		}
	case !c.Type.InBytes():
		addInts(hashes, c, seed)
	case c.Type.Kind == formats.Decimal:
		factor := factorOf(c.Type) * (seed | 1)
		for row := range hashes {
			if !c.IsNull(row) {
				hashes[row] += binary.BigEndian.Uint64(c.Bytes(row)[8:])*factor + seed
			}
		}
	default:
		addText(hashes, c, seed)
	}
}

func addInts(hashes []uint64, c *formats.Column, seed uint64) {
	factor := factorOf(c.Type) * (seed | 1)
	for row, value := range c.Ints[:len(hashes)] {
		hashes[row] += uint64(value)*factor + seed
	}
	for row := range formats.Trues(c.Nulls) {
		hashes[row] -= uint64(c.Ints[row])*factor + seed
	}
}

func addText(hashes []uint64, c *formats.Column, seed uint64) {
	spans := c.Spans[:len(hashes)]
	for row := 0; row < len(spans); row++ {
		if spans[row].Len() <= formats.ShortText {
			row += addShortTexts(hashes[row:], c.Data, spans[row:], seed)
		}
		if row == len(spans) {
			return
		}
		if text := c.Bytes(row); len(text) > formats.ShortText {
			hashes[row] += mix(xxh3.Hash(text) ^ seed)
		} else {
			first, second := formats.PaddedWords(text)
			hashes[row] += hashWords(first, second, seed) - hashWords(0, 0, seed)
		}
	}
}

// addShortTexts returns how many leading values it took. An empty one adds nothing.
//
//go:noinline
func addShortTexts(hashes []uint64, data []byte, spans []formats.Span, seed uint64) int {
	hashes = hashes[:len(spans)]
	empty := hashWords(0, 0, seed)
	for row, span := range spans {
		length := span.Len()
		if length > formats.ShortText || !formats.HasWords(data, span.Start) {
			return row
		}
		first, second := formats.Words(data, span.Start, length)
		hashes[row] += hashWords(first, second, seed) - empty
	}
	return len(spans)
}

func hashWords(first, second, seed uint64) uint64 {
	high, low := bits.Mul64(first^seed, second^scrambler)
	return high ^ low
}

// factorOf returns what brings a type's integers to the unit of the types that it widens to.
func factorOf(t formats.Type) uint64 {
	factor := uint64(1)
	switch {
	case t.Kind == formats.Date:
		factor = dayMicros
	case t.IsInteger() || t.Kind == formats.Decimal:
		for range commonScale - t.Scale {
			factor *= 10
		}
	}
	return factor
}

func mix(word uint64) uint64 {
	high, low := bits.Mul64(word, word>>32|word<<32^scrambler)
	return high ^ low + word
}
