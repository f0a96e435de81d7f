package formats

import "unsafe"

const (
	// From hugeBytes on, large pages make a table cheaper to fault in and to probe. Below, they gain nothing.
	hugeBytes = 64 << 20
	// From pagedBytes on, a slice has pages of its own, which cost less all at once than fault by fault.
	pagedBytes = 64 << 10
)

// Allocate is make([]T, n), but tells the system that a large slice is about to be filled.
func Allocate[T any](n int) []T {
	s := make([]T, n)
	switch bytes := AsBytes(s); {
	case len(bytes) >= hugeBytes:
		adviseHugePages(bytes)
	case len(bytes) >= pagedBytes:
		advisePopulate(bytes)
	}
	return s
}

// Resize returns a slice of n elements with unspecified contents, in the memory of s if it fits.
func Resize[T any](s []T, n int) []T {
	if cap(s) < n {
		// Headroom spares the next, slightly longer split an allocation.
		s = Allocate[T](n + n/16)
	}
	return s[:n]
}

// AsBytes returns the memory of a slice.
func AsBytes[T any](s []T) []byte {
	var element T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(element)))
}

// Touch has the system supply the pages of new memory, a share in each task. A page that is read
// before it is written would cost two faults, and could not be a large one.
func Touch[T any](s []T, parallel func(n int, task func(i int))) {
	const page, share = 4 << 10, 8 << 20
	memory := AsBytes(s)
	if len(memory) < hugeBytes/2 {
		return // Allocate has seen to it
	}
	parallel((len(memory)+share-1)/share, func(i int) {
		for at := i * share; at < min((i+1)*share, len(memory)); at += page {
			memory[at] = 0
		}
	})
}
