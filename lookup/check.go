package lookup

import (
	"errors"
	"fmt"

	"github.com/factkey/factkey/formats"
)

// ErrColumns is the cause of every refusal of columns: too many or too few, of the wrong type, or of unequal lengths.
var ErrColumns = errors.New("the columns do not fit")

func refusal(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrColumns, fmt.Sprintf(format, args...))
}

// positions is the type of what Bands.Place gives, so that plain numbers cannot pass for it.
var positions = formats.Type{Kind: formats.Int64, Native: "positions"}

// areComparable reports whether equal values of two types are held alike, and no others are.
func areComparable(a, b *formats.Type) bool {
	switch {
	case a.Kind != b.Kind:
		return a.IsInteger() && b.IsInteger() && a.Kind != formats.Uint64 && b.Kind != formats.Uint64
	case a.Kind == formats.Decimal:
		return a.Scale == b.Scale && a.InBytes() == b.InBytes()
	}
	return a.Unit == b.Unit && a.Kind != formats.Opaque
}

// slots returns how many rows a column really has room for.
func slots(c *formats.Column) int {
	switch {
	case c.Dict != nil:
		return len(c.Codes)
	case c.Type.InBytes():
		return len(c.Spans)
	}
	return len(c.Ints)
}

// checkLength makes sure that a column has some number of rows, and a value for each.
func checkLength(name string, c *formats.Column, rows int) error {
	switch {
	case c == nil:
		return refusal("%s is nil", name)
	case c.Len != rows:
		return refusal("%s has %d rows, not %d", name, c.Len, rows)
	case c.Type.Kind == formats.Opaque:
		return refusal("%s is of a type that can only be passed through", name)
	case rows < 0 || slots(c) < rows || len(c.Nulls) > 0 && len(c.Nulls) < rows:
		return refusal("%s lacks a value of type %s, or a NULL mark, for some of its %d rows", name, c.Type, rows)
	case c.Dict != nil && (c.Dict.Type.InBytes() != c.Type.InBytes() || c.Dict.Dict != nil || slots(c.Dict) < c.Dict.Len):
		return refusal("the Dict of %s does not hold values of type %s", name, c.Type)
	}
	return nil
}

// rowsOf returns the number of keys that were meant, even if their columns do not fit.
func rowsOf(key ...*formats.Column) int {
	if len(key) == 0 || key[0] == nil {
		return 0
	}
	return max(key[0].Len, 0)
}

// checkKey makes sure that some columns can be compared with those of a table, part by part.
func checkKey(given, own []*formats.Column) error {
	if len(given) != len(own) {
		return refusal("the key has %d columns, not %d", len(given), len(own))
	}
	for i, part := range given {
		if err := checkLength("a column of the key", part, rowsOf(given...)); err != nil {
			return err
		}
		if !areComparable(&part.Type, &own[i].Type) {
			return refusal("column %d of the key is %s, not %s; value.CastKey converts it", i+1, part.Type, own[i].Type)
		}
	}
	return nil
}

// holds reports whether a column has a row, of a type that compares with that of another.
func holds(given *formats.Column, row int, own *formats.Column) bool {
	return given != nil && own != nil && uint(row) < uint(given.Len) && row < slots(given) && areComparable(&given.Type, &own.Type)
}

// holdsKey is the quick checkKey of the methods that take one row.
func holdsKey(given []*formats.Column, row int, own []*formats.Column) bool {
	if len(given) != len(own) {
		return false
	}
	for i, part := range given {
		if !holds(part, row, own[i]) {
			return false
		}
	}
	return true
}

// checkRow says why holdsKey does not hold.
func checkRow(given []*formats.Column, row int, own []*formats.Column) error {
	if holdsKey(given, row, own) {
		return nil
	}
	if err := checkKey(given, own); err != nil {
		return err
	}
	return refusal("the key has no row %d", row)
}

// isInMicros reports whether a type is a date, or a timestamp in microseconds.
func isInMicros(t *formats.Type) bool { return t.IsTime() && t.Unit == formats.Micros }

// holdsTimes reports whether Times has some rows, in a type that a history or bands can use.
func (w When) holdsTimes(from, rows int) bool {
	t := &w.Times.Type
	return (isInMicros(t) || *t == positions) && from >= 0 && from+rows <= min(w.Times.Len, slots(w.Times))
}

// Check returns the error that Match would, and looks nothing up. It tells why a method for one key found nothing.
func (x *Index) Check(key []*formats.Column, when When) error {
	if err := checkKey(key, x.Key); err != nil || when.Times == nil || !x.HasHistory() {
		return err
	}
	if err := checkLength("When.Times", when.Times, rowsOf(key...)); err != nil {
		return err
	}
	switch t := when.Times.Type; {
	case x.Bands != nil && t != positions:
		return refusal("When.Times is %s, and bands need the positions that Bands.Place gives", t)
	case x.Bands == nil && !isInMicros(&t):
		return refusal("When.Times is %s, not dates or timestamps in microseconds", t)
	}
	return nil
}

func (x *Index) checkSurrogateKeys(keys *formats.Column) error {
	if x.Surrogate == nil {
		return refusal("the extract has no surrogate key")
	}
	return checkKey([]*formats.Column{keys}, []*formats.Column{x.Surrogate})
}

// checkConfirm makes every row Invalid if it refuses the columns.
func (x *Index) checkConfirm(key []*formats.Column, rows []int32) error {
	err := checkKey(key, x.Key)
	if err == nil && len(rows) != rowsOf(key...) {
		err = refusal("there are %d keys for %d rows", rowsOf(key...), len(rows))
	}
	if err != nil {
		return (&Matches{Rows: rows}).refuse(len(rows), err)
	}
	return nil
}

// refuse makes every match Invalid, so that a caller who drops the error finds no member.
func (m *Matches) refuse(rows int, err error) error {
	m.Rows, m.Folded = formats.Resize(m.Rows, rows), m.Folded[:0]
	for row := range m.Rows {
		m.Rows[row] = Invalid
	}
	return err
}

// check makes sure that an extract's columns are as its type describes them.
func (e *Extract) check() error {
	rows := rowsOf(e.Key...)
	switch {
	case len(e.Key) == 0:
		return refusal("the extract has no key")
	case rows > MaxRows:
		return refusal("the extract has more than the limit of %d rows", MaxRows)
	case len(e.Excluded) > rows:
		return refusal("Excluded has %d rows, not %d", len(e.Excluded), rows)
	}
	for i, part := range e.Key {
		if err := checkFlat(fmt.Sprintf("Key[%d]", i), part, rows); err != nil {
			return err
		}
	}
	for i, taken := range e.Taken {
		if taken == nil || taken.Len != rows {
			return refusal("Taken[%d] has %d rows, not %d", i, rowsOf(taken), rows)
		}
	}
	if e.Surrogate != nil {
		if err := checkFlat("Surrogate", e.Surrogate, rows); err != nil {
			return err
		}
	}
	return errors.Join(e.checkBound("From", e.From, rows), e.checkBound("To", e.To, rows))
}

func checkFlat(name string, c *formats.Column, rows int) error {
	if err := checkLength(name, c, rows); err != nil || c.Dict == nil {
		return err
	}
	return refusal("%s has a Dict; Column.Flat removes it", name)
}

func (e *Extract) checkBound(name string, bound *formats.Column, rows int) error {
	if bound == nil {
		return nil
	}
	switch t := bound.Type; {
	case e.Bands != nil && t != positions:
		return refusal("%s is %s, and Bands is set; only MakeBands may set it", name, t)
	case e.Bands == nil && (!isInMicros(&t) || t.Kind == formats.Date):
		return refusal("%s is %s, not timestamps in microseconds; convert dates with value.Cast, and numbers with MakeBands", name, t)
	}
	return checkFlat(name, bound, rows)
}

// checkNumbers makes sure that a column can be placed among bands.
func checkNumbers(name string, c *formats.Column) error {
	if err := checkLength(name, c, rowsOf(c)); err != nil {
		return err
	}
	if !c.Type.IsNumber() || c.Type == positions {
		return refusal("%s is %s, and bands need numbers that have not been placed yet", name, c.Type)
	}
	return nil
}

// checkExtract makes sure that a ledger can belong to an extract.
func (l *Ledger) checkExtract(e *Extract) error {
	if e.Surrogate == nil || !areComparable(&e.Surrogate.Type, &l.Surrogate.Type) {
		return refusal("the extract has no surrogate key of the ledger's type, %s", l.Surrogate.Type)
	}
	return checkKey(e.Key, l.Key)
}

// checkIssue makes sure that the ledger's surrogate keys can be made in some way.
func (l *Ledger) checkIssue(n Numbering) error {
	t := &l.Surrogate.Type
	switch {
	case n.Scheme == Natural && (n.Part < 0 || n.Part >= len(l.Key) || !areComparable(&l.Key[n.Part].Type, t)):
		return refusal("the key has no column %d of the surrogate's type, %s", n.Part+1, *t)
	case n.Scheme != Natural && n.Counter == nil && (n.Scheme != Hashed || !t.InBytes()):
		return errors.New("the Numbering has no Counter")
	}
	return nil
}
