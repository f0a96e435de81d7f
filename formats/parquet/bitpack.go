package parquet

import (
	"encoding/binary"
	"slices"

	"github.com/factkey/factkey/formats"
)

// widestForVectors leaves room in four bytes for a value that starts at the last bit of the first.
const widestForVectors = 25

// packedForm says where eight bit-packed values lie: four in the 16 bytes from their start, and four in those from their middle.
type packedForm struct {
	bytes  [8][4]byte
	shifts [8]uint32
	mask   uint32
}

var packedForms = func() (forms [widestForVectors + 1]packedForm) {
	for width := range forms {
		form := &forms[width]
		form.mask = 1<<width - 1
		for i := range form.shifts {
			bit := i*width - i/4*(width/2*8)
			at := byte(bit / 8)
			form.bytes[i], form.shifts[i] = [4]byte{at, at + 1, at + 2, at + 3}, uint32(bit%8)
		}
	}
	return forms
}()

// unpackVectors is unpack for as many leading codes as the vector kernel can take, and returns their number.
func unpackVectors(dst []int32, src []byte, first int, width uint) int {
	const loaded = 32
	start := first / 8 * int(width)
	if !formats.UseAssembly || first%8 != 0 || width-1 >= widestForVectors || start+loaded > len(src) {
		return 0
	}
	n := 8 * min(len(dst)/8, (len(src)-start-loaded)/int(width)+1)
	if n > 0 {
		unpackEights(dst[:n], src[start:], width, &packedForms[width])
	}
	return n
}

// unpack reads bit-packed values, starting with the one at index first.
func unpack[T packable](dst []T, src []byte, first int, width uint) {
	if codes, areCodes := any(dst).([]int32); areCodes {
		done := unpackVectors(codes, src, first, width)
		dst, first = dst[done:], first+done
	}
	mask, bit := uint64(1)<<width-1, uint(first)*width
	switch {
	case width <= 14:
		for ; len(dst) >= 4 && int(bit>>3)+8 <= len(src); dst, bit = dst[4:], bit+4*width {
			word := binary.LittleEndian.Uint64(src[bit>>3:]) >> (bit & 7)
			dst[0] = T(word & mask)
			word >>= width & 63
			dst[1] = T(word & mask)
			word >>= width & 63
			dst[2] = T(word & mask)
			word >>= width & 63
			dst[3] = T(word & mask)
		}
	case width <= 28:
		for ; len(dst) >= 2 && int(bit>>3)+8 <= len(src); dst, bit = dst[2:], bit+2*width {
			word := binary.LittleEndian.Uint64(src[bit>>3:]) >> (bit & 7)
			dst[0], dst[1] = T(word&mask), T(word>>(width&63)&mask)
		}
	}
	for i := range dst {
		word := loadPartial(src[bit>>3:]) >> (bit & 7)
		if bit&7+width > 64 {
			word |= uint64(src[bit>>3+8]) << (64 - bit&7)
		}
		dst[i] = T(word & mask)
		bit += width
	}
}

// pack appends bit-packed values, with zeros to fill the last group of eight.
func pack[T packable](dst []byte, values []T, width uint) []byte {
	start, size := len(dst), (len(values)+7)/8*int(width)
	dst = slices.Grow(dst, size+16)
	out := dst[start : start+size+16]
	at := uint(0)
	codes, _ := any(values).([]int32)
	switch w, whole := width&63, len(codes)&^7; {
	case formats.UseAssembly && width < 16 && whole > 0:
		packEights(out, codes[:whole], width)
		values, at = values[whole:], uint(whole/8)*width
	case width <= 8:
		for ; len(values) >= 8; values, at = values[8:], at+width {
			binary.LittleEndian.PutUint64(out[at:], packFour(values[:4], w)|packFour(values[4:8], w)<<(4*w&63))
		}
	case width <= 16:
		for ; len(values) >= 8; values, at = values[8:], at+width {
			low, high, group := packFour(values[:4], w), packFour(values[4:8], w), out[at:at+16]
			binary.LittleEndian.PutUint64(group, low|high<<(4*w))
			binary.LittleEndian.PutUint64(group[8:], high>>((64-4*w)&63))
		}
	}
	var pending uint64
	var filled uint
	for _, value := range values {
		pending |= uint64(value) << (filled & 63)
		filled += width
		binary.LittleEndian.PutUint64(out[at:], pending)
		at, pending, filled = at+filled>>3, pending>>(filled&56), filled&7
	}
	clear(out[at+(filled+7)>>3:])
	return dst[:start+size]
}

func packFour[T packable](v []T, width uint) uint64 {
	width &= 63
	return ((uint64(v[3])<<width|uint64(v[2]))<<width|uint64(v[1]))<<width | uint64(v[0])
}
