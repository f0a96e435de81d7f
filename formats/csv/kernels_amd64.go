package csv

import (
	"bytes"
	"math/bits"
	"unicode/utf8"

	"github.com/factkey/factkey/formats"
)

// bitPlaces lists the places of the set bits of every byte.
var bitPlaces = func() (table [256][8]uint8) {
	for b := range table {
		for i, rest := 0, uint8(b); rest != 0; i, rest = i+1, rest&(rest-1) {
			table[b][i] = uint8(bits.TrailingZeros8(rest))
		}
	}
	return table
}()

func classify(out []marks, data []byte, from int, x syntax, state *scanState) {
	if !formats.UseAssembly || !x.isUsual() {
		classifyPlain(out, data, from, x, state)
		return
	}
	before, text := *state, data[:from+len(out)*chunkBytes]
	hasLiteralQuotes := classifyAVX2(out, text[from:], x.delimiter[0], state)
	// The kernel takes a quote behind spaces for a character, which is rarely wrong.
	if hasLiteralQuotes && hasSpacedQuote(text, from, x) {
		*state = before
		state.inLeadingSpaces = uint64(formats.Bit(endsInLeadingSpaces(text[:from], x)))
		classifyPlain(out, data, from, x, state)
		state.inLeadingSpaces = 0
	}
}

// hasSpacedQuote reports whether some quote in text[from:] has only spaces between it and a separator.
func hasSpacedQuote(text []byte, from int, x syntax) bool {
	for at := from; ; at++ {
		next := bytes.IndexByte(text[at:], '"')
		if next < 0 {
			return false
		}
		at += next
		if endsInLeadingSpaces(text[:at], x) {
			return true
		}
	}
}

func endsInLeadingSpaces(text []byte, x syntax) bool {
	start := len(text)
	for start > 0 && text[start-1] == ' ' && x.delimiter[0] != ' ' {
		start--
	}
	return start < len(text) && x.separatesBefore(text, start)
}

func indexEscape(text []byte) int {
	const vector = 32
	if !formats.UseAssembly || len(text) <= vector {
		return indexEscapePlain(text)
	}
	from := skipNullMarksAVX2(text[:(len(text)-1)&^(vector-1)])
	if at := indexEscapePlain(text[from:]); at >= 0 {
		return from + at
	}
	return -1
}

func flatten(ends, records []uint32, chunks []marks, base uint32) int {
	if !formats.UseAssembly {
		return flattenPlain(ends, records, chunks, base)
	}
	return flattenAVX2(ends, records, chunks, base, &bitPlaces)
}

func validUTF8(text []byte) bool {
	whole := len(text) &^ (chunkBytes - 1)
	if !formats.UseAssembly || whole == 0 {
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
func classifyAVX2(out []marks, data []byte, delimiter byte, state *scanState) (hasLiteralQuotes bool)

// skipNullMarksAVX2 returns how many bytes, in whole vectors, have no backslash but those of \N. It reads one byte beyond text.
//
//go:noescape
func skipNullMarksAVX2(text []byte) int

//go:noescape
func flattenAVX2(ends, records []uint32, chunks []marks, base uint32, places *[256][8]uint8) int

//go:noescape
func validPrefixAVX2(text []byte) bool

// The gathering kernels take the rows eight at a time, and return how many that covers.

//go:noescape
func gatherAsWrittenAVX2(f *fieldsOf, spans []formats.Span) int

//go:noescape
func markTextAVX2(f *fieldsOf, spans []formats.Span, nulls []bool) int
