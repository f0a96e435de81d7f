package formats

//go:noescape
func prefetch(memory []byte, indexes []uint32, size, last int)
