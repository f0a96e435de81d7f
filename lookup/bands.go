package lookup

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/value"
)

// Bands lets numbers take the place of times in a history. It gives each number a position, which
// compares with those of the bounds exactly as the numbers do.
//
// A position is the number's nearest float64, as an integer of the same order. So it means the same
// under tomorrow's extract, and can be remembered. Only among bounds that a float64 cannot tell
// apart is it moved by a few steps.
type Bands struct {
	edges []edge // the distinct bounds, in order
	// isPlain says that every bound is a float64, in its own position.
	isPlain bool
}

type edge struct {
	number
	position int64
}

// number is a value of any numeric type. A float stands for its shortest decimal, so 0.1 equals 0.10.
type number struct {
	nearest float64
	digits  string // empty if nearest stands for just this value
}

func (n number) String() string {
	return cmp.Or(n.digits, strconv.FormatFloat(n.nearest, 'f', -1, 64))
}

func (n number) compare(other number) int {
	if n.nearest != other.nearest || n.digits == other.digits {
		return cmp.Compare(n.nearest, other.nearest)
	}
	a, _ := new(big.Rat).SetString(n.String()) // only finite numbers have digits
	b, _ := new(big.Rat).SetString(other.String())
	return a.Cmp(b)
}

func (n number) position() int64 {
	size := int64(math.Float64bits(math.Abs(n.nearest)))
	if n.nearest < 0 {
		return -size
	}
	return size
}

// numberAt returns the value of a row, unless it is NULL or NaN.
func numberAt(c *formats.Column, row int) (_ number, isNumber bool) {
	// Every decimal of so few digits is the shortest of its float, and the division rounds rightly.
	const exactUnits, exactScale = 1e15, 22
	t := &c.Type
	switch {
	case c.IsNull(row):
		return number{}, false
	case t.Kind == formats.Float64:
		f := math.Float64frombits(uint64(c.Int(row)))
		return number{nearest: f}, !math.IsNaN(f)
	}
	if units, fits := unitsAt(c, row); fits && -exactUnits < units && units < exactUnits && t.Scale <= exactScale {
		return number{nearest: float64(units) / math.Pow10(t.Scale)}, true
	}
	text := value.Text(c, row)
	f, err := strconv.ParseFloat(text, 64)
	n := number{nearest: f}
	if strings.Contains(text, ".") {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	if t.Kind != formats.Float32 && text != n.String() {
		n.digits = text
	}
	return n, err == nil && !math.IsNaN(f)
}

// unitsAt returns an integer, or a decimal without its point, if an int64 holds that.
func unitsAt(c *formats.Column, row int) (units int64, fits bool) {
	if c.Type.Precision > formats.MaxIntPrecision {
		wide := c.Bytes(row)
		units = int64(binary.BigEndian.Uint64(wide[8:]))
		return units, int64(binary.BigEndian.Uint64(wide)) == units>>63
	}
	units = c.Int(row)
	return units, c.Type.Kind != formats.Float32 && (c.Type.Kind != formats.Uint64 || units >= 0)
}

// MakeBands replaces the numbers in From and To by their positions.
func (e *Extract) MakeBands() error {
	bounds := slices.DeleteFunc([]**formats.Column{&e.From, &e.To}, func(c **formats.Column) bool { return *c == nil })
	var edges []edge
	for _, column := range bounds {
		if err := checkNumbers("a bound", *column); err != nil {
			return err
		}
		for row := range (*column).Len {
			if n, isNumber := numberAt(*column, row); isNumber {
				edges = append(edges, edge{n, n.position()})
			}
		}
	}
	slices.SortFunc(edges, func(a, b edge) int { return a.compare(b.number) })
	e.Bands = &Bands{edges: slices.Compact(edges), isPlain: true}
	e.Bands.spread()
	for _, column := range bounds {
		placed := &formats.Column{}
		e.Bands.place(placed, *column)
		*column = placed
	}
	return nil
}

// spread leaves a position between any two bounds.
func (b *Bands) spread() {
	for i := range b.edges {
		e := &b.edges[i]
		if i > 0 {
			e.position = max(e.position, b.edges[i-1].position+2)
		}
		b.isPlain = b.isPlain && e.digits == "" && e.position == e.number.position()
	}
}

// Place sets dst to the positions of some numbers. A column of another type is an error, and gives NULLs.
func (b *Bands) Place(dst, numbers *formats.Column) error {
	if err := checkNumbers("the column", numbers); err != nil {
		dst.Reset(positions)
		dst.AppendNulls(rowsOf(numbers))
		return err
	}
	b.place(dst, numbers)
	return nil
}

func (b *Bands) place(dst, numbers *formats.Column) {
	dst.Reset(positions)
	dst.Len, dst.Ints = numbers.Len, formats.Resize(dst.Ints, numbers.Len)
	for row := range dst.Ints {
		switch n, isNumber := numberAt(numbers, row); {
		case !isNumber:
			dst.Ints[row] = 0
			dst.SetNull(row)
		case b.isPlain && n.digits == "":
			dst.Ints[row] = n.position()
		default:
			dst.Ints[row] = b.search(n)
		}
	}
}

func (b *Bands) search(n number) int64 {
	next, isBound := slices.BinarySearchFunc(b.edges, n, func(e edge, n number) int { return e.compare(n) })
	if isBound {
		return b.edges[next].position
	}
	position := n.position()
	if next > 0 {
		position = max(position, b.edges[next-1].position+1)
	}
	if next < len(b.edges) {
		position = min(position, b.edges[next].position-1)
	}
	return position
}

// Text spells the number at a position.
func (b *Bands) Text(position int64) string {
	if at, isBound := slices.BinarySearchFunc(b.edges, position, func(e edge, p int64) int { return cmp.Compare(e.position, p) }); isBound {
		return b.edges[at].String()
	}
	size := math.Float64frombits(uint64(max(position, -position)))
	return number{nearest: math.Copysign(size, float64(position))}.String()
}
