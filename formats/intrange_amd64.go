package formats

// rangeAVX2 takes a multiple of 16 values, and gives four candidates for the least and then four for the greatest.
//
//go:noescape
func rangeAVX2(values []int64, bounds *[8]int64)
