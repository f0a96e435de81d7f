package formats

import "unsafe"

// Prefetch starts to load the elements of s at some indexes, so that their cache misses overlap.
// It takes reach bytes from the start of each, or the first and last of them. An index out of range is harmless.
func Prefetch[T any, I int32 | uint32](s []T, indexes []I, reach int) {
	const cached = 1 << 18 // so little is in the cache already
	if memory := AsBytes(s); len(memory) >= cached && len(indexes) > 0 {
		prefetch(memory, unsafe.Slice((*uint32)(unsafe.Pointer(&indexes[0])), len(indexes)), len(memory)/len(s), reach-1)
	}
}
