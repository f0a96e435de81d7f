package formats

import "unsafe"

// From hugeBytes on, large pages make a table cheaper to fault in and to probe. Below, they gain nothing.
const hugeBytes = 32 << 20

// Allocate is make([]T, n), but asks the system to back a large slice with large pages.
func Allocate[T any](n int) []T {
	s := make([]T, n)
	if bytes := AsBytes(s); len(bytes) >= hugeBytes {
		adviseHugePages(bytes)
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
