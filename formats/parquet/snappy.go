package parquet

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/factkey/factkey/formats"
)

// In a page of distinct numbers or codes, all that Snappy can gain is the high bytes of a number or the
// first bytes of a code. The encoders here look for just that, with one probe for each value, and
// are used where a sample shows that they come close to the general encoder's size.
const (
	snappySampleBytes = 16 << 10 // or a sixteenth of a small page
	snappyLeastBytes  = 32 << 10 // of a page, for sampling to pay
	snappySlackShare  = 16       // of the general encoder's size, 1/16 more is accepted
	snappyMaxOffset   = 1<<16 - 1
	snappyMaxLiteral  = 60 // with a one-byte tag
	snappyTableBits   = 13
)

// valueEncoder appends Snappy elements for whole PLAIN values at the start of src, and returns what is
// left of src. Texts are looked up by their first keyBytes, numbers by all but their low keyBytes.
type valueEncoder func(t *matchTable, dst, src []byte, keyBytes int) (_, rest []byte)

// matchTable holds the latest position of each key.
type matchTable [1 << snappyTableBits]int32

// valueSnappy compresses the PLAIN pages of one chunk.
type valueSnappy struct {
	table    matchTable
	chosen   bool
	keyBytes int // 0 for the general encoder
}

// compress compresses a body whose PLAIN values, of 8 bytes or with lengths, begin at start.
func (s *valueSnappy) compress(scratch, body []byte, start int, withLengths bool) []byte {
	encode, longestKey := valueEncoder(encodeNumbers), 3
	if withLengths {
		encode, longestKey = encodeTexts, 7
	}
	if values := body[start:]; !s.chosen && len(values) >= snappyLeastBytes {
		sample := values[:min(snappySampleBytes, len(values)/16)]
		s.chosen, s.keyBytes = true, 0
		scratch = s2.EncodeSnappy(scratch[:cap(scratch)], sample)
		best := len(scratch) + len(scratch)/snappySlackShare
		for keyBytes := 1; keyBytes <= longestKey; keyBytes++ {
			scratch = s.run(encode, scratch[:0], sample, keyBytes)
			if len(scratch) < best {
				best, s.keyBytes = len(scratch), keyBytes
			} else if s.keyBytes > 0 && len(scratch) > best {
				break // longer keys only do worse
			}
		}
	}
	if !s.chosen || s.keyBytes == 0 {
		return s2.EncodeSnappy(scratch[:cap(scratch)], body)
	}
	dst := appendLiteral(binary.AppendUvarint(scratch[:0], uint64(len(body))), body[:start])
	return s.run(encode, dst, body[start:], s.keyBytes)
}

func (s *valueSnappy) run(encode valueEncoder, dst, src []byte, keyBytes int) []byte {
	clear(s.table[:])
	// A value grows by at most a quarter, and the encoders store a few words beyond it.
	return appendLiteral(encode(&s.table, slices.Grow(dst, len(src)+len(src)/4+64), src, keyBytes))
}

func appendLiteral(dst, literal []byte) []byte {
	if len(literal) == 0 {
		return dst
	}
	return append(binary.LittleEndian.AppendUint32(append(dst, 63<<2), uint32(len(literal)-1)), literal...)
}

// copyElement returns the bytes and size of a copy of 4 to 11 bytes.
func copyElement(offset, length int) (element uint32, size int) {
	near := uint32(offset>>8<<5 | (length-4)<<2 | 1 | offset&0xff<<8)
	far := uint32((length-1)<<2 | 2 | offset<<8)
	isFar := formats.Bit(offset >= 1<<11)
	return near ^ (near^far)&-uint32(isFar), 2 + isFar
}

// encodeNumbers spells the low keyBytes of a number, or as many as differ, and copies the rest.
func encodeNumbers(t *matchTable, dst, src []byte, keyBytes int) (_, rest []byte) {
	out, n, at, shift := dst[:cap(dst)], len(dst), 0, uint(8*keyBytes)&63
	if formats.UseAssembly {
		n, at = encodeAllNumbers(t, out, src, n, shift)
	}
	for ; at+8 <= len(src); at += 8 {
		value := binary.LittleEndian.Uint64(src[at : at+8])
		slot := &t[value>>shift*golden>>(64-snappyTableBits)]
		offset := at - int(*slot)
		*slot = int32(at)
		offset ^= (offset ^ 8) & -formats.Bit(offset > snappyMaxOffset)
		spelled := (bits.Len64(value^binary.LittleEndian.Uint64(src[at-offset:at-offset+8])|1) + 7) >> 3
		element := out[n : n+16]
		binary.LittleEndian.PutUint64(element[1:], value)
		if spelled > 4 || offset == 0 {
			element[0] = 7 << 2
			n += 9
			continue
		}
		element[0] = byte(spelled-1) << 2
		copied, size := copyElement(offset, 8-spelled)
		binary.LittleEndian.PutUint32(element[1+spelled&7:], copied)
		n += 1 + spelled + size
	}
	return out[:n], src[at:]
}

// encodeTexts copies a value's length and first bytes, and spells the rest.
func encodeTexts(t *matchTable, dst, src []byte, keyBytes int) (_, rest []byte) {
	out, n, at, mask := dst[:cap(dst)], len(dst), 0, prefixMasks[keyBytes]
	for at+32 <= len(src) {
		value := src[at : at+32]
		length, head := binary.LittleEndian.Uint32(value), binary.LittleEndian.Uint64(value[4:])
		size := 4 + int(length)
		if formats.UseAssembly && length <= 28 && at+64 <= len(src) {
			n, at = encodeShortTexts(t, out, src, n, at, mask)
			continue
		}
		if at+size > len(src) {
			break
		}
		if size > snappyMaxLiteral {
			n, at = len(appendLiteral(out[:n], src[at:at+size])), at+size
			continue
		}
		slot := &t[(head&mask^uint64(length)<<56)*golden>>(64-snappyTableBits)]
		offset := at - int(*slot)
		*slot = int32(at)
		other := src[at-offset : at-offset+12]
		matched := min(size, 4+bits.TrailingZeros64(head^binary.LittleEndian.Uint64(other[4:])|1<<56)>>3)
		copied, copySize := copyElement(offset, matched)
		usable := -(formats.Bit(uint(offset-1) < snappyMaxOffset) & formats.Bit(binary.LittleEndian.Uint32(other) == length))
		matched &= usable
		binary.LittleEndian.PutUint32(out[n:n+4], copied)
		n += copySize & usable
		spelled, element := size-matched, out[n:n+21]
		element[0] = byte(spelled-1) << 2
		if spelled <= 20 {
			from := value[matched : matched+20]
			*(*[16]byte)(element[1:]) = [16]byte(from)
			*(*[4]byte)(element[17:]) = [4]byte(from[16:])
		} else {
			copy(out[n+1:], src[at+matched:at+size])
		}
		n, at = n+spelled+formats.Bit(spelled > 0), at+size
	}
	return out[:n], src[at:]
}
