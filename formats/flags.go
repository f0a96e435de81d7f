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
