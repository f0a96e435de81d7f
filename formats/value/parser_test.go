package value

import (
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/factkey/factkey/formats"
)

func TestDeclaredSpellings(t *testing.T) {
	for _, group := range []struct {
		typeName string
		spelling formats.Spelling
		settings Settings
		cases    map[string]string
	}{
		{typeName: "int64", cases: map[string]string{
			"041": "41", "41.0": "41", "+5": "5", " 41\u00a0": "41", "1e3": "1000", "1 234": "1234", "1'234'567": "1234567", "\u22123": "-3",
			"-9223372036854775808": "-9223372036854775808", "9223372036854775808": refused, "41.5": refused, "-": refused, "1 23": refused,
			"1,234": refused, "NaN": refused, "0x10": refused, "1_000": refused, "": null, "  ": null, "NA": null, "#N/A": null, "0e999999999999": "0",
		}},
		{typeName: "int32", settings: Settings{CustomNulls: true}, cases: map[string]string{"2147483647": "2147483647", "2147483648": refused, "NA": refused}},
		{typeName: "uint64", cases: map[string]string{"18446744073709551615": "18446744073709551615", "-1": refused, "-0": "0"}},
		{typeName: "decimal(9,2)", spelling: formats.Spelling{DecimalMark: "."}, cases: map[string]string{
			"1,234.5": "1234.50", "-.25": "-0.25", "1.500": "1.50", "12,34,567.00": "1234567.00", "5.": "5.00", "1.5e2": "150.00",
			"1.505": refused, "10000000": refused, "1,5": refused, "0,123": refused, "1,23,4": refused, ".": refused, "1.2.3": refused,
		}},
		{typeName: "decimal(9,2)", spelling: formats.Spelling{DecimalMark: "."}, settings: Settings{Decimal: ","}, cases: map[string]string{
			"1.234,5": "1234.50", "1\u202f234,5": "1234.50", "1.234": "1234.00", "1,5E+02": "150.00", "1.5": refused,
		}},
		{typeName: "decimal(9,3)", settings: semicolons, cases: map[string]string{"1.234": refused, "1,234": refused, "0.234": "0.234", "1.5": "1.500", "1,5": refused}},
		{typeName: "float64", cases: map[string]string{
			"1.2e-3": "0.0012", "-Infinity": "-Inf", "inf": "Inf", "nan": "NaN", "-0.0": "-0", "0.33333333333333333333": "0.3333333333333333",
			"1e400": refused, "1e-400": refused, "9007199254740993": refused, "1e": refused, "info": refused,
		}},
		{typeName: "bool", cases: map[string]string{"TRUE": "true", "f": "false", "Y": "true", "no": "false", "1": "true", "0.0": "false", "2": refused, "NA": refused}},
		{typeName: "date", cases: map[string]string{
			"2024-02-29": "2024-02-29", "2024/1/5": "2024-01-05", "20241231": "2024-12-31", "5-Jan-2024": "2024-01-05", "Jan 5, 2024": "2024-01-05",
			"05JAN2024": "2024-01-05", "Tuesday, December 31, 2024": "2024-12-31", "2024. 12. 31.": "2024-12-31", "03/03/2024": "2024-03-03",
			"2024-12-31 00:00:00.000": "2024-12-31", "2024-12-31 00:00:01": refused, "2023-02-29": refused, "0000-00-00": refused,
			"31/12/2024": refused, "5-Jan-24": refused, "2024-12/31": refused, "N/A": null,
		}},
		{typeName: "timestamp", spelling: formats.Spelling{DateOrder: monthFirst}, cases: map[string]string{
			"12/31/2024 1:05 PM": "2024-12-31 13:05:00", "1/2/2024, 12:05:09\u202fAM": "2024-01-02 00:05:09", "Jan  5 2024  1:05PM": "2024-01-05 13:05:00",
			"2024-12-31": "2024-12-31 00:00:00", "2024-12-31T01:02:03.1234560": "2024-12-31 01:02:03.123456", "2024-12-31T01:02Z": "2024-12-31 01:02:00",
			"2024-12-31 01:02:03.1234567": refused, "2024-12-31 01:02:03+01": refused, "31/12/2024": refused, "2024-12-31 24:00:00": refused,
			"2024-12-31 13:00 PM": refused, "2024-12-31 01:02:03.": refused,
		}},
		{typeName: "timestamptz", cases: map[string]string{
			"2024-01-01 00:30:00+01": "2023-12-31 23:30:00Z", "2024-01-01T00:30:00-0130": "2024-01-01 02:00:00Z", "2024-01-01 00:30:00.5000000 +01:00": "2023-12-31 23:30:00.5Z",
			"2024-01-01 00:30:00 UTC": "2024-01-01 00:30:00Z", "2024-01-01 00:30": "2024-01-01 00:30:00Z", "2024-01-01 00:30:00+1": refused, "2024-01-01 00:30:00 CET": refused,
		}},
		{typeName: "timestamp", spelling: formats.Spelling{DateOrder: monthFirst}, settings: Settings{DateFormat: "%d/%m/%y"}, cases: map[string]string{
			"3/4/68": "2068-04-03 00:00:00", "03/04/69 10:00": "1969-04-03 10:00:00", "03.04.2024": "2024-04-03 00:00:00", "2024-03-04": "2024-03-04 00:00:00", "12/31/24": refused,
		}},
		{typeName: "timestamptz", settings: Settings{DateFormat: "%Y-%j %I.%M.%S.%f %p %z"}, cases: map[string]string{
			"2024-366 01.02.03.5 pm +0100": "2024-12-31 12:02:03.5Z", "2023-366 01.02.03.5 pm +0100": refused,
		}},
		{typeName: "date", settings: Settings{DateFormat: "%Y-%d-%m"}, cases: map[string]string{"2024-01-02": "2024-02-01", "2024-01-13": refused}},
		{typeName: "date", settings: Settings{DateFormat: "%d%m%Y"}, cases: map[string]string{"01022024": "2024-02-01", "1122024": refused}},
	} {
		field := formats.Field{Type: mustType(t, group.typeName), Spelling: group.spelling}
		for text, want := range group.cases {
			if got := parse(t, field, group.settings, text); got != want {
				t.Errorf("%q as %s: got %s, want %s", text, describe(field), got, want)
			}
		}
	}
}

func TestParseAppends(t *testing.T) {
	for _, typeName := range []string{"int32", "decimal(30,0)"} {
		field := formats.Field{Type: mustType(t, typeName)}
		p, dst, src := NewParser(field, Settings{}), formats.Column{Type: field.Type}, texts("1", "-999", "x", "?", "2")
		p.Parse(&dst, src.Data, src.Spans[:1], nil, nil)
		bad := p.Parse(&dst, src.Data, src.Spans, []bool{false, true, false, true, false}, nil)
		p.Parse(&dst, src.Data, src.Spans[4:], nil, nil)
		if got, want := shown(&dst, nil), []string{"1", "1", null, null, null, "2", "2"}; !slices.Equal(got, want) || !slices.Equal(bad, []int32{2}) {
			t.Errorf("%s: got %q with bad %v", typeName, got, bad)
		}
		if len(dst.Nulls) != dst.Len || !field.Type.InBytes() && dst.Ints[2] != 0 {
			t.Errorf("%s: malformed column %+v", typeName, dst)
		}
	}
}

// A value must read the same in a column, where kernels hand over to each other, as it does alone.
func TestColumnsReadAsTheirValuesDo(t *testing.T) {
	r := seeded()
	var values []string
	for range 100 {
		for column, n := pick(r, benchColumns...), r.IntN(100); n > 0; n-- {
			values = append(values, column.text(r))
		}
		values = append(values, randomColumn(r)...)
	}
	src := texts(values...)
	for _, name := range []string{"bool", "int32", "decimal(9,2)", "decimal(38,14)", "float64", "date", "timestamp", "timestamptz"} {
		field := formats.Field{Type: mustType(t, name)}
		dst := formats.Column{Type: field.Type}
		for row, got := range shown(&dst, NewParser(field, semicolons).Parse(&dst, src.Data, src.Spans, nil, nil)) {
			if want := parse(t, field, semicolons, values[row]); got != want {
				t.Fatalf("%q as %s: got %s, want %s", values[row], name, got, want)
			}
		}
	}
}

// exactly is the oracle for integer and decimal types.
func exactly(n *big.Rat, t formats.Type) string {
	power := func(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }
	unscaled := new(big.Rat).Mul(n, new(big.Rat).SetInt(power(t.Scale)))
	fits := unscaled.Num().CmpAbs(power(t.Precision)) < 0
	if t.IsInteger() {
		least, most := integerRange(t.Kind)
		fits = n.Num().Cmp(big.NewInt(least)) >= 0 && n.Num().Cmp(new(big.Int).SetUint64(most)) <= 0
	}
	if !fits || !unscaled.IsInt() {
		return refused
	}
	return n.FloatString(t.Scale)
}

var exactTypes = []string{"int8", "uint16", "int32", "int64", "uint64", "decimal(3,3)", "decimal(9,2)", "decimal(18,0)", "decimal(18,7)", "decimal(19,4)", "decimal(38,0)", "decimal(38,20)"}

func TestNumbersAgainstBig(t *testing.T) {
	r := seeded()
	for range 30_000 {
		text, field := randomNumber(r), formats.Field{Type: mustType(t, pick(r, exactTypes...))}
		n, _ := new(big.Rat).SetString(text)
		field.DecimalMark = pick(r, ".", ",")
		text = strings.Replace(text, ".", field.DecimalMark, 1)
		if got, want := parse(t, field, Settings{}, text), exactly(n, field.Type); got != want {
			t.Fatalf("%q as %s: got %s, want %s", text, field.Type, got, want)
		}
	}
}

func TestFloatsAgainstStrconv(t *testing.T) {
	r := seeded()
	declared := formats.Field{Type: formats.Of(formats.Float64)}
	for range 60_000 {
		text := randomNumber(r)
		if r.IntN(2) == 0 {
			text = strconv.FormatFloat(r.Float64()*math.Pow10(r.IntN(20)-3), 'f', r.IntN(21)-1, 64)
		}
		want, err := strconv.ParseFloat(text, 64)
		n, _ := new(big.Rat).SetString(text)
		got := parse(t, declared, Settings{}, text)
		inRange := err == nil && (want == 0) == (n.Sign() == 0)
		if f, err := strconv.ParseFloat(got, 64); (err != nil || f != want) && inRange && (got != refused || strings.ContainsAny(text, ".e")) || !inRange && got != refused {
			t.Fatalf("%q: got %s, want %v", text, got, want)
		}
		scanned, _ := scanNumber([]byte(text), '.')
		isPrinted := func(precision int) bool {
			printed, ok := new(big.Rat).SetString(strconv.FormatFloat(want, 'e', precision, 64))
			return ok && printed.Cmp(n) == 0
		}
		wantKept := scanned.digits <= formats.MaxPrecision && (isPrinted(-1) || isPrinted(scanned.digits-1))
		if _, kept := scanned.float(64, sameDigits); kept != wantKept {
			t.Fatalf("%q: keeps its digits is %v", text, kept)
		}
	}
}

func TestTimesAgainstTime(t *testing.T) {
	r := seeded()
	for range 30_000 {
		zone := time.FixedZone("", (r.IntN(49)-24)*1800)
		at := time.Date(1000+r.IntN(8999), 1, r.IntN(366), 0, 0, r.IntN(86400), r.IntN(1e6)*1000, zone)
		date := pick(r, "2006-01-02", "2006-01-02", "2006/1/2", "02.01.2006", "2/1/2006", "2-Jan-2006", "January 2, 2006", "Mon, 02 Jan 2006")
		clock := pick(r, "", " 15:04", "T15:04:05", " 15:04:05.999999", " 15:04:05.000000000", " 3:04:05 PM")
		layout := date + clock
		if clock != "" {
			layout += pick(r, "", "Z07:00", " -0700")
		}
		text := at.Format(layout)
		want, err := time.Parse(layout, text)
		if err != nil {
			t.Fatal(err)
		}
		field := profileOf(Settings{}, text, time.Date(2024, 12, 31, 0, 0, 0, 0, zone).Format(layout)).Infer("")
		canonical := map[formats.Kind]string{formats.Date: time.DateOnly, formats.Timestamp: "2006-01-02 15:04:05.999999", formats.TimestampTZ: "2006-01-02 15:04:05.999999Z"}
		if got := parse(t, field, Settings{}, text); got != want.UTC().Format(canonical[field.Type.Kind]) {
			t.Fatalf("%q as %s: got %s, want %v", text, describe(field), got, want)
		}
	}
}

func TestCheckDateFormat(t *testing.T) {
	for _, format := range []string{"%d/%m/%Y", "%F %T.%f%:z", "%-d %B %y", "%Y%j", "%D %I:%M %p", "100%% %a %e %b %Y"} {
		if err := CheckDateFormat(format); err != nil {
			t.Error(err)
		}
	}
	for _, format := range []string{"", "dd/MM/yyyy", "%d/%M/%Y", "%F %", "%F %q", "%F %I:%M", "%F %H:%m", "%F %S", "%m/%Y"} {
		if CheckDateFormat(format) == nil {
			t.Errorf("%q passed", format)
		}
	}
}

func TestExplain(t *testing.T) {
	for _, c := range []struct {
		typeName string
		spelling formats.Spelling
		text     string
		want     string
	}{
		{"date", formats.Spelling{}, "45657.5", "date format in the spreadsheet"},
		{"int32", formats.Spelling{}, "3000000000", `types: {"c": "int64"}`},
		{"int64", formats.Spelling{Inferred: true}, "007", `"string"`},
		{"int64", formats.Spelling{Inferred: true}, "1.25", `"decimal(38,2)"`},
		{"decimal(18,2)", formats.Spelling{Inferred: true}, "1.255", `"decimal(38,3)"`},
		{"decimal(9,2)", formats.Spelling{}, "1.255", `"decimal(18,3)"`},
		{"decimal(18,2)", formats.Spelling{}, "NaN", `"float64"`},
		{"decimal(18,2)", formats.Spelling{DecimalMark: "."}, "1,5", `csv.decimal: ","`},
		{"int64", formats.Spelling{}, "1,234", "csv.decimal"},
		{"date", formats.Spelling{}, "03.04.2024", `csv.date_format to "%d.%m.%Y"`},
		{"date", formats.Spelling{DateOrder: dayFirst}, "12/31/2024", "has the month first"},
		{"date", formats.Spelling{}, "2023-02-29", "not a date that exists"},
		{"date", formats.Spelling{}, "5-Jan-24", "csv.date_format"},
		{"date", formats.Spelling{}, "2024-01-01 10:00", `"timestamp"`},
		{"timestamp", formats.Spelling{}, "2024-01-01 10:00+02", `"timestamptz"`},
		{"timestamp", formats.Spelling{}, "2024-01-01 10:00:00.1234567", "finer"},
		{"bool", formats.Spelling{Inferred: true}, "yes", `"bool"`},
		{"bool", formats.Spelling{}, "NA", "csv.nulls"},
	} {
		err := NewParser(formats.Field{Name: "c", Type: mustType(t, c.typeName), Spelling: c.spelling}, Settings{}).Explain([]byte(c.text))
		if !strings.Contains(err.Error(), c.want) || err.Value != c.text || err.Column != "c" {
			t.Errorf("%q as %s: %q lacks %s", c.text, c.typeName, err, c.want)
		}
	}
}
