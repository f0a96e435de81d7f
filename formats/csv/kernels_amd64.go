package csv

import (
	"math/bits"
	"unicode/utf8"

	"golang.org/x/sys/cpu"
)

var useAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasPCLMULQDQ && cpu.X86.HasPOPCNT

// bitPlaces lists the places of the set bits of every byte.
var bitPlaces = func() (table [256][8]uint8) {
	for b := range table {
		for i, rest := 0, uint8(b); rest != 0; i, rest = i+1, rest&(rest-1) {
			table[b][i] = uint8(bits.TrailingZeros8(rest))
		}
	}
	return table
}()

func classify(out []marks, data []byte, from int, delimiter []byte, state *scanState) {
	if !useAVX2 || len(delimiter) > 1 {
		classifyPlain(out, data, from, delimiter, state)
		return
	}
	classifyAVX2(out, data[from:from+len(out)*chunkBytes], delimiter[0], state)
}

func flatten(ends, records []uint32, chunks []marks, base uint32) int {
	if !useAVX2 {
		return flattenPlain(ends, records, chunks, base)
	}
	return flattenAVX2(ends, records, chunks, base, &bitPlaces)
}

func validUTF8(text []byte) bool {
	whole := len(text) &^ (chunkBytes - 1)
	if !useAVX2 || whole == 0 {
		return utf8.Valid(text)
	}
	// The kernel lets its last character be incomplete, so that one is checked with the rest.
	last := whole - 1
	for last > whole-utf8.UTFMax && !utf8.RuneStart(text[last]) {
		last--
	}
	return validPrefixAVX2(text[:whole]) && utf8.Valid(text[last:])
}

//go:noescape
func classifyAVX2(out []marks, data []byte, delimiter byte, state *scanState)

//go:noescape
func flattenAVX2(ends, records []uint32, chunks []marks, base uint32, places *[256][8]uint8) int

//go:noescape
func validPrefixAVX2(text []byte) bool
