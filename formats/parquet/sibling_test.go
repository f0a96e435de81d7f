package parquet

import (
	"bytes"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/factkey/factkey/formats"
)

// agreeAsSibling checks that a file opens as the sibling of another just as it does alone, and reports whether they share a schema.
func agreeAsSibling(t *testing.T, first *File, data []byte) (isShared bool) {
	t.Helper()
	alone, want := open(data)
	sibling, err := first.OpenSibling(first.name, bytes.NewReader(data), int64(len(data)))
	if err != nil || want != nil {
		if err == nil || want == nil || err.Error() != want.Error() {
			t.Fatalf("got %v, want %v", err, want)
		}
		return false
	}
	if sibling.rows != alone.rows || !reflect.DeepEqual(sibling.groups, alone.groups) ||
		!reflect.DeepEqual(sibling.fields, alone.fields) || !reflect.DeepEqual(sibling.leaves, alone.leaves) {
		t.Fatalf("got %+v, want %+v", sibling, alone)
	}
	return sibling.fileSchema == first.fileSchema
}

func TestASiblingOpensAsItDoesAlone(t *testing.T) {
	first := must(open(arrowFile(t, formats.Sequence(nil, 300))))
	data := arrowFile(t, formats.Sequence(nil, 7))
	if !agreeAsSibling(t, first, data) {
		t.Error("a file with other rows has its own schema")
	}
	random := rand.New(rand.NewPCG(18, 18))
	for range 2000 {
		broken := slices.Clone(data)
		broken[footerStart(data)+random.IntN(len(data)-footerStart(data))] ^= byte(1 + random.IntN(255))
		agreeAsSibling(t, first, broken)
	}
}
