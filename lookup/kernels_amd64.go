package lookup

import "github.com/factkey/factkey/formats"

//go:noescape
func findCandidatesAVX2(rows []int32, hashes []uint64, slots []uint32, rowMask uint32, next stride)

//go:noescape
func doubtTextsAVX2(doubts []bool, rows []int32, ours []byte, spans []formats.Span, width int, theirs []byte, given []formats.Span)

//go:noescape
func hashCleanTextsAVX2(hashes []uint64, data []byte, spans []formats.Span, mask uint64, masks *formats.TextMasks) int
