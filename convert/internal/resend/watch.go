package resend

import (
	"encoding/binary"
	"maps"
	"math"
	"slices"
)

const (
	sampleSize = 32
	// A file with fewer different records than this may equal another in most of them by chance.
	leastRecords = 10
	// mostRepeated keeps a thousand equal files from naming each other.
	mostRepeated = 8
	// filterBits is the size of the filter for each hash in the index.
	filterBits = 64
)

// Sample is the smallest hashes of some records, in order, eight bytes each.
type Sample []byte

func sampleOf(sorted []uint64) (s Sample) {
	for _, hash := range sorted[:min(len(sorted), sampleSize)] {
		s = binary.BigEndian.AppendUint64(s, hash)
	}
	return s
}

func (s Sample) hashes() (hashes []uint64) {
	for ; len(s) >= 8; s = s[8:] {
		hashes = append(hashes, binary.BigEndian.Uint64(s))
	}
	return hashes
}

// Union returns the sample of the records of both.
func (s Sample) Union(other Sample) Sample {
	both := append(s.hashes(), other.hashes()...)
	slices.Sort(both)
	return sampleOf(slices.Compact(both))
}

// Index holds the samples of earlier files. The zero value is empty. It is not safe for concurrent use.
type Index struct {
	files []indexed
	// holders lists, for each hash, the files whose samples have it.
	holders map[uint64][]int32
	// Large files have only small hashes in their samples, so largest rules out nearly every record.
	// Where small files raise it, filter does: it has a bit for the low bits of each hash.
	largest uint64
	filter  []uint64
}

type indexed struct {
	id   string
	size int // of its sample
}

// Add indexes the sample of a file under an ID.
func (x *Index) Add(id string, sample Sample) {
	hashes := sample.hashes()
	if len(hashes) < leastRecords {
		return
	}
	if x.holders == nil {
		x.holders = map[uint64][]int32{}
	}
	for _, hash := range hashes {
		x.holders[hash] = append(x.holders[hash], int32(len(x.files)))
	}
	x.files = append(x.files, indexed{id, len(hashes)})
	x.largest = max(x.largest, slices.Max(hashes))
	if len(x.holders)*filterBits > len(x.filter)*64 {
		x.filter = make([]uint64, max(256, 4*len(x.filter)))
		hashes = slices.Collect(maps.Keys(x.holders))
	}
	for _, hash := range hashes {
		word, bit := x.bitOf(hash)
		*word |= bit
	}
}

func (x *Index) bitOf(hash uint64) (word *uint64, bit uint64) {
	return &x.filter[hash>>6&uint64(len(x.filter)-1)], 1 << (hash & 63)
}

// Watch follows the records of one file: it takes their sample, and notes those that an index has.
type Watch struct {
	index    *Index
	smallest []uint64
	// bound is the largest hash that could still join the sample.
	bound uint64
	found map[uint64]bool
}

// Watch starts on a file. The index must not change until it is done.
func (x *Index) Watch() *Watch {
	return &Watch{index: x, bound: math.MaxUint64, found: map[uint64]bool{}}
}

// Add takes the hashes of more records.
func (w *Watch) Add(hashes []uint64) {
	x := w.index
	for _, hash := range hashes {
		if hash <= w.bound {
			w.sample(hash)
		}
		if hash > x.largest || len(x.filter) == 0 {
			continue
		}
		if word, bit := x.bitOf(hash); *word&bit != 0 && x.holders[hash] != nil {
			w.found[hash] = true
		}
	}
}

func (w *Watch) sample(hash uint64) {
	at, isThere := slices.BinarySearch(w.smallest, hash)
	if isThere {
		return
	}
	w.smallest = slices.Insert(w.smallest, at, hash)
	if len(w.smallest) >= sampleSize {
		w.smallest = w.smallest[:sampleSize]
		w.bound = w.smallest[sampleSize-1]
	}
}

// Sample returns the sample of the records so far.
func (w *Watch) Sample() Sample { return sampleOf(w.smallest) }

// Witnesses returns the few hashes so far that bear on the outcome. Another watch can be given them in place of all.
func (w *Watch) Witnesses() []uint64 {
	return slices.Concat(w.smallest, slices.Sorted(maps.Keys(w.found)))
}

// Repeated returns the IDs of the first few files most of whose records this one holds.
func (w *Watch) Repeated() (ids []string) {
	if len(w.smallest) < leastRecords {
		return nil
	}
	shared := map[int32]int{}
	for hash := range w.found {
		for _, file := range w.index.holders[hash] {
			shared[file]++
		}
	}
	for _, at := range slices.Sorted(maps.Keys(shared)) {
		if file := w.index.files[at]; 2*shared[at] > file.size && len(ids) < mostRepeated {
			ids = append(ids, file.id)
		}
	}
	return ids
}
