package formats

import (
	"encoding/binary"
	"slices"
	"unsafe"
)

// Most texts are short, and the loops over them handle one as a few whole words, with no branch on
// its length. Those loops make no calls, so that the compiler keeps their variables in registers.
// They stop at any other text, which their caller then handles.

// ShortText is the longest text that two words hold.
const ShortText = 16

// TextMasks has, for each short length, the two words that keep so many bytes.
type TextMasks [2 * ShortText][2]uint64

// Masks returns the masks of Words, for kernels in assembly.
func Masks() *TextMasks { return &shortMasks }

var shortMasks = func() (masks TextMasks) {
	for n := range ShortText + 1 {
		masks[n] = [2]uint64{1<<(8*n) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

// Len returns the length of a value.
func (s Span) Len() uint32 { return s.End - s.Start }

// HasWords reports whether Words can load a text that starts there.
func HasWords(data []byte, start uint32) bool { return int(start) <= len(data)-ShortText }

// Words returns a short text for which HasWords holds, padded with zeros.
func Words(data []byte, start, length uint32) (first, second uint64) {
	window := (*[ShortText]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(data)), start))
	masks := &shortMasks[length%uint32(len(shortMasks))]
	return binary.LittleEndian.Uint64(window[:]) & masks[0], binary.LittleEndian.Uint64(window[8:]) & masks[1]
}

// PaddedWords is Words for a short text anywhere.
func PaddedWords(text []byte) (first, second uint64) {
	var padded [ShortText]byte
	return Words(padded[:], 0, uint32(copy(padded[:], text)))
}

// TextBytes returns the length of some values together.
func TextBytes(spans []Span) (size int) {
	for _, span := range spans {
		size += int(span.Len())
	}
	return size
}

// Pack appends some values of src to dst, end to end, and points their spans at the copies.
func Pack(dst, src []byte, spans []Span) []byte {
	for len(spans) > 0 {
		done, end := packShort(dst[:cap(dst)], len(dst), src, spans)
		dst = dst[:end]
		for spans = spans[done:]; len(spans) > 0; {
			text := src[spans[0].Start:spans[0].End]
			if len(dst)+len(text) > cap(dst) {
				dst = slices.Grow(dst, TextBytes(spans)+packedBytes)
			}
			spans[0] = Span{uint32(len(dst)), uint32(len(dst) + len(text))}
			dst, spans = append(dst, text...), spans[1:]
			if len(spans) > 0 && spans[0].Len() <= packedBytes {
				break
			}
		}
	}
	checkAddressable(len(dst))
	return dst
}

// packedBytes are moved for each value, and the next value overwrites the excess.
const packedBytes = 2 * ShortText

// packShort packs the leading values of up to packedBytes, from a place in dst on.
func packShort(dst []byte, at int, src []byte, spans []Span) (done, end int) {
	if UseAssembly {
		return packShortAVX2(dst, at, src, spans)
	}
	to, from := unsafe.Pointer(unsafe.SliceData(dst)), unsafe.Pointer(unsafe.SliceData(src))
	lastAt, lastStart := len(dst)-packedBytes, len(src)-packedBytes
	for i := range spans {
		span := &spans[i]
		start, length := int(span.Start), int(span.Len())
		if length > packedBytes || start > lastStart || at > lastAt {
			return i, at
		}
		*(*[ShortText]byte)(unsafe.Add(to, at)) = *(*[ShortText]byte)(unsafe.Add(from, start))
		*(*[ShortText]byte)(unsafe.Add(to, at+ShortText)) = *(*[ShortText]byte)(unsafe.Add(from, start+ShortText))
		span.Start = uint32(at)
		at += length
		span.End = uint32(at)
	}
	return len(spans), at
}
