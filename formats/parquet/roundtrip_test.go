package parquet

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/xitongsys/parquet-go-source/buffer"
	xitongsys "github.com/xitongsys/parquet-go/reader"

	"github.com/factkey/factkey/formats"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// randomColumn draws rows from so many distinct values, with the given share of NULLs.
func randomColumn(random *rand.Rand, typeName string, rows, distinct int, nulls float64) *formats.Column {
	t := must(formats.ParseType(typeName))
	n := must(nodeOf(formats.Field{Type: t}))
	c := &formats.Column{Type: t}
	for range rows {
		value := random.IntN(distinct)
		switch {
		case random.Float64() < nulls:
			c.AppendNulls(1)
		case n.physical == typeBytes:
			c.AppendString(strings.Repeat("é", value%11) + fmt.Sprint(value))
		case t.InBytes():
			c.AppendString(fmt.Sprintf("%0*d", n.width(), value))
		case t.Kind == formats.Bool:
			c.AppendInt(int64(value & 1))
		case n.unsigned || n.physical == typeFloat:
			c.AppendInt(int64(uint32(value * 2654435761)))
		default:
			c.AppendInt(int64(value - distinct/2))
		}
	}
	return c
}

func writeFile(t testing.TB, e *Encoder, compression string, columns ...*formats.Column) []byte {
	var fields []formats.Field
	for i, c := range columns {
		fields = append(fields, formats.Field{Name: fmt.Sprint("c", i), Type: c.Type})
	}
	var out bytes.Buffer
	s := must(NewSchema(fields, compression))
	e.Begin(s, columns[0].Len)
	for _, c := range columns {
		check(t, e.Add(c))
	}
	w, g := NewWriter(&out, s), e.Finish()
	check(t, errors.Join(w.Append(g), w.Close()))
	g.Release()
	return out.Bytes()
}

func open(data []byte) (*File, error) {
	return Open("test.parquet", bytes.NewReader(data), int64(len(data)))
}

func eachSplit(f *File, visit func(s formats.Split, rows int) error) error {
	return eachSplitFor(formats.Demand{}, f, visit)
}

func eachSplitFor(demand formats.Demand, f *File, visit func(s formats.Split, rows int) error) error {
	var all []int
	for i := range f.Fields() {
		all = append(all, i)
	}
	for r := f.Read(all, demand); ; {
		s, err := r.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := visit(s, must(s.Decode())); err != nil {
			return err
		}
		s.Release()
	}
}

func readFile(data []byte) (columns []*formats.Column, err error) {
	f, err := open(data)
	if err != nil {
		return nil, err
	}
	for _, field := range f.Fields() {
		columns = append(columns, &formats.Column{Type: field.Type})
	}
	return columns, eachSplit(f, func(s formats.Split, _ int) error {
		for i := range columns {
			c, err := s.Column(i)
			if err != nil {
				return err
			}
			columns[i].Append(c)
		}
		return nil
	})
}

func sameColumn(a, b *formats.Column) bool {
	same := a.Len == b.Len && a.Type == b.Type
	for row := 0; same && row < a.Len; row++ {
		same = a.SameValue(row, b, row)
	}
	return same
}

func TestEveryKindAndFormRoundTrips(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var reused Encoder
	for _, name := range strings.Fields(`string bool int32 int64 float64 decimal(9,2) decimal(18,4) decimal(38,0) date
		timestamp timestamp(ms) timestamp(int96) timestamptz(ns) int8 int16 uint8 uint16 uint32 uint64 float32 uuid binary`) {
		for trial := range 30 {
			rows, distinct := []int{0, 1, 9, 700, 3000}[random.IntN(5)], []int{1, 3, 200, 1 << 30}[random.IntN(4)]
			want := randomColumn(random, name, rows, distinct, []float64{0, 0, 0.02, 0.9, 1}[random.IntN(5)])
			if trial%3 == 0 {
				want = &formats.Column{Type: want.Type, Len: rows, Nulls: want.Nulls, Dict: randomColumn(random, name, 300, distinct, 0)}
				for range rows {
					want.Codes = append(want.Codes, random.Int32N(250))
				}
			}
			compression := []string{"snappy", "zstd", "gzip", "none", Deltas}[trial%5]
			data := writeFile(t, &reused, compression, want)
			if !sameColumn(must(readFile(data))[0], want) {
				t.Fatalf("%s, trial %d: the values changed", name, trial)
			}
			if !bytes.Equal(data, writeFile(t, new(Encoder), compression, want)) {
				t.Fatalf("%s, trial %d: the bytes depend on the encoder's past", name, trial)
			}
			if want.Type.Unit == formats.Int96 {
				continue // Arrow refuses these made-up instants.
			}
			if got := readWithArrow(t, data).NumRows(); got != int64(rows) {
				t.Fatalf("%s, trial %d: Arrow reads %d of %d rows", name, trial, got, rows)
			}
		}
	}
}

func TestASecondImplementationReadsTheValues(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for _, name := range []string{"string", "int64", "int32"} {
		for _, distinct := range []int{1, 5, 3000, 1 << 20} {
			want := randomColumn(random, name, 140_000, distinct, 0.01)
			r := must(xitongsys.NewParquetColumnReader(must(buffer.NewBufferFile(writeFile(t, new(Encoder), "snappy", want))), 1))
			values, _, _, err := r.ReadColumnByIndex(0, int64(want.Len))
			check(t, err)
			got := &formats.Column{Type: want.Type}
			for _, value := range values {
				switch value := value.(type) {
				case string:
					got.AppendString(value)
				case int64:
					got.AppendInt(value)
				case int32:
					got.AppendInt(int64(value))
				default:
					got.AppendNulls(1)
				}
			}
			if !sameColumn(got, want) {
				t.Errorf("%s with %d distinct values: the values changed", name, distinct)
			}
		}
	}
}

func TestALargeRowGroupIsCut(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	rows := wholeRows + 77
	want := []*formats.Column{
		randomColumn(random, "int64", rows, 1<<30, 0.1), randomColumn(random, "string", rows, 1<<30, 0.9),
		randomColumn(random, "date", rows, 50, 0), randomColumn(random, "bool", rows, 2, 0.5),
	}
	data := writeFile(t, new(Encoder), "snappy", want...)
	check(t, eachSplit(must(open(data)), func(_ formats.Split, rows int) error {
		if rows > cutRows {
			return fmt.Errorf("a split of %d rows is too large", rows)
		}
		return nil
	}))
	if !slices.EqualFunc(must(readFile(data)), want, sameColumn) {
		t.Error("the values changed")
	}
}

func TestStatistics(t *testing.T) {
	ints := func(kind formats.Kind, values ...int64) *formats.Column {
		return &formats.Column{Type: formats.Of(kind), Len: len(values), Ints: values}
	}
	texts := func(values ...string) *formats.Column {
		c := new(formats.Column)
		for _, value := range values {
			c.AppendString(value)
		}
		return c
	}
	float := func(v float32) int64 { return int64(math.Float32bits(v)) }
	long := strings.Repeat("x", maxBoundBytes-1)
	for i, test := range []struct {
		column    *formats.Column
		low, high string
	}{
		{ints(formats.Int32, 3, -2, 1), "\xfe\xff\xff\xff", "\x03\x00\x00\x00"},
		{ints(formats.Uint32, 1<<31, 1), "\x01\x00\x00\x00", "\x00\x00\x00\x80"},
		{ints(formats.Float32, 0), "\x00\x00\x00\x80", "\x00\x00\x00\x00"},
		{ints(formats.Float32, float(-1), float(-2), float(2)), "\x00\x00\x00\xc0", "\x00\x00\x00\x40"},
		{ints(formats.Float32, float(1), float(float32(math.NaN()))), "", ""},
		{texts("z", "é", "abcdefghj", "abcdefghi"), "abcdefghi", "é"},
		{texts(long + "é"), long, long[1:] + "y"},
	} {
		test.column.AppendNulls(2)
		s := must(open(writeFile(t, new(Encoder), "none", test.column))).groups[0].chunks[0].statistics
		if s.minimum != test.low || s.maximum != test.high || s.nulls != 2 {
			t.Errorf("case %d: got %q to %q with %d NULLs", i, s.minimum, s.maximum, s.nulls)
		}
	}
}

func BenchmarkChunk(b *testing.B) {
	for _, name := range []string{"int64", "string"} {
		for _, distinct := range []int{5, 20_000, 1 << 20} {
			c := randomColumn(rand.New(rand.NewPCG(4, 4)), name, 150_000, distinct, 0)
			var e Encoder
			f := must(open(writeFile(b, &e, "snappy", c)))
			b.Run(fmt.Sprint("encode/", name, "/", distinct), func(b *testing.B) {
				for b.Loop() {
					writeFile(b, &e, "snappy", c)
				}
			})
			b.Run(fmt.Sprint("decode/", name, "/", distinct), func(b *testing.B) {
				for b.Loop() {
					check(b, eachSplit(f, func(s formats.Split, _ int) error {
						_, err := s.Column(0)
						return err
					}))
				}
			})
		}
	}
}
