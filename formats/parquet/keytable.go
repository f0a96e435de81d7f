package parquet

import (
	"bytes"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/factkey/factkey/formats"
)

const (
	golden       = 0x9E3779B97F4A7C15
	inlineBytes  = 15 // the longest value that a key holds itself
	keyBatch     = 256
	longestProbe = 512 // only values made to collide get this far, and they go without a dictionary
)

// key identifies a value: an integer, up to inlineBytes with their length, or the hash of a longer value.
type key struct{ low, high uint64 }

func mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a^0xA0761D6478BD642F, b^0xE7037ED1A0B428DB)
	return (high ^ low) * golden
}

// keyTable numbers distinct values in the order in which they first occur.
type keyTable struct {
	slots     []int32 // code plus one
	keys      []key   // by code
	firstRows []int32 // by code
}

// code sets the code of each value. It reports false if there are more than limit distinct ones.
func (t *keyTable) code(codes []int32, values *formats.Column, inBytes bool, expected, limit int) bool {
	t.keys, t.firstRows = t.keys[:0], t.firstRows[:0]
	t.resize(expected + min(values.Len, 2*keyBatch))
	var batch [keyBatch]key
	var scratch [keyBatch]int32
	for first := 0; first < values.Len; first += keyBatch {
		end := min(first+keyBatch, values.Len)
		keys, hashed := batch[:end-first], scratch[:0]
		if inBytes {
			hashed = byteKeys(keys, values.Data, values.Spans[first:end], hashed)
		} else {
			for i, value := range values.Ints[first:end] {
				keys[i].low = uint64(value)
			}
		}
		if 3*(len(t.keys)+len(keys)) > len(t.slots) {
			t.resize(len(t.slots) / 2)
		}
		t.keys, t.firstRows = slices.Grow(t.keys, len(keys)), slices.Grow(t.firstRows, len(keys))
		if !t.intern(codes[first:end], keys, first) || len(t.keys) > limit {
			return false
		}
		for _, i := range hashed {
			row := first + int(i)
			if !bytes.Equal(values.Bytes(row), values.Bytes(int(t.firstRows[codes[row]]))) {
				return false
			}
		}
	}
	return true
}

// home returns where the search for a key starts, among 2^(64-shift) slots.
func (k key) home(shift uint) uint64 {
	return (k.low ^ bits.RotateLeft64(k.high*golden, 32)) * golden >> (shift & 63)
}

func (t *keyTable) shift() uint { return uint(bits.LeadingZeros64(uint64(len(t.slots) - 1))) }

// resize makes room for n keys, and enters those that there are.
func (t *keyTable) resize(n int) {
	t.slots = formats.Resize(t.slots, 1<<bits.Len(uint(4*n-1)))
	clear(t.slots)
	mask, shift := uint64(len(t.slots)-1), t.shift()
	for code, k := range t.keys {
		slot := k.home(shift)
		for t.slots[slot] != 0 {
			slot = (slot + 1) & mask
		}
		t.slots[slot] = int32(code + 1)
	}
}

// intern sets the codes of some keys, for all of which there is room. It reports false if a search is too long.
func (t *keyTable) intern(codes []int32, keys []key, firstRow int) bool {
	if formats.UseAssembly {
		return internKeys(t, codes[:len(keys)], keys, firstRow)
	}
	for i, k := range keys {
		codes[i] = t.find(k, firstRow+i)
		if codes[i] < 0 {
			return false
		}
	}
	return true
}

// find returns the code of a key, which it adds if need be, or -1 if the search is too long.
func (t *keyTable) find(k key, row int) int32 {
	home, mask := k.home(t.shift()), uint64(len(t.slots)-1)
	for step := range uint64(longestProbe) {
		slot := &t.slots[(home+step)&mask]
		if *slot == 0 {
			t.keys, t.firstRows = append(t.keys, k), append(t.firstRows, int32(row))
			*slot = int32(len(t.keys))
		}
		if t.keys[*slot-1] == k {
			return *slot - 1
		}
	}
	return -1
}

// byteKeys sets the key of each value, and appends the places of those that are hashes.
func byteKeys(keys []key, data []byte, spans []formats.Span, hashed []int32) []int32 {
	for i := 0; i < len(spans); i++ {
		if spans[i].Len() <= inlineBytes {
			i += inlineKeys(keys[i:], data, spans[i:])
		}
		if i == len(spans) {
			break
		}
		if value := data[spans[i].Start:spans[i].End]; len(value) > inlineBytes {
			keys[i], hashed = key{xxh3.Hash(value), ^uint64(0)}, append(hashed, int32(i))
		} else {
			low, high := formats.PaddedWords(value)
			keys[i] = key{low, high | uint64(len(value))<<56}
		}
	}
	return hashed
}

// inlineKeys returns how many leading values it took.
//
//go:noinline
func inlineKeys(keys []key, data []byte, spans []formats.Span) int {
	keys = keys[:len(spans)]
	if formats.UseAssembly {
		return inlineKeysAVX2(keys, data, spans, formats.Masks())
	}
	for i, span := range spans {
		length := span.Len()
		if length > inlineBytes || !formats.HasWords(data, span.Start) {
			return i
		}
		low, high := formats.Words(data, span.Start, length)
		keys[i] = key{low, high | uint64(length)<<56}
	}
	return len(spans)
}
