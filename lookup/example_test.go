package lookup_test

import (
	"fmt"
	"log"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/lookup"
)

// An index is built once, and then matches a column of keys at a time.
func Example() {
	codes, sought := &formats.Column{}, &formats.Column{}
	codes.AppendString("C1")
	codes.AppendString("C2")
	sought.AppendString(" c2")
	sought.AppendString("C3")

	index, err := lookup.Build(lookup.Extract{Key: []*formats.Column{codes}}, lookup.Options{})
	if err != nil {
		log.Fatal(err)
	}
	var m lookup.Matches
	if err := index.Match([]*formats.Column{sought}, lookup.When{}, &m); err != nil {
		log.Fatal(err)
	}
	fmt.Println(m.Rows[0], m.Rows[1] == lookup.NotFound)

	numbers := &formats.Column{Type: formats.Of(formats.Int64), Len: 1, Ints: []int64{2}}
	fmt.Println(index.Match([]*formats.Column{numbers}, lookup.When{}, &m))
	// Output:
	// 1 true
	// the columns do not fit: column 1 of the key is int64, not string; value.CastKey converts it
}
