package formats

// rangeAVX2 takes a multiple of 16 values, and gives four candidates for the least and then four for the greatest.
//
//go:noescape
func rangeAVX2(values []int64, bounds *[8]int64)

//go:noescape
func packShortAVX2(dst []byte, at int, src []byte, spans []Span) (done, end int)
