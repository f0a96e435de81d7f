//go:build !amd64

package parquet

import "github.com/factkey/factkey/formats"

func encodeShortTexts(_ *matchTable, _, _ []byte, n, at int, _ uint64) (written, read int) {
	return n, at
}

func encodeAllNumbers(_ *matchTable, _, _ []byte, n int, _ uint) (written, read int) { return n, 0 }

func internKeys(*keyTable, []int32, []key, int) bool { return false }

func expandUsualElements(_, _ []byte, done, at int, _ *snappyForms) (written, read int) {
	return done, at
}

func measureLeaps(*snappyLeaps, []byte) {}

func unpackEights([]int32, []byte, uint, *packedForm) {}

func packEights([]byte, []int32, uint) {}

func inlineKeysAVX2([]key, []byte, []formats.Span, *formats.TextMasks) int { return 0 }
