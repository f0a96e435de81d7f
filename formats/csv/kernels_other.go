//go:build !amd64

package csv

import (
	"unicode/utf8"

	"github.com/factkey/factkey/formats"
)

func classify(out []marks, data []byte, from int, x syntax, state *scanState) {
	classifyPlain(out, data, from, x, state)
}

func flatten(ends, records []uint32, chunks []marks, base uint32) int {
	return flattenPlain(ends, records, chunks, base)
}

func indexEscape(text []byte) int { return indexEscapePlain(text) }

func validUTF8(text []byte) bool { return utf8.Valid(text) }

func gatherAsWrittenAVX2(*fieldsOf, []formats.Span) int { return 0 }

func markTextAVX2(*fieldsOf, []formats.Span, []bool) int { return 0 }
