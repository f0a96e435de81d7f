package parquet

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/factkey/factkey/formats"
)

// packable is a type that levels, dictionary codes or booleans are held in.
type packable interface{ int16 | int32 | int64 }

// hybrid decodes the format's mix of repeated and bit-packed runs.
type hybrid[T packable] struct {
	data   []byte // what follows the current run
	width  uint   // bits per value, at most 32
	left   int    // values left in the current run
	value  T      // of a repeated run
	packed []byte // a bit-packed run and what follows it; nil in a repeated run
	index  int    // of the next value in packed
}

func widthOf(largest int) uint { return uint(bits.Len(uint(largest))) }

func newLevels(data []byte, maxLevel int16) hybrid[int16] {
	return hybrid[int16]{data: data, width: widthOf(int(maxLevel))}
}

// advance makes sure that the current run has values left.
func (h *hybrid[T]) advance() error {
	for h.left == 0 {
		head, n := binary.Uvarint(h.data)
		if n <= 0 || head > math.MaxUint32 {
			return errShortPage()
		}
		data, count := h.data[n:], int(head>>1)
		if head&1 == 1 {
			size := count * int(h.width)
			h.left = count * 8
			if size > len(data) { // Some writers do not pad the last run.
				size, h.left = len(data), len(data)*8/int(h.width)
			}
			h.packed, h.index, h.data = data, 0, data[size:]
			continue
		}
		size := int(h.width+7) / 8
		if size > len(data) {
			return errShortPage()
		}
		h.value, h.left, h.packed, h.data = T(loadPartial(data[:size])), count, nil, data[size:]
	}
	return nil
}

// readRun takes values from the current run, which has so many left.
func (h *hybrid[T]) readRun(dst []T) {
	if h.packed != nil {
		unpack(dst, h.packed, h.index, h.width)
	} else {
		fill(dst, h.value)
	}
	h.left, h.index = h.left-len(dst), h.index+len(dst)
}

// isBelow reports whether the next n values of the current run are less than limit.
func (h *hybrid[T]) isBelow(n, limit int) bool {
	if h.packed == nil {
		return uint(h.value) < uint(limit)
	}
	return packedBelow(h.packed, h.index, n, h.width, limit)
}

// skip passes over n values and returns how many of them equal target.
func (h *hybrid[T]) skip(n int, target T) (matches int, err error) {
	for n > 0 {
		if err := h.advance(); err != nil {
			return 0, err
		}
		step := min(n, h.left)
		if h.packed != nil && h.width == 1 && target == 1 {
			matches += countOnes(h.packed, h.index, step)
		} else if h.packed != nil {
			var block [256]T
			step = min(step, len(block))
			unpack(block[:step], h.packed, h.index, h.width)
			matches += count(block[:step], target)
		} else if h.value == target {
			matches += step
		}
		n, h.left, h.index = n-step, h.left-step, h.index+step
	}
	return matches, nil
}

func count[T packable](values []T, target T) (n int) {
	for _, value := range values {
		n += formats.Bit(value == target)
	}
	return n
}

func fill[T packable](dst []T, value T) {
	const seed = 32
	for i := range dst[:min(len(dst), seed)] {
		dst[i] = value
	}
	for done := seed; done < len(dst); done *= 2 {
		copy(dst[done:], dst[:done])
	}
}

// loadPartial reads up to 8 bytes as a little-endian number.
func loadPartial(data []byte) uint64 {
	if len(data) >= 8 {
		return binary.LittleEndian.Uint64(data)
	}
	var word uint64
	for i, b := range data {
		word |= uint64(b) << (8 * i)
	}
	return word
}

// appendHybrid encodes values that fit in width bits, which is at least 1.
func appendHybrid[T packable](dst []byte, values []T, width uint) []byte {
	// A shorter run saves less than the headers that it costs.
	shortest := max(8, 48/int(width))
	done := 0
	for i := 0; i+shortest <= len(values); {
		group := values[i : i+8]
		value, end := group[0], i+1
		if (group[2]^value)|(group[3]^value)|(group[5]^value)|(group[7]^value) == 0 {
			for end < len(values) && values[end] == value {
				end++
			}
		}
		if end-i < shortest {
			i += 8 // A packed run holds whole groups of eight.
			continue
		}
		dst = appendRepeated(appendPacked(dst, values[done:i], width), uint32(value), end-i, width)
		i, done = end, end
	}
	return appendPacked(dst, values[done:], width)
}

func appendRepeated(dst []byte, value uint32, n int, width uint) []byte {
	dst = binary.AppendUvarint(dst, uint64(n)<<1)
	return binary.LittleEndian.AppendUint32(dst, value)[:len(dst)+int(width+7)/8]
}

func appendPacked[T packable](dst []byte, values []T, width uint) []byte {
	if len(values) == 0 {
		return dst
	}
	return pack(binary.AppendUvarint(dst, uint64(len(values)+7)/8<<1|1), values, width)
}
