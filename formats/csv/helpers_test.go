package csv

import (
	"errors"
	"io"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
)

// null is how tests spell a NULL.
const null = "∅"

// table is all that reading a file gave.
type table struct {
	names  []string
	rows   [][]string
	lines  []int64
	bad    []formats.BadRow // numbered within the file
	splits []int            // the rows of each
	err    *fault.Error
	// isRefused says that err came from decoding, so the rows before it depend on the splits.
	isRefused bool
}

// readTable reads every column, as text unless types names another kind for it.
func readTable(t testing.TB, input io.Reader, o Options, types map[string]formats.Kind) table {
	t.Helper()
	file, err := Open("f.csv", input, o)
	if err != nil {
		return table{err: fault.From(err)}
	}
	defer file.Close()
	var columns []int
	var fields []formats.Field
	for i, name := range file.Names() {
		columns, fields = append(columns, i), append(fields, formats.Field{Name: name, Type: formats.Of(types[name])})
	}
	result := collect(t, file.Read(columns, fields), len(columns))
	result.names = file.Names()
	return result
}

// collect takes all splits before it decodes any, since earlier ones must stay valid.
func collect(t testing.TB, reader formats.Reader, width int) (result table) {
	t.Helper()
	var splits []formats.Split
	for {
		split, err := reader.Next()
		if err != nil {
			if !errors.Is(err, io.EOF) {
				result.err = fault.From(err)
			}
			break
		}
		splits = append(splits, split)
	}
	for _, split := range splits {
		rows, err := split.Decode()
		if err != nil {
			return table{err: fault.From(err), isRefused: true}
		}
		for _, bad := range split.Bad() {
			bad.Row += len(result.rows)
			result.bad = append(result.bad, bad)
		}
		for row := range rows {
			values := make([]string, width)
			for i := range values {
				values[i] = valueAt(t, split, i, row, rows)
			}
			result.rows, result.lines = append(result.rows, values), append(result.lines, split.Line(row))
		}
		result.splits = append(result.splits, rows)
		split.Release()
	}
	return result
}

func valueAt(t testing.TB, split formats.Split, i, row, rows int) string {
	column, err := split.Column(i)
	switch {
	case err != nil || column.Len != rows:
		t.Fatalf("column %d has %d of %d rows: %v", i, column.Len, rows, err)
	case column.Type.Kind != formats.String && column.IsNull(row):
		return null
	case column.Type.Kind != formats.String:
		return strconv.FormatInt(column.Int(row), 10)
	case int(column.Spans[row].End)+32 > len(column.Data):
		t.Fatalf("column %d leaves no room for wide loads", i)
	case column.IsNull(row):
		return null + string(column.Bytes(row))
	}
	return string(column.Bytes(row))
}

// choppy returns its text in reads of random sizes, and sometimes io.EOF together with the last.
type choppy struct {
	text   string
	random *rand.Rand
}

func (c *choppy) Read(buffer []byte) (int, error) {
	n := copy(buffer[:min(len(buffer), 1+c.random.IntN(200))], c.text)
	c.text = c.text[n:]
	if c.text == "" && (n == 0 || c.random.IntN(2) == 0) {
		return n, io.EOF
	}
	return n, nil
}

func seeded(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 1)) }

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }
