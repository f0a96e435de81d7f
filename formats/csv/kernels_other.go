//go:build !amd64

package csv

import "unicode/utf8"

func classify(out []marks, data []byte, from int, delimiter []byte, state *scanState) {
	classifyPlain(out, data, from, delimiter, state)
}

func flatten(ends, records []uint32, chunks []marks, base uint32) int {
	return flattenPlain(ends, records, chunks, base)
}

func validUTF8(text []byte) bool { return utf8.Valid(text) }
