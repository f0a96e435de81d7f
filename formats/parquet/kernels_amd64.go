package parquet

import "github.com/factkey/factkey/formats"

// encodeShortTexts goes on from a place in out and src, up to a text of over 28 bytes or the last 64 bytes.
//
//go:noescape
func encodeShortTexts(t *matchTable, out, src []byte, n, at int, mask uint64) (written, read int)

// encodeAllNumbers goes on from a place in out, and takes every whole number.
//
//go:noescape
func encodeAllNumbers(t *matchTable, out, src []byte, n int, shift uint) (written, read int)

//go:noescape
func internKeys(t *keyTable, codes []int32, keys []key, firstRow int) bool

//go:noescape
func expandUsualElements(dst, src []byte, done, at int, forms *snappyForms) (written, read int)

//go:noescape
func measureLeaps(leaps *snappyLeaps, src []byte)

//go:noescape
func unpackEights(dst []int32, src []byte, width uint, form *packedForm)

// packEights takes a multiple of eight codes of under 16 bits, and writes up to 16 bytes beyond them.
//
//go:noescape
func packEights(dst []byte, codes []int32, width uint)

//go:noescape
func inlineKeysAVX2(keys []key, data []byte, spans []formats.Span, masks *formats.TextMasks) int
