//go:build !amd64

package formats

import "runtime"

// prefetch uses plain loads, none of which waits for another.
func prefetch(memory []byte, indexes []uint32, size, last int) {
	var loaded byte
	for _, index := range indexes {
		if at := uint64(index) * uint64(size); at+uint64(last) < uint64(len(memory)) {
			loaded |= memory[at] | memory[at+uint64(last)]
		}
	}
	runtime.KeepAlive(loaded)
}
