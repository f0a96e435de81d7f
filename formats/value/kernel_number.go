package value

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/factkey/factkey/formats"
)

// A kernel converts spans until it meets one that is not in its clean form, and returns how many
// it converted. Kernels load whole words, so they also stop within kernelRoom of the end of data.
const kernelRoom = 48

// window is the data from the start of a value on. Its fixed size spares the bounds checks.
type window = [kernelRoom]byte

const (
	eachByte  = 0x0101010101010101
	zeroChars = '0' * eachByte
	highBits  = 0x80 * eachByte
)

// wordAt loads eight bytes from an offset below 32.
func wordAt(w *window, at uint) uint64 { return binary.LittleEndian.Uint64(w[at&31:]) }

// digitsAt loads count characters, from 1 to 8, as digit values with zeros in front.
func digitsAt(w *window, at, count uint) uint64 {
	return (wordAt(w, at) ^ zeroChars) << ((64 - 8*count) & 63)
}

// nonDigits has the high bit set in the first byte that is above 9, and in none before it.
func nonDigits(digits uint64) uint64 { return (digits + 0x76*eachByte | digits) & highBits }

// joinDigits turns eight digit values, the first in the lowest byte, into their number.
func joinDigits(digits uint64) uint64 {
	digits = digits * (10<<8 + 1) >> 8 & 0x00FF00FF00FF00FF
	digits = digits * (100<<16 + 1) >> 16 & 0x0000FFFF0000FFFF
	return digits * (10000<<32 + 1) >> 32
}

// longDigits reads from 1 to maxDigits digits.
func longDigits(w *window, at, count uint) (n uint64, ok bool) {
	head := (count-1)&7 + 1
	digits := digitsAt(w, at, head)
	n, wrong := joinDigits(digits), nonDigits(digits)
	for ; head < count; head += 8 {
		digits = wordAt(w, at+head) ^ zeroChars
		n, wrong = n*1e8+joinDigits(digits), wrong|nonDigits(digits)
	}
	return n, wrong == 0
}

// minusSigns returns 1 if the value starts with a minus, and otherwise 0.
func minusSigns(w *window) uint {
	if w[0] == '-' {
		return 1
	}
	return 0
}

func withSign(magnitude uint64, minus uint) int64 {
	return int64(magnitude^-uint64(minus)) + int64(minus)
}

// parseIntegers is the kernel for integers without leading zeros.
func parseIntegers(out []int64, data []byte, spans []formats.Span, least, most int64) int {
	out = out[:len(spans)]
	for i, span := range spans {
		if int(span.Start)+kernelRoom > len(data) {
			return i
		}
		w := (*window)(data[span.Start:])
		minus := minusSigns(w)
		count := uint(span.End-span.Start) - minus
		var magnitude uint64
		if count-1 < 8 {
			digits := digitsAt(w, minus, count)
			if nonDigits(digits) != 0 {
				return i
			}
			magnitude = joinDigits(digits)
		} else {
			if count-1 >= maxDigits {
				return i
			}
			var ok bool
			if magnitude, ok = longDigits(w, minus, count); !ok || magnitude > math.MaxInt64 {
				return i
			}
		}
		n := withSign(magnitude, minus)
		if magnitude|1 < pow10[count-1] || n < least || n > most {
			return i
		}
		out[i] = n
	}
	return len(spans)
}

// plain is a number such as -12.50: no leading zeros, groups or exponent, and at most maxDigits digits.
type plain struct {
	digits uint64
	scale  uint8 // digits after the mark
	whole  uint8 // digits before it, a lone zero included
	minus  uint8
}

// plainBatch is how many values go through scanPlain at a time.
const plainBatch = 64

// scanPlain is the kernel that decimals, floats and Profile share.
func scanPlain(out *[plainBatch]plain, data []byte, spans []formats.Span, mark byte) []plain {
	spans = spans[:min(len(spans), plainBatch)]
	for i, span := range spans {
		if int(span.Start)+kernelRoom > len(data) {
			return out[:i]
		}
		w := (*window)(data[span.Start:])
		minus := minusSigns(w)
		count := uint(span.End-span.Start) - minus
		word := wordAt(w, minus) ^ zeroChars
		whole := min(uint(bits.TrailingZeros64(nonDigits(word)))/8, count)
		var digits uint64
		var scale uint
		switch {
		case count-1 >= 8:
			var ok bool
			if digits, whole, scale, ok = scanLongPlain(w, minus, count, mark); !ok {
				return out[:i]
			}
		case whole == count:
			digits = joinDigits(word << ((64 - 8*count) & 63))
		default:
			// Close the gap that the mark leaves.
			before := uint64(1)<<(8*whole&63) - 1
			word = (word&before | word>>8&^before) << ((72 - 8*count) & 63)
			digits, scale = joinDigits(word), count-whole-1
			if nonDigits(word) != 0 || w[(minus+whole)&31] != mark || scale == 0 || whole == 0 {
				return out[:i]
			}
		}
		if w[minus] == '0' && whole > 1 {
			return out[:i]
		}
		out[i] = plain{digits, uint8(scale), uint8(whole), uint8(minus)}
	}
	return out[:len(spans)]
}

func scanLongPlain(w *window, at, count uint, mark byte) (digits uint64, whole, scale uint, ok bool) {
	if count-1 > maxDigits {
		return 0, 0, 0, false
	}
	for run := uint(8); run == 8 && whole < count; whole += run {
		run = uint(bits.TrailingZeros64(nonDigits(wordAt(w, at+whole)^zeroChars))) / 8
	}
	whole = min(whole, count)
	if whole-1 >= maxDigits {
		return 0, 0, 0, false
	}
	digits, _ = longDigits(w, at, whole)
	if whole == count {
		return digits, whole, 0, true
	}
	scale = count - whole - 1
	if scale == 0 || w[at+whole] != mark {
		return 0, 0, 0, false
	}
	fraction, ok := longDigits(w, at+whole+1, scale)
	return digits*pow10[scale] + fraction, whole, scale, ok
}

// parsePlain is the kernel for decimals and floats; it fills dst from a row on.
func (p *Parser) parsePlain(dst *formats.Column, row int, data []byte, spans []formats.Span) (done int) {
	for {
		values := scanPlain(&p.batch, data, spans[done:], p.mark)
		if p.markOpen && p.settings.doubtsPoint() {
			values = beforeThousandths(values)
		}
		var stored int
		switch {
		case dst.Type.Kind == formats.Float64:
			stored = storeFloats(dst.Ints[row+done:], values, p.fidelity)
		case dst.Type.InBytes():
			stored = storeWideDecimals(dst, row+done, values)
		default:
			stored = storeDecimals(dst.Ints[row+done:], values, dst.Type)
		}
		if done += stored; stored < plainBatch {
			return done
		}
	}
}

// beforeThousandths cuts values off at the first whose mark could be a thousands separator.
func beforeThousandths(values []plain) []plain {
	for i, v := range values {
		if v.scale == 3 {
			return values[:i]
		}
	}
	return values
}

func storeDecimals(out []int64, values []plain, t formats.Type) int {
	out = out[:len(values)]
	scale, room := uint8(t.Scale), uint8(t.Precision-t.Scale)
	for i, v := range values {
		if v.scale > scale || v.whole > room {
			return i
		}
		out[i] = withSign(v.digits*pow10[scale-v.scale], uint(v.minus))
	}
	return len(values)
}

func storeWideDecimals(dst *formats.Column, row int, values []plain) int {
	scale, room := dst.Type.Scale, dst.Type.Precision-dst.Type.Scale
	for i, v := range values {
		if int(v.scale) > scale || int(v.whole) > room {
			return i
		}
		held := uint128{lo: v.digits}.shifted(scale - int(v.scale)).signed(v.minus == 1).bigEndian()
		setBytes(dst, row+i, held[:])
	}
	return len(values)
}

func storeFloats(out []int64, values []plain, want fidelity) int {
	out = out[:len(values)]
	for i, v := range values {
		f, kept := divideToFloat(v.digits, int(v.scale))
		if want == shortestFloat && v.digits >= pow10[safeFloatDigits] || !kept && (want != nearestFloat || v.scale == 0) {
			return i
		}
		out[i] = int64(math.Float64bits(f) | uint64(v.minus)<<63)
	}
	return len(values)
}
