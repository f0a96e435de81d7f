package value

import (
	"math/bits"

	"github.com/factkey/factkey/formats"
)

// Words of "0000-00-" and "00:00:00". XOR with them leaves digit values, and zero for each separator.
const (
	datePattern    = 0x2D30302D30303030
	dateSeparators = 0xFF0000FF00000000
	timePattern    = 0x30303A30303A3030
	timeSeparators = 0x0000FF0000FF0000
)

// digitPairs puts in each byte the two-digit number that starts there.
func digitPairs(digits uint64) uint64 { return digits*10 + digits>>8 }

// isoDays reads 2024-12-31 from the start of w. It leaves 29 February to the general scanner.
func isoDays(w *window) (int64, bool) {
	head, tail := wordAt(w, 0)^datePattern, (wordAt(w, 8)^zeroChars)&0xFFFF
	pairs := digitPairs(head)
	year, month, day := uint32(pairs&0xFF*100+pairs>>16&0xFF), uint32(pairs>>40&0xFF), uint32(digitPairs(tail)&0xFF)
	if nonDigits(head)|nonDigits(tail)|head&dateSeparators != 0 || year == 0 || month > 12 || day-1 >= uint32(monthLengths[month]) {
		return 0, false
	}
	return daysSinceEpoch(year, month, day), true
}

// parseDates is the kernel for ISO dates.
func parseDates(out []int64, data []byte, spans []formats.Span) int {
	out = out[:len(spans)]
	for i, span := range spans {
		if span.End-span.Start != 10 || int(span.Start)+kernelRoom > len(data) {
			return i
		}
		days, ok := isoDays((*window)(data[span.Start:]))
		if !ok {
			return i
		}
		out[i] = days
	}
	return len(spans)
}

// parseTimestamps is the kernel for ISO timestamps with seconds, in microseconds. All have a zone, or none.
func parseTimestamps(out []int64, data []byte, spans []formats.Span, zoned bool) int {
	const secondsEnd = 19
	out = out[:len(spans)]
	for i, span := range spans {
		length := uint(span.End - span.Start)
		if length < secondsEnd || length > 36 || int(span.Start)+kernelRoom > len(data) {
			return i
		}
		w := (*window)(data[span.Start:])
		days, ok := isoDays(w)
		clock := wordAt(w, 11) ^ timePattern
		pairs := digitPairs(clock)
		hour, minute, second := pairs&0xFF, pairs>>24&0xFF, pairs>>48&0xFF
		if !ok || nonDigits(clock)|clock&timeSeparators != 0 || w[10] != ' ' && w[10] != 'T' || hour > 23 || minute > 59 || second > 59 {
			return i
		}
		micros := days*formats.MicrosPerDay + int64(hour*3600+minute*60+second)*1e6
		end := uint(secondsEnd)
		if length > end && w[end] == '.' {
			digits := wordAt(w, end+1) ^ zeroChars
			count := min(uint(bits.TrailingZeros64(nonDigits(digits)))/8, length-end-1, 7)
			digits &= 1<<(8*count&63) - 1
			if count == 0 || digits>>48 != 0 {
				return i
			}
			micros += int64(joinDigits(digits << 16))
			end += 1 + count
		}
		if zoned {
			offset, ok := isoOffset(w[end:length])
			if !ok {
				return i
			}
			micros -= offset * 1e6
		} else if end != length {
			return i
		}
		out[i] = micros
	}
	return len(spans)
}

// isoOffset reads the zone that ends a timestamp, in seconds.
func isoOffset(text []byte) (int64, bool) {
	if string(text) == "Z" || string(text) == "+00:00" || string(text) == "+00" {
		return 0, true
	}
	var m moment
	in := cursor{text}
	ok := in.zone(&m)
	return m.offset, ok && len(in.rest) == 0
}
