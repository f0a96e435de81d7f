//go:build !amd64

package lookup

import "github.com/factkey/factkey/formats"

func findCandidatesAVX2([]int32, []uint64, []uint32, uint32, stride) {}

func doubtTextsAVX2([]bool, []int32, []byte, []formats.Span, int, []byte, []formats.Span) {}

func hashCleanTextsAVX2([]uint64, []byte, []formats.Span, uint64, *formats.TextMasks) int { return 0 }
