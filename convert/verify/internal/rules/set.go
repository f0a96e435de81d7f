package rules

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/factkey/factkey/formats"
)

// Set numbers distinct keys from 0, in a fraction of the memory of a map and with nothing for the collector
// to trace. The zero value is empty. Goroutines can search it together.
type Set struct {
	entries []entry  // by number
	long    []byte   // the keys that do not fit an entry
	slots   []uint64 // a hash table of 32 bits of the hash, then the number plus one; at most 3/4 full
}

// entry is a short key, padded with zeros, with its length in the last byte. For a long key it is two words: where
// that starts and ends in Set.long, with longMark on the second.
type entry [16]byte

const (
	shortKey    = 15 // the most bytes that an entry holds
	lengthShift = 56
	longMark    = 0xff << lengthShift
)

func (e *entry) words() words {
	return words{binary.LittleEndian.Uint64(e[:]), binary.LittleEndian.Uint64(e[8:])}
}

// words are the halves of an entry.
type words struct{ first, second uint64 }

func (w words) hash() uint32 {
	high, low := bits.Mul64(w.first^0xa0761d6478bd642f, w.second^0xe7037ed1a0b428db)
	return uint32((high ^ low) * 0x9e3779b97f4a7c15 >> 32)
}

// describe returns the hash of a key, and its words if it is short. Those of a long one are no entry's.
func describe(key []byte) (words, uint32) {
	if len(key) > shortKey {
		return words{second: longMark}, uint32(xxh3.Hash(key))
	}
	first, second := formats.PaddedWords(key)
	w := words{first, second | uint64(len(key))<<lengthShift}
	return w, w.hash()
}

// Len returns the number of keys.
func (s *Set) Len() int { return len(s.entries) }

// Key returns the key that has a number.
func (s *Set) Key(number int32) []byte {
	e := &s.entries[number]
	if length := e[shortKey]; length <= shortKey {
		return e[:length:length]
	}
	w := e.words()
	return s.long[w.first : w.second&^longMark]
}

// Grow makes room for n more keys.
func (s *Set) Grow(n int) {
	s.entries = slices.Grow(s.entries, n)
	needed := (s.Len()+n)*4/3 + 1
	if needed < len(s.slots) {
		return
	}
	old := s.slots
	s.slots = formats.Allocate[uint64](1 << bits.Len(uint(needed)))
	for _, slot := range old {
		if slot != 0 {
			at := slot >> 32
			for s.slots[at&s.mask()] != 0 {
				at++
			}
			s.slots[at&s.mask()] = slot
		}
	}
}

func (s *Set) mask() uint64 { return uint64(len(s.slots) - 1) }

// slot returns where a key is, or belongs.
func (s *Set) slot(key []byte, w words, hash uint32) *uint64 {
	for at := uint64(hash); ; at++ {
		slot := &s.slots[at&s.mask()]
		if *slot == 0 {
			return slot
		}
		number := int32(*slot) - 1
		if uint32(*slot>>32) == hash && (s.entries[number].words() == w || bytes.Equal(s.Key(number), key)) {
			return slot
		}
	}
}

// Find returns the number of a key, or -1.
func (s *Set) Find(key []byte) int32 {
	if len(s.slots) == 0 {
		return -1
	}
	w, hash := describe(key)
	return int32(*s.slot(key, w, hash)) - 1
}

// Add returns the number of a key, which is the next if it is new.
func (s *Set) Add(key []byte) int32 {
	s.Grow(1)
	w, hash := describe(key)
	return s.add(key, w, hash)
}

func (s *Set) add(key []byte, w words, hash uint32) int32 {
	slot := s.slot(key, w, hash)
	if *slot != 0 {
		return int32(*slot) - 1
	}
	if len(key) > shortKey {
		w = words{uint64(len(s.long)), uint64(len(s.long)+len(key)) | longMark}
		s.long = append(s.long, key...)
	}
	s.entries = append(s.entries, entry{})
	added := &s.entries[s.Len()-1]
	binary.LittleEndian.PutUint64(added[:], w.first)
	binary.LittleEndian.PutUint64(added[8:], w.second)
	*slot = uint64(hash)<<32 | uint64(s.Len())
	return int32(*slot) - 1
}

// AddAll adds each key of a column, and appends its number.
func (s *Set) AddAll(numbers []int32, keys *formats.Column) []int32 {
	s.Grow(keys.Len)
	if s.long == nil && keys.Len > 0 {
		longBytes := 0
		for _, span := range keys.Spans {
			longBytes += int(span.Len()) * formats.Bit(span.Len() > shortKey)
		}
		s.long = make([]byte, 0, cap(s.entries)*(longBytes/keys.Len+1))
	}
	var p probes
	for spans := range slices.Chunk(keys.Spans, probeRun) {
		p.start(s, keys.Data, spans)
		for i, span := range spans {
			numbers = append(numbers, s.add(keys.Data[span.Start:span.End], p.words[i], p.hashes[i]))
		}
	}
	return numbers
}

// FindAll returns, in the memory of numbers, the number of each key of a column, or -1.
func (s *Set) FindAll(numbers []int32, keys *formats.Column) []int32 {
	numbers = formats.Resize(numbers, keys.Len)
	if s.Len() == 0 {
		for row := range numbers {
			numbers[row] = -1
		}
		return numbers
	}
	var p probes
	var starts [probeRun]uint32
	for first := 0; first < keys.Len; first += probeRun {
		spans := keys.Spans[first:min(first+probeRun, keys.Len)]
		found := numbers[first:][:len(spans)]
		p.start(s, keys.Data, spans)
		p.skipOtherHashes(s.slots, len(spans))
		unsure := p.confirmShort(s.entries, found)
		for j, i := range unsure {
			starts[j] = uint32(s.entries[found[i]].words().first)
		}
		formats.Prefetch(s.long, starts[:len(unsure)], len(s.long)/s.Len()+1)
		for _, i := range unsure {
			key := keys.Data[spans[i].Start:spans[i].End]
			if !bytes.Equal(s.Key(found[i]), key) {
				found[i] = int32(*s.slot(key, p.words[i], p.hashes[i])) - 1
			}
		}
	}
	return numbers
}
