package keying

import (
	"slices"
	"sync"

	"github.com/factkey/factkey/formats"
)

const (
	// mostEntries is the most distinct texts of a taken column that is given as a dictionary.
	mostEntries = 1 << 13
	// Making that dictionary is worth it for a split with a row for every membersPerRow members.
	membersPerRow = 8
	// From a mean length of longText on, rows share the text of their members.
	longText = 128
)

// take is a column of an extract that a lookup gives its rows.
type take struct {
	slot             int
	column           int // of the extract
	values, inferred *formats.Column
	coded            func() *formats.Column // values, with a Dict if they are few
}

func newTake(slot, column int, values, inferred *formats.Column) take {
	return take{slot, column, values, inferred, sync.OnceValue(func() *formats.Column { return withDictionary(values) })}
}

// gather gives each row the value of its member. With a dictionary, all that follows works once for each distinct text.
func (t take) gather(dst *formats.Column, matches []int32) {
	values := t.values
	if values.Len <= membersPerRow*len(matches) {
		values = t.coded()
	}
	dst.Gather(values, matches)
	// Long texts are as quick to read where they lie.
	if len(values.Data) < longText*values.Len {
		dst.Own()
	}
}

// withDictionary returns a column of few texts as codes into a Dict that shares its bytes, and any other as it is.
func withDictionary(values *formats.Column) *formats.Column {
	if values.Type.Kind != formats.String || values.Dict != nil {
		return values
	}
	var firstRows, codes []int32
	known := map[string]int32{}
	for row := range values.Len {
		code, isKnown := known[string(values.Bytes(row))]
		if !isKnown && !values.IsNull(row) {
			if len(firstRows) == mostEntries {
				return values
			}
			code, firstRows = int32(len(firstRows)), append(firstRows, int32(row))
			known[string(values.Bytes(row))] = code
		}
		codes = append(codes, code)
	}
	if len(firstRows) == 0 {
		return values
	}
	dictionary := &formats.Column{}
	dictionary.Gather(values, firstRows)
	dictionary.Nulls = nil
	return &formats.Column{Type: values.Type, Len: values.Len, Nulls: slices.Clip(values.Nulls), Dict: dictionary, Codes: codes}
}
