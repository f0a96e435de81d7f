//go:build !amd64

package formats

func rangeAVX2([]int64, *[8]int64) {}

func packShortAVX2(_ []byte, at int, _ []byte, _ []Span) (done, end int) { return 0, at }
