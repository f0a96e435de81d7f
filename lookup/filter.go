package lookup

import "github.com/factkey/factkey/formats"

// Filter tells which values are among a few, compared as keys are by default.
type Filter struct {
	index  *Index
	blanks bool
}

// NewFilter returns the filter for the values of a column without a Dict. A blank among them
// lets blanks pass.
func NewFilter(values *formats.Column) (*Filter, error) {
	key := []*formats.Column{values}
	index, err := Build(Extract{Key: key}, Options{})
	if err != nil {
		return nil, err
	}
	filter := &Filter{index: index}
	for row := range values.Len {
		filter.blanks = filter.blanks || Rules{}.IsBlank(key, row)
	}
	return filter, nil
}

// Failing appends the rows of a column that do not pass.
func (f *Filter) Failing(rows []int32, c *formats.Column, scratch *Matches) ([]int32, error) {
	err := f.index.Match([]*formats.Column{c}, When{}, scratch)
	for row, match := range scratch.Rows {
		if match < 0 && (match != Blank || !f.blanks) {
			rows = append(rows, int32(row))
		}
	}
	return rows, err
}
