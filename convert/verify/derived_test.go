package verify

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/factkey/factkey/convert/internal/derive"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/convert/verify/internal/rows"
	"github.com/factkey/factkey/convert/verify/internal/rules"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/value"
)

var (
	words   = []string{"", " ", "a", "A", "ab-ab", "  x y ", "007", "12", "-5", "12x", "1.50", "1e2", ".5", "9223372036854775808", "Straße", "ÅÄö", "日本語", "é", "ǆ😀", "aXbX", "S12_s7", "a\nb"}
	moments = []string{"2024-03-31", "2024-02-29 23:59:59.5", "2024-10-27T00:30:00Z", "2024-03-31T02:30:00+02:00", "20240101", "16:53", "2023-02-29", "01/02/2024", "x", ""}
	// Clocks change within an hour of these in Berlin, New York, Lord Howe or São Paulo.
	instants = []string{
		"2024-03-31T00:59:59.999999Z", "2024-03-31T01:00:00Z", "2024-03-31T22:00:00Z", "2024-10-27T00:30:00Z", "2024-10-27T01:30:00Z", "2024-03-10T06:59:59Z", "2024-03-10T07:00:00Z",
		"2024-11-03T05:30:00Z", "2024-11-03T06:30:00Z", "2024-04-06T15:00:00Z", "2018-11-04T02:59:59Z", "2018-11-04T03:00:00Z", "2040-12-31T12:00:00Z", "2020-12-31T23:30:00Z", "1969-12-31T23:59:59.5Z", "1890-01-01T00:00:00Z",
	}
	integers = []string{"0", "1", "2", "3", "-1", "-2", "7", "12", "100", "2000", "20240229", "9223372036854775807", "-9223372036854775808"}
)

// randomColumns has the values that each column of the test's table draws from.
var randomColumns = []struct {
	name, kind string
	values     []string
}{
	{"s", "string", words}, {"s2", "string", words}, {"st", "string", moments}, {"u", "uuid", []string{"00112233-4455-6677-8899-aabbccddeeff"}},
	{"n", "int64", integers}, {"n32", "int32", integers[:11]}, {"big", "uint64", []string{"0", "7", "18446744073709551615"}}, {"b", "bool", []string{"true", "false"}},
	{"m", "decimal(9,2)", []string{"0", "1.5", "-1.5", "2.49", "99.99", "100", "-0.01", "9999999.99"}}, {"wide", "decimal(25,4)", []string{"1.5", "-0.5", "12", "123456789012345678901.9995"}},
	{"f", "float64", []string{"0", "0.1", "1.5", "-2.5", "12", "1e30", "1e-9", "NaN"}}, {"f32", "float32", []string{"0.1", "12"}},
	{"d", "date", []string{"2024-03-31", "2021-01-03", "2024-12-30", "2023-01-01", "1900-03-01", "0001-01-01", "9999-12-31"}},
	{"t", "timestamp", []string{"2024-03-31 00:00:00", "2024-03-31 02:30:00", "2024-10-27 02:30:00", "1969-12-31 12:00:00.25"}},
	{"h", "time", []string{"00:00", "16:53", "09:30:15.25"}},
	{"z", "timestamptz", instants}, {"z2", "timestamptz(ns)", append([]string{"1969-12-31T23:59:59.999999999Z"}, instants...)},
}

// grammar has the forms of each kind of expression, in which <x> stands for one of kind x. The first few have no parts.
var grammar = map[byte]struct {
	leaves int
	forms  []string
}{
	's': {10, []string{
		"s", "s2", "s", "st", "u", "source_file", "<w>", "<w>", "<w>", "NULL",
		"CONCAT(<a>, <a>)", "CONCAT(<s>, <w>, <s>)", "LPAD(<a>, <l>, <s>)", "RPAD(<s>, <l>, <w>)", "LEFT(<a>, <i>)", "RIGHT(<s>, <i>)", "SUBSTRING(<s>, <i>)", "SUBSTR(<s>, <i>, <i>)",
		"TRIM(<s>)", "TRIM(LEADING <w> FROM <s>)", "TRIM(TRAILING 'X' FROM <s>)", "TRIM(BOTH <s> FROM <s>)", "UPPER(<s>)", "LOWER(<s>)", "REPLACE(<s>, <s>, <s>)", "REPLACE(<s>, 'a', '')",
		"REGEXP_SUBSTR(<s>, <p>)", "REGEXP_SUBSTR(<s>, <p>, 2, 2, 'i')", "REGEXP_REPLACE(<s>, <p>, <r>)", "REGEXP_REPLACE(<s>, <p>, <r>, 2, 1)", "REGEXP_REPLACE(<s>, '(.)(b)?', '$2-$1')",
		"DATE_FORMAT(<t>, <f>)", "CAST(<a> AS CHAR)", "CAST(<a> AS CHAR(2))", "COALESCE(<s>, <a>)", "NULLIF(<s>, <s>)", "CASE WHEN <c> THEN <s> ELSE <a> END", "CASE <s> WHEN <w> THEN <s> WHEN <s> THEN <w> END",
	}},
	'i': {7, []string{
		"n", "n32", "1", "2", "-2", "0", "NULL",
		"CAST(<s> AS SIGNED)", "CAST(<n> AS SIGNED)", "CAST(<n> AS UNSIGNED)", "YEAR(<t>)", "MONTH(<t>)", "HOUR(<t>)", "HOUR(<h>)", "COALESCE(<i>, <i>)", "CASE WHEN <c> THEN <i> WHEN <c> THEN <c> END",
	}},
	'n': {10, []string{
		"m", "wide", "f", "f32", "big", "n", "1.5", "-0.25", "100", "1e1",
		"<i>", "CAST(<n> AS DECIMAL(5, 1))", "CAST(<s> AS DECIMAL(4, 1))", "CAST(<n> AS DECIMAL(30, 3))", "CAST(<n> AS DECIMAL)", "CAST(<n> AS DOUBLE)", "CAST(<s> AS DOUBLE)", "COALESCE(<n>, <n>)", "NULLIF(<n>, <n>)", "CASE WHEN <c> THEN <n> ELSE <n> END",
	}},
	't': {7, []string{
		"d", "t", "z", "z", "z2", "st", "NULL",
		"DATE(<t>)", "CAST(<t> AS DATETIME)", "CAST(n AS DATE)", "COALESCE(<t>, <t>)", "COALESCE(z, z2)", "COALESCE(<t>, '9999-12-31')", "NULLIF(<t>, '2024-03-31')", "CASE WHEN <c> THEN <t> ELSE '2024-01-01 10:00' END",
	}},
	'c': {4, []string{
		"b", "TRUE", "FALSE", "NULL",
		"(<s> <o> <s>)", "(<n> <o> <n>)", "(<n> <o> <s>)", "(<t> <o> <t>)", "(<t> <o> '2024-03-31 03:00:00')", "(<h> <o> <t>)", "(<h> IN ('9:30', '16:53'))", "(<a> IS NULL)", "(<a> IS NOT NULL)", "(<c> AND <c>)", "(<c> OR <n>)", "(NOT <c>)",
		"(<s> IN (<w>, <w>, 'a'))", "(<n> NOT IN (1, <n>, '12'))", "(<s> IN (<s>, NULL))", "(<n> BETWEEN <n> AND 100)", "(<t> NOT BETWEEN <t> AND <t>)",
	}},
	'a': {0, []string{"<s>", "<s>", "<i>", "<n>", "<t>", "<c>", "<h>"}},
	'h': {2, []string{"h", "h", "CAST(<t> AS TIME)", "COALESCE(<h>, <h>)", "NULLIF(<h>, '16:53')"}},
	'l': {4, []string{"5", "8", "0", "n32"}},
	'o': {6, []string{"=", "<>", "< ", "<=", ">", ">="}},
	'p': {9, []string{"'[0-9]+'", `'\\d'`, "'^.'", "'.$'", "'a*'", "''", `'\\bs'`, "'X|ß'", "'[^a-z]'"}},
	'r': {4, []string{"''", "'é'", "'[$0]'", `'\\$'`}},
	'f': {4, []string{"'%Y-%m'", "'%y %M %b %c %d %e %j %W %a %w %U %x-%v %%é'", "'%H %k %h %I %l %i %s %S %f %p'", "'%Y%m%d %T %r'"}},
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

func randomExpression(random *rand.Rand, kind byte, depth int) string {
	if kind == 'w' {
		return "'" + pick(random, words) + "'"
	}
	forms := grammar[kind].forms
	if leaves := grammar[kind].leaves; depth <= 0 && leaves > 0 {
		forms = forms[:leaves]
	}
	var text strings.Builder
	for form := pick(random, forms); form != ""; {
		if len(form) >= 3 && form[0] == '<' && form[2] == '>' {
			text.WriteString(randomExpression(random, form[1], depth-formats.Bit(kind != 'a')))
			form = form[3:]
		} else {
			text.WriteByte(form[0])
			form = form[1:]
		}
	}
	return text.String()
}

// columnSplit is a decoded split of some columns.
type columnSplit []*formats.Column

func (s columnSplit) Decode() (int, error)                  { return s[0].Len, nil }
func (s columnSplit) Bad() []formats.BadRow                 { return nil }
func (s columnSplit) Column(i int) (*formats.Column, error) { return s[i], nil }
func (s columnSplit) Stored(int) formats.Stored             { return nil }
func (s columnSplit) Line(int) int64                        { return 0 }
func (s columnSplit) Release()                              {}

// randomRows returns the same rows twice: plainly, and with some columns in dictionaries.
func randomRows(random *rand.Rand, pools []*formats.Column, n int) (plain, mixed columnSplit) {
	for _, pool := range pools {
		encoded, hasNulls := &formats.Column{Type: pool.Type, Len: n, Dict: pool}, random.IntN(3) > 0
		for row := range n {
			encoded.Codes = append(encoded.Codes, random.Int32N(int32(pool.Len)))
			if hasNulls && random.IntN(5) == 0 {
				encoded.SetNull(row)
			}
		}
		flat := encoded.Flat(&formats.Column{})
		plain, mixed = append(plain, flat), append(mixed, pick(random, columnSplit{flat, encoded}))
	}
	return plain, mixed
}

func TestKernelsAgreeWithTheSQLEngine(t *testing.T) {
	const expressions = 3000
	var fields []formats.Field
	var pools []*formats.Column
	for _, column := range randomColumns {
		kind, _ := formats.ParseType(column.kind)
		pool := &formats.Column{Type: kind}
		for _, text := range column.values {
			single, err := value.Literal(text, kind)
			if err != nil {
				t.Fatal(err)
			}
			pool.AppendRow(single, 0)
		}
		fields, pools = append(fields, formats.Field{Name: column.name, Type: kind}), append(pools, pool)
	}
	accepted, failures := 0, 0
	for seed := range uint64(expressions) {
		random := rand.New(rand.NewPCG(seed, 0))
		j := &job.Job{TimeZone: pick(random, []string{"", "Europe/Berlin", "America/New_York", "Australia/Lord_Howe", "America/Sao_Paulo"})}
		table := &job.Table{CSV: job.CSV{DateFormat: pick(random, []string{"", "%d/%m/%Y"})}, Derive: []job.Derived{
			{Column: "x", Expression: randomExpression(random, 'a', 1+random.IntN(3))},
			{Column: "y", Expression: pick(random, []string{"x", "CONCAT(x, s)", "x IS NULL", "COALESCE(LEFT(x, 2), 'none')"})},
		}}
		j.Facts = []job.Fact{{Table: *table}}
		if err := derive.Check(j); err != nil {
			t.Fatalf("%s: %v", table.Derive[0].Expression, err)
		}
		program, err := derive.Of(table).Bind(j, "", table, fields)
		if err != nil {
			continue // such as a literal that is no number
		}
		accepted++
		oracle := (&verifier{job: j}).newDeriver(table, fields)
		for i, field := range program.Fields() {
			if _, ok := oracle.add(field, table.Derive[i].Expression); !ok {
				t.Fatalf("the SQL engine refuses %s", table.Derive[i].Expression)
			}
		}
		// Both sides keep their memory from one split to the next.
		var split derive.Split
		var scratch derivations
		for _, file := range []string{"till_S12.csv", "till_S12.csv", "7"} {
			plain, mixed := randomRows(random, pools, 1+random.IntN(40))
			batch := &rows.Batch{Len: plain[0].Len, Columns: plain, Flaws: make([]rows.Flaw, plain[0].Len)}
			if err := errors.Join(split.Compute(program, mixed, batch.Len, file), scratch.apply(oracle, batch, file)); err != nil {
				t.Fatal(err)
			}
			if difference := firstDifference(&split, batch, fields); difference != "" {
				t.Errorf("seed %d, zone %q: %q\n%s", seed, j.TimeZone, table.Derive, difference)
				failures++
				break
			}
		}
		if failures == 10 {
			t.FailNow()
		}
	}
	if accepted < expressions*3/4 {
		t.Errorf("only %d of %d expressions were accepted", accepted, expressions)
	}
}

func TestLongDerivedValuesAreNotKeptFromBatchToBatch(t *testing.T) {
	const batches, rowsEach, width = 20, 1000, 1000
	number, text := formats.Field{Name: "n", Type: formats.Of(formats.Int64)}, formats.Field{Name: "x", Type: formats.Of(formats.String)}
	oracle := (&verifier{job: &job.Job{}}).newDeriver(&job.Table{}, []formats.Field{number})
	if _, ok := oracle.add(text, fmt.Sprintf("LPAD(n, %d, '0')", width)); !ok {
		t.Fatal("the SQL engine refuses the expression")
	}
	var scratch derivations
	for first := 0; first < batches*rowsEach; first += rowsEach {
		var numbers formats.Column
		numbers.Reset(number.Type)
		for n := range rowsEach {
			numbers.AppendInt(int64(first + n))
		}
		batch := &rows.Batch{Len: rowsEach, Columns: []*formats.Column{&numbers}, Flaws: make([]rows.Flaw, rowsEach)}
		if err := scratch.apply(oracle, batch, "sales.csv"); err != nil {
			t.Fatal(err)
		}
		if got, want := string(batch.Columns[1].Bytes(7)), fmt.Sprintf("%0*d", width, first+7); got != want {
			t.Fatalf("row %d is %s, want %s", first+7, got, want)
		}
		if kept := len(scratch.each[0].results.Data); kept > rememberedBytes+rowsEach*width {
			t.Fatalf("%d bytes are kept after %d rows", kept, first+rowsEach)
		}
	}
}

func firstDifference(got *derive.Split, want *rows.Batch, source []formats.Field) string {
	for row := range want.Len {
		isBad := slices.ContainsFunc(got.Bad(), func(bad formats.BadRow) bool { return bad.Row == row })
		for at := len(source); at < len(want.Columns); at++ {
			column, _ := got.Column(at)
			if column.Len == want.Len && isBad == (want.Flaws[row] != rows.Sound) && rules.SameValue(column, row, want.Columns[at], row) {
				continue
			}
			text := fmt.Sprintf("the kernels give %s (%s, bad: %v) and the engine %s (flaw %d) for", show(column, row), column.Type, isBad, show(want.Columns[at], row), want.Flaws[row])
			for i, field := range source {
				text += fmt.Sprintf(" %s=%s", field.Name, show(want.Columns[i], row))
			}
			return text
		}
	}
	return ""
}
