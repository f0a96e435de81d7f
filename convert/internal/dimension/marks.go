package dimension

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/factkey/factkey/formats"
)

// bitmap has a bit for each row of an extract. Goroutines can use it at once.
type bitmap []uint64

const wordRows = 64

func newBitmap(rows int) bitmap { return make(bitmap, (rows+wordRows-1)/wordRows) }

func bitOf(row int32) uint64 { return 1 << (row & (wordRows - 1)) }

func (b bitmap) has(row int32) bool { return atomic.LoadUint64(&b[row>>6])&bitOf(row) != 0 }

// set looks first, since a write takes the word away from every other core.
func (b bitmap) set(row int32) {
	if !b.has(row) {
		atomic.OrUint64(&b[row>>6], bitOf(row))
	}
}

// unset reports whether the bit was set.
func (b bitmap) unset(row int32) bool {
	return atomic.AndUint64(&b[row>>6], ^bitOf(row))&bitOf(row) != 0
}

// setAll sets the bits of some rows in any order, and passes over negative ones.
func (b bitmap) setAll(rows []int32) {
	if wordRows*len(b) < 16*len(rows) {
		b.setByFlags(rows)
	} else {
		b.setEach(rows)
	}
}

// emptyFlags holds scratch memory that is all zeros.
var emptyFlags formats.Pool[[]byte]

// setByFlags first sets a byte for each row, which takes one store. The cores then do not fight over a word for each new bit.
func (b bitmap) setByFlags(rows []int32) {
	scratch := emptyFlags.Get()
	defer emptyFlags.Put(scratch)
	size := wordRows*len(b) + 1
	if len(*scratch) < size {
		*scratch = make([]byte, size)
	}
	flags := (*scratch)[:size]
	for _, row := range rows {
		flags[(row|row>>31)+1] = 1 // the first stands for all negative rows
	}
	for word := range b {
		// A full word has no news.
		if known := atomic.LoadUint64(&b[word]); known != math.MaxUint64 {
			if marks := wordOf((*[wordRows]byte)(flags[1+wordRows*word:])); marks&^known != 0 {
				atomic.OrUint64(&b[word], marks)
			}
		}
	}
	clear(flags)
}

func wordOf(flags *[wordRows]byte) (marks uint64) {
	const collect = 0x0102040810204080 // moves the lowest bit of each byte to the highest byte
	for at := 0; at < wordRows; at += 8 {
		marks = marks>>8 | binary.LittleEndian.Uint64(flags[at:at+8])*collect&(0xff<<56)
	}
	return marks
}

// setEach finds the new bits without a branch, since they cannot be predicted, and so that the loads overlap.
func (b bitmap) setEach(rows []int32) {
	for block := range slices.Chunk(rows, 64) {
		var known uint64 // a bit for each row of the block, the first highest
		for _, row := range block {
			sign := row >> 31
			word := atomic.LoadUint64(&b[(row&^sign)>>6])
			known = known*2 + (word>>(row&(wordRows-1))|uint64(sign))&1
		}
		for fresh := ^known << (64 - len(block)); fresh != 0; fresh &= fresh - 1 {
			b.set(block[63-bits.TrailingZeros64(fresh)])
		}
	}
}

// placesOf lists the places of the rows that are negative or have their bit set, in the memory of places.
func (b bitmap) placesOf(rows, places []int32) []int32 {
	places = formats.Resize(places, len(rows)+1)
	if len(b) == 0 {
		return formats.Sequence(places, len(rows))
	}
	n := 0
	for at, row := range rows {
		sign := row >> 31
		places[n] = int32(at)
		n += int(atomic.LoadUint64(&b[(row&^sign)>>6])>>(row&(wordRows-1))|uint64(sign)) & 1
	}
	return places[:n]
}

// claim sets the bits of some rows, and gives those that were not set before to taker as well.
// It is quickest if the rows are in order. It returns the places of the negative ones.
func (b bitmap) claim(taker bitmap, rows, negative []int32) []int32 {
	for at := 0; at < len(rows); {
		if rows[at] < 0 {
			negative = append(negative, int32(at))
			at++
			continue
		}
		word, marks := rows[at]>>6, uint64(0)
		for ; at < len(rows) && rows[at]>>6 == word; at++ {
			marks |= bitOf(rows[at])
		}
		atomic.OrUint64(&taker[word], marks&^atomic.OrUint64(&b[word], marks))
	}
	return negative
}

// add sets the bits that another bitmap has. Nothing else may use either meanwhile.
func (b bitmap) add(other bitmap) {
	for word, marks := range other {
		b[word] |= marks
	}
}

func (b bitmap) count() (n int64) {
	for _, word := range b {
		n += int64(bits.OnesCount64(word))
	}
	return n
}

// rows lists the set bits.
func (b bitmap) rows() []int32 {
	rows := formats.Allocate[int32](int(b.count()))[:0]
	for word, marks := range b {
		for ; marks != 0; marks &= marks - 1 {
			rows = append(rows, int32(wordRows*word+bits.TrailingZeros64(marks)))
		}
	}
	return rows
}

// period is the first and last time for which facts have a key. Both are held so that zero means
// none, and a greater number a wider period. Goroutines can widen it at once.
type period struct{ earliness, lateness uint64 }

const signBit = 1 << 63

// lacks returns 1 if the period does not cover a time, and otherwise 0.
func (p *period) lacks(t int64) int {
	lateness := uint64(t) ^ signBit
	return formats.Bit(lateness > atomic.LoadUint64(&p.lateness)) | formats.Bit(^lateness > atomic.LoadUint64(&p.earliness))
}

// widen reports whether the period had to grow.
func (p *period) widen(first, last int64) bool {
	isEarlier := raise(&p.earliness, ^(uint64(first) ^ signBit))
	return raise(&p.lateness, uint64(last)^signBit) || isEarlier
}

func raise(bound *uint64, to uint64) (isRaised bool) {
	for old := atomic.LoadUint64(bound); old < to; old = atomic.LoadUint64(bound) {
		if atomic.CompareAndSwapUint64(bound, old, to) {
			return true
		}
	}
	return false
}

func (p *period) bounds() (first, last int64) {
	return int64(^p.earliness ^ signBit), int64(p.lateness ^ signBit)
}
