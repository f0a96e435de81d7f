package table

import "github.com/factkey/factkey/formats"

type unedited struct {
	split formats.Split
	rows  int
}

func (u *unedited) Prepare(split formats.Split, rows int) error {
	*u = unedited{split, rows}
	return nil
}

func (u *unedited) Resolve() (Rows, int, error) { return u.split, u.rows, nil }

// Constant returns an editor that gives one column the single value of another.
func Constant(column int, value *formats.Column) Editor {
	return &constant{column: column, value: value}
}

type constant struct {
	column   int
	value    *formats.Column
	split    formats.Split
	repeated formats.Column
}

func (c *constant) Prepare(split formats.Split, rows int) error {
	c.split = split
	c.repeated.Repeat(c.value, rows)
	return nil
}

func (c *constant) Resolve() (Rows, int, error) { return c, c.repeated.Len, nil }

func (c *constant) Column(i int) (*formats.Column, error) {
	if i == c.column {
		return &c.repeated, nil
	}
	return c.split.Column(i)
}

func (c *constant) Stored(i int) formats.Stored {
	if i == c.column {
		return nil
	}
	return c.split.Stored(i)
}

// Where returns an editor that keeps the rows which pass a test of one column. The test is called from several goroutines.
func Where(column int, passes func(values *formats.Column, row int) bool) Editor {
	return &filter{column: column, passes: passes}
}

type filter struct {
	column int
	passes func(*formats.Column, int) bool
	split  formats.Split
	kept   []int32
	picked formats.Column
}

func (f *filter) Prepare(split formats.Split, rows int) error {
	values, err := split.Column(f.column)
	if err != nil {
		return err
	}
	f.split, f.kept = split, f.kept[:0]
	for row := range rows {
		if f.passes(values, row) {
			f.kept = append(f.kept, int32(row))
		}
	}
	return nil
}

func (f *filter) Resolve() (Rows, int, error) { return f, len(f.kept), nil }

func (f *filter) Column(i int) (*formats.Column, error) {
	values, err := formats.Peek(f.split, i)
	if err != nil {
		return nil, err
	}
	f.picked.Gather(values, f.kept)
	return &f.picked, nil
}

func (*filter) Stored(int) formats.Stored { return nil }
