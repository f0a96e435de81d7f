package formats

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/factkey/factkey/formats/fault"
)

// repeatedTexts returns rows that draw on a few long values, with some NULLs.
func repeatedTexts(rows int) *Column {
	random, c := rand.New(rand.NewPCG(1, 2)), &Column{Len: rows, Dict: &Column{}}
	for i := range 5 {
		c.Dict.AppendString(fmt.Sprintf("%2000d", i))
	}
	for row := range rows {
		c.Codes = append(c.Codes, random.Int32N(5))
		if row%7 == 3 {
			c.SetNull(row)
		}
	}
	return c
}

func TestNoCopySpellsOutRepeatedValues(t *testing.T) {
	const rows = 1000
	want := repeatedTexts(rows)
	for name, fill := range map[string]func(c *Column){
		"Append":     func(c *Column) { c.Append(want) },
		"AppendRows": func(c *Column) { c.AppendRows(want, RowsFrom(0, rows/2)); c.AppendRows(want, RowsFrom(rows/2, rows/2)) },
		"Clone":      func(c *Column) { *c = *want.Clone() },
		"Flatten":    func(c *Column) { *c = *want.Clone(); c.Flatten() },
		"Own":        func(c *Column) { want.Flat(c).Own() },
		"AppendRow": func(c *Column) {
			for row := range rows {
				c.AppendRow(want, row)
			}
		},
		"Set": func(c *Column) {
			c.Repeat(want.Dict, rows)
			for row := range rows {
				c.Set(row, want, row)
			}
		},
	} {
		got := &Column{}
		fill(got)
		if size := got.HeldSize(); got.Len != rows || size > 40*rows {
			t.Errorf("%s holds %d rows in %d bytes", name, got.Len, size)
		}
		for row := range rows {
			if !got.SameValue(row, want, row) {
				t.Fatalf("%s changed row %d", name, row)
			}
		}
	}
}

func TestNoOffsetOverflowsUnseen(t *testing.T) {
	defer func(most uint64) { maxDataBytes = most }(maxDataBytes)
	maxDataBytes = 15_000
	long := &Column{}
	long.AppendBytes(bytes.Repeat([]byte("x"), 10_000))
	for name, add := range map[string]func(c *Column){
		"AppendBytes":  func(c *Column) { c.AppendBytes(long.Data) },
		"AppendString": func(c *Column) { c.AppendString(string(long.Data)) },
		"Append":       func(c *Column) { c.Append(long) },
		"shared":       func(c *Column) { c.Append(repeatedTexts(100)) },
		"Set":          func(c *Column) { c.Set(0, long, 0) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if problem, _ := recover().(*fault.Error); problem == nil || problem.Class != fault.Data {
					t.Errorf("got %v, want a data fault", problem)
				}
			}()
			add(long.Clone())
		})
	}
}
