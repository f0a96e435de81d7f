package csv

import (
	"bytes"
	"slices"

	"github.com/factkey/factkey/formats"
)

// Spare columns are what delimiters at the end of every line leave: the last columns, without a name
// or a value. They are not offered to the caller, so a row that does fill one is a bad row.

// countUnnamed returns how many of the last names are empty. The first column never counts.
func countUnnamed(names []string) (count int) {
	for count < len(names)-1 && names[len(names)-1-count] == "" {
		count++
	}
	return count
}

// countSpare returns how many of the unnamed last columns are neither expected nor filled near the top.
func (c headerChoice) countSpare(names []string, unnamed int, expected []string) int {
	if unnamed == 0 {
		return 0
	}
	used := len(names) - unnamed
	kept := formats.PositionsOf(expected)
	rows := c.first(c.index + sampleRecords)[c.index+1:]
	for i := len(names) - 1; i >= used; i-- {
		fills := func(r record) bool { return len(r.fields) == len(names) && len(content(r.fields[i])) > 0 }
		if kept.Of(names[i]) >= 0 || slices.ContainsFunc(rows, fills) {
			return len(names) - 1 - i
		}
	}
	return unnamed
}

// content returns a field without its outer quotes and spaces.
func content(field []byte) []byte {
	if len(field) > 1 && field[0] == '"' {
		field = field[1 : len(field)-1]
	}
	return bytes.Trim(field, spaces)
}

// inspectSpare adds a flaw for each row that has a value in a spare column.
func (b *block) inspectSpare(data []byte, p *plan) {
	known := b.flaws
	for row, before := range b.rows {
		if len(known) > 0 && known[0].row == row {
			known = known[1:]
			continue
		}
		for column := len(p.names) - p.spare; column < len(p.names); column++ {
			if field := b.field(data, int(before)+column, p); len(content(data[field.Start:field.End])) > 0 {
				b.flaws = append(b.flaws, flaw{cause: spareValue, cell: cell{row, column}, field: field, record: b.record(row, p)})
				break
			}
		}
	}
	b.sortFlaws()
}
