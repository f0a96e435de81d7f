//go:build !amd64

package formats

func rangeAVX2([]int64, *[8]int64) {}
