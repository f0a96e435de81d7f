package formats

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math/bits"
)

// Most rows have no flag, so these pass over eight flags at a time.

// AnyTrue reports whether any flag is set.
func AnyTrue(flags []bool) bool { return bytes.IndexByte(AsBytes(flags), 1) >= 0 }

// Trues yields the places of the flags that are set.
func Trues(flags []bool) iter.Seq[int] {
	return func(yield func(int) bool) {
		rest := AsBytes(flags)
		for ; len(rest) >= 8; rest = rest[8:] {
			for word := binary.LittleEndian.Uint64(rest); word != 0; word &= word - 1 {
				if !yield(len(flags) - len(rest) + bits.TrailingZeros64(word)/8) {
					return
				}
			}
		}
		for at := len(flags) - len(rest); at < len(flags); at++ {
			if flags[at] && !yield(at) {
				return
			}
		}
	}
}

// AppendTrue appends the places of the flags that are set.
func AppendTrue[T int32 | uint32](places []T, flags []bool) []T {
	for at := range Trues(flags) {
		places = append(places, T(at))
	}
	return places
}

// AppendNegative appends the places of the values below zero.
func AppendNegative(places, values []int32) []int32 {
	const group = 8
	var found [group]int32
	at := 0
	for ; at+group <= len(values); at += group {
		v := (*[group]int32)(values[at:])
		if v[0]|v[1]|v[2]|v[3]|v[4]|v[5]|v[6]|v[7] >= 0 {
			continue
		}
		// Where there are some, a processor cannot predict which.
		n := uint32(0)
		for i, value := range v {
			found[n%group] = int32(at + i)
			n += uint32(value) >> 31
		}
		places = append(places, found[:n]...)
	}
	for ; at < len(values); at++ {
		if values[at] < 0 {
			places = append(places, int32(at))
		}
	}
	return places
}
