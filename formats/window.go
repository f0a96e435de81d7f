package formats

// Window is some consecutive rows of a decoded split that has no bad ones. The split stays its owner's to release.
type Window struct {
	split   Split
	rows    []int32
	columns map[int]*Column
	peeked  Column
}

// NewWindow returns n rows of a split, from first on.
func NewWindow(split Split, first, n int) *Window {
	return &Window{split: split, rows: RowsFrom(first, n), columns: map[int]*Column{}}
}

// RowsFrom returns the numbers of n rows, from first on.
func RowsFrom(first, n int) []int32 {
	rows := make([]int32, n)
	for i := range rows {
		rows[i] = int32(first + i)
	}
	return rows
}

// Decode implements Split.
func (w *Window) Decode() (int, error) { return len(w.rows), nil }

// Bad implements Split.
func (*Window) Bad() []BadRow { return nil }

// Column implements Split.
func (w *Window) Column(i int) (*Column, error) {
	if w.columns[i] == nil {
		whole, err := w.split.Column(i)
		if err != nil {
			return nil, err
		}
		w.columns[i] = &Column{}
		w.columns[i].Gather(whole, w.rows)
	}
	return w.columns[i], nil
}

// StoredAround is a stored column that has more rows than the window which gave it. No writer copies it.
type StoredAround struct {
	Stored
	window *Window
}

// Peek implements Stored. It gives the window's rows.
func (s StoredAround) Peek() (*Column, error) {
	whole, err := s.Stored.Peek()
	if err != nil {
		return nil, err
	}
	s.window.peeked.Gather(whole, s.window.rows)
	return &s.window.peeked, nil
}

// Stored implements Split. It gives a StoredAround, or nil.
func (w *Window) Stored(i int) Stored {
	if whole := w.split.Stored(i); whole != nil {
		return StoredAround{whole, w}
	}
	return nil
}

// Line implements Split.
func (w *Window) Line(row int) int64 { return w.split.Line(int(w.rows[row])) }

// Release implements Split.
func (*Window) Release() {}
