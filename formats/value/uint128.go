package value

import (
	"encoding/binary"
	"math/bits"
	"strconv"
)

// maxDigits is the most decimal digits that always fit a uint64.
const maxDigits = 19

var pow10 = [maxDigits + 1]uint64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
}

// uint128 holds the digits of a decimal. Its arithmetic wraps, so callers count digits first.
type uint128 struct{ hi, lo uint64 }

func (u uint128) mulAdd(factor, term uint64) uint128 {
	hi, lo := bits.Mul64(u.lo, factor)
	lo, carry := bits.Add64(lo, term, 0)
	return uint128{u.hi*factor + hi + carry, lo}
}

// shifted returns u times ten to the power of places.
func (u uint128) shifted(places int) uint128 {
	for ; places > maxDigits; places -= maxDigits {
		u = u.mulAdd(pow10[maxDigits], 0)
	}
	return u.mulAdd(pow10[places], 0)
}

// signed returns the two's complement of u if negative is set.
func (u uint128) signed(negative bool) uint128 {
	if !negative {
		return u
	}
	lo, borrow := bits.Sub64(0, u.lo, 0)
	return uint128{-u.hi - borrow, lo}
}

func (u uint128) appendBigEndian(buf []byte) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(buf, u.hi), u.lo)
}

// appendDigits writes a magnitude of at most 2^127.
func (u uint128) appendDigits(buf []byte) []byte {
	if u.hi == 0 {
		return strconv.AppendUint(buf, u.lo, 10)
	}
	upper, lower := bits.Div64(u.hi, u.lo, pow10[maxDigits])
	return appendPadded(strconv.AppendUint(buf, upper, 10), lower, maxDigits)
}

// appendPadded writes the last width digits of n.
func appendPadded(buf []byte, n uint64, width int) []byte {
	start := len(buf)
	buf = append(buf, make([]byte, width)...)
	for i := len(buf) - 1; i >= start; i-- {
		buf[i] = '0' + byte(n%10)
		n /= 10
	}
	return buf
}
