package formats

import "runtime"

const cacheLine = 64

// Prefetch brings the elements of s at some indexes into the cache, so that their misses overlap.
// It takes the first and last of reach bytes from the start of each. An index out of range is harmless.
//
// It uses plain loads, since a processor drops prefetch instructions when many are waiting.
// What they load is thrown away, so other goroutines may write to s meanwhile.
//
//go:norace
func Prefetch[T any, I int32 | uint32](s []T, indexes []I, reach int) {
	const cached = 1 << 18 // so little is in the cache already
	memory := AsBytes(s)
	if len(memory) < cached {
		return
	}
	size, lasts := uint64(len(memory)/len(s)), memory[min(max(reach-1, 0), len(memory)):]
	firsts := memory[:len(lasts)]
	var loaded byte
	for _, index := range indexes {
		if at := uint64(uint32(index)) * size; at < uint64(len(lasts)) {
			loaded |= firsts[at] | lasts[at]
		}
	}
	runtime.KeepAlive(loaded)
}

// PrefetchAll brings all of s into the cache. Memory is several times quicker read in order than at random.
//
//go:norace
func PrefetchAll[T any](s []T) {
	memory := AsBytes(s)
	var loaded byte
	for at := 0; at < len(memory); at += cacheLine {
		loaded |= memory[at]
	}
	runtime.KeepAlive(loaded)
}

// PrefetchFor is PrefetchAll if that costs less than so many misses at random, and reports whether it does.
func PrefetchFor[T any](s []T, reads int) bool {
	const linesPerMiss = 3
	isCheaper := len(AsBytes(s)) <= reads*linesPerMiss*cacheLine
	if isCheaper {
		PrefetchAll(s)
	}
	return isCheaper
}
