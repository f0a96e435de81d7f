//go:build !amd64

package parquet

func encodeShortTexts(_ *matchTable, _, _ []byte, n, at int, _ uint64) (written, read int) {
	return n, at
}

func encodeAllNumbers(_ *matchTable, _, _ []byte, n int, _ uint) (written, read int) { return n, 0 }

func internKeys(*keyTable, []int32, []key, int) bool { return false }

func expandUsualElements(_, _ []byte, done, at int, _ *snappyForms) (written, read int) {
	return done, at
}

func unpackEights([]int32, []byte, uint, *packedForm) {}
