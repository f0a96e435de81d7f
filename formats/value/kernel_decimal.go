package value

import (
	"math"
	"math/bits"
	"slices"

	"github.com/factkey/factkey/formats"
)

// plain is a number such as -12.50: no leading zeros, groups or exponent, and at most maxDigits digits.
type plain struct {
	digits uint64
	scale  uint8 // digits after the mark
	whole  uint8 // digits before it, a lone zero included
	minus  uint8
}

// plainScanner is the kernel that decimals, floats and Profile share.
type plainScanner struct {
	batch [64]plain
	// used is how many values of the last batch the caller could use. The next is at most about
	// twice as long, so that values which are scanned in vain stay few.
	used int
}

// scan returns a batch of the leading plain numbers.
func (s *plainScanner) scan(data []byte, spans []formats.Span, mark byte) []plain {
	out := &s.batch
	spans = spans[:min(len(spans), len(out), 2*s.used+1)]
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
			digits, whole, scale, ok = scanLongPlain(w, minus, count, mark)
			if !ok {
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
	longest := uint(maxDigits + len("."))
	if w[at&1] == '0' {
		longest++ // a zero before the mark adds nothing
	}
	if count-1 >= longest {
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
	doubtful := p.markOpen && p.settings.doubtsPoint()
	for {
		if dst.Type.Kind == formats.Float64 && !p.isKey() {
			done += parseScientific(dst.Ints[row+done:], data, spans[done:], p.mark)
		}
		if done == len(spans) {
			return done
		}
		values := p.plain.scan(data, spans[done:], p.mark)
		if doubtful {
			values = beforeThousandths(values)
		}
		var stored int
		switch {
		case dst.Type.Kind == formats.Float64:
			stored = storeFloats(dst.Ints[row+done:], values, p.fidelity)
		case dst.Type.InBytes():
			stored = storeWideDecimals(dst, row+done, values)
		default:
			stored = storeDecimals(dst.Ints[row+done:], values, dst.Type, p.field.Guessed)
		}
		p.plain.used = stored
		done += stored
		if stored == 0 {
			return done
		}
	}
}

// parseScientific is the kernel for short floats such as 1.25e-03, whose two factors are exact.
func parseScientific(out []int64, data []byte, spans []formats.Span, mark byte) int {
	const exponentLength = 4
	out = out[:len(spans)]
	for i, span := range spans {
		length := uint(span.End - span.Start)
		if length <= exponentLength || length > 24 || int(span.Start)+kernelRoom > len(data) {
			return i
		}
		w := (*window)(data[span.Start:])
		tail := w[length-exponentLength : length]
		if tail[0]|0x20 != 'e' || tail[1] != '-' && tail[1] != '+' || !isDigit(tail[2]) || !isDigit(tail[3]) {
			return i
		}
		minus := minusSigns(w)
		digits, whole, scale, ok := scanLongPlain(w, minus, length-exponentLength-minus, mark)
		exponent := int(tail[2]-'0')*10 + int(tail[3]-'0')
		if tail[1] == '-' {
			exponent = -exponent
		}
		exponent -= int(scale)
		if !ok || whole > 1 || digits >= pow10[safeFloatDigits] || exponent < -maxDigits || exponent > maxDigits {
			return i
		}
		f := float64(int64(digits)) * float64(pow10[max(exponent, 0)]) / float64(pow10[max(-exponent, 0)])
		out[i] = int64(math.Float64bits(f) | uint64(minus)<<63)
	}
	return len(spans)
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

// storeDecimals leaves zeros past the scale to the general routine if the type is only a guess.
func storeDecimals(out []int64, values []plain, t formats.Type, guessed bool) int {
	out = out[:len(values)]
	scale, room := uint8(t.Scale), uint8(t.Precision-t.Scale)
	for i, v := range values {
		switch {
		case v.whole > room:
			return i
		case v.scale <= scale:
			out[i] = withSign(v.digits*pow10[scale-v.scale], uint(v.minus))
		case !guessed && v.digits%pow10[v.scale-scale] == 0:
			out[i] = withSign(v.digits/pow10[v.scale-scale], uint(v.minus))
		default:
			return i
		}
	}
	return len(values)
}

func storeWideDecimals(dst *formats.Column, row int, values []plain) int {
	scale, room := dst.Type.Scale, dst.Type.Precision-dst.Type.Scale
	spans, data := dst.Spans[row:], slices.Grow(dst.Data, 16*len(values))
	for i, v := range values {
		if int(v.scale) > scale || int(v.whole) > room {
			values = values[:i]
			break
		}
		spans[i] = formats.Span{Start: uint32(len(data)), End: uint32(len(data) + 16)}
		data = uint128{lo: v.digits}.shifted(scale - int(v.scale)).signed(v.minus == 1).appendBigEndian(data)
	}
	dst.Data = data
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
