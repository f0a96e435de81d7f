package rules_test

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/convert/verify/internal/rules"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/value"
)

// fold returns the key of one row, and false if it is invalid.
func fold(keyer rules.Keyer, parts ...*formats.Column) (string, bool) {
	var keys formats.Column
	keyer.Fold(&keys, parts)
	return string(keys.Bytes(0)), !keys.IsNull(0)
}

func textColumns(texts []string) (columns []*formats.Column) {
	for _, text := range texts {
		column := new(formats.Column)
		if text == "NULL" {
			column.AppendNulls(1)
		} else {
			column.AppendString(text)
		}
		columns = append(columns, column)
	}
	return columns
}

func TestSetNumbersKeysAsAMapWould(t *testing.T) {
	var set rules.Set
	var keys, sought formats.Column
	numbers := map[string]int32{}
	// Keys of all lengths around that of an entry, many of which differ only in their padding.
	spell := func(n int) string { return strconv.Itoa(n/20) + strings.Repeat("\x00", n%20) }
	for n := range 5000 {
		key := spell(n * n % 3001)
		if _, known := numbers[key]; !known {
			numbers[key] = int32(len(numbers))
		}
		if n < 100 {
			set.Add([]byte(key))
		}
		keys.AppendString(key)
		sought.AppendString(spell(n))
	}
	added, found := set.AddAll(nil, &keys), set.FindAll(nil, &sought)
	for row := range keys.Len {
		want, known := numbers[string(sought.Bytes(row))]
		if !known {
			want = -1
		}
		if added[row] != numbers[string(keys.Bytes(row))] || found[row] != want || set.Find(sought.Bytes(row)) != want {
			t.Fatalf("row %d was added as %d and found as %d, not %d", row, added[row], found[row], want)
		}
		if got := set.Key(added[row]); string(got) != string(keys.Bytes(row)) {
			t.Fatalf("row %d is kept as %q, not %q", row, got, keys.Bytes(row))
		}
	}
}

// A row alone is too short to be read as whole words, so it takes the plain path.
func TestRowsFoldTogetherAsTheyDoAlone(t *testing.T) {
	text := rapid.StringOfN(rapid.RuneFrom([]rune("aaazzAZ09`{@[ \t\"=!\x7f\x00é\u200b")), 0, 15, 15)
	rapid.Check(t, func(t *rapid.T) {
		keyer := rules.NewKeyer(slices.Repeat([]formats.Type{formats.Of(formats.String)}, rapid.IntRange(1, 3).Draw(t, "parts"))...)
		keyer.Case = rapid.SampledFrom([]job.Case{"", job.CaseExact}).Draw(t, "case")
		keyer.Trim = rapid.SampledFrom([]job.Trim{job.TrimBoth, job.TrimRight, job.TrimNone}).Draw(t, "trim")
		rows := rapid.SliceOfN(rapid.SliceOfN(rapid.OneOf(text, text, rapid.Just("NULL")), len(keyer.Parts), len(keyer.Parts)), 2, 30).Draw(t, "rows")
		parts := textColumns(rows[0])
		for _, row := range rows[1:] {
			for i, column := range textColumns(row) {
				parts[i].Append(column)
			}
		}
		var keys formats.Column
		keyer.Fold(&keys, parts)
		for i, row := range rows {
			if want, _ := fold(keyer, textColumns(row)...); string(keys.Bytes(i)) != want {
				t.Fatalf("%q folds to %q, and alone to %q", row, keys.Bytes(i), want)
			}
		}
	})
}

func TestTextKeys(t *testing.T) {
	for _, c := range []struct {
		a, b  []string
		keyer rules.Keyer
		equal bool
	}{
		{a: []string{"a1\u00a0"}, b: []string{"\tA1"}, equal: true},
		{a: []string{"e\u0301"}, b: []string{"É"}, equal: true},
		{a: []string{"ς"}, b: []string{"Σ"}, equal: true},
		{a: []string{"e"}, b: []string{"é"}},
		{a: []string{"ß"}, b: []string{"ss"}},
		{a: []string{"007"}, b: []string{"7"}},
		{a: []string{"\xfe"}, b: []string{"\xff"}},
		{a: []string{"a"}, b: []string{"A"}, keyer: rules.Keyer{Case: job.CaseExact}},
		{a: []string{" a"}, b: []string{"a"}, keyer: rules.Keyer{Trim: job.TrimRight}},
		{a: []string{"a "}, b: []string{"a"}, keyer: rules.Keyer{Trim: job.TrimRight}, equal: true},
		{a: []string{"a "}, b: []string{"a"}, keyer: rules.Keyer{Trim: job.TrimNone}},
		{a: []string{"ab", "c"}, b: []string{"a", "bc"}},
		{a: []string{"a", "NULL"}, b: []string{" ", "b"}, equal: true}, // both blank
	} {
		c.keyer.Parts = make([]rules.Part, len(c.a))
		a, _ := fold(c.keyer, textColumns(c.a)...)
		if b, _ := fold(c.keyer, textColumns(c.b)...); (a == b) != c.equal {
			t.Errorf("%q and %q give %q and %q", c.a, c.b, a, b)
		}
	}
}

// The two opinions on coercion must agree, or right output would fail.
func TestConversionsAgreeWithCastKey(t *testing.T) {
	var all []formats.Type
	for _, name := range []string{
		"string", "bool", "int8", "int32", "int64", "uint16", "uint64", "float32", "float64", "decimal(5,2)", "decimal(38,0)",
		"date", "timestamp", "timestamp(ms)", "timestamp(ns)", "timestamptz", "uuid",
	} {
		parsed, err := formats.ParseType(name)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, parsed)
	}
	for _, text := range []string{
		"0", "1", "-1", "41", "041", " 41.0", "41.5", "0.1", "-0.25", "1e3", "1,234", "300", "70000", "3000000000", "9007199254740993",
		"18446744073709551615", "1e30", "NaN", "x", "NA", "true", "20241231", "20241332", "2024-12-31", "31.12.2024", "03/04/2024",
		"2024-12-31 23:59:59.1234", "2024-12-31T23:00:00-05:00", "1969-12-31 12:00:00", "9999-12-31", "0001-01-01",
		"123E4567-e89b-12d3-a456-426614174000",
	} {
		for _, from := range all {
			given, err := value.Literal(text, from)
			if err != nil {
				continue
			}
			for _, to := range all {
				var cast formats.Column
				wantValid := len(value.CastKey(&cast, given, to, value.Settings{}, nil)) == 0
				want, _ := fold(rules.NewKeyer(to), &cast)
				got, valid := fold(rules.Keyer{Parts: []rules.Part{{From: from, To: to}}}, given)
				if valid != wantValid || valid && got != want {
					t.Errorf("%s as %s, for a key of %s: got %q, %v; want %q, %v", text, from, to, got, valid, want, wantValid)
				}
			}
		}
	}
}

func TestPeriodsFollowTheRuleForEachMoment(t *testing.T) {
	const halfDay = formats.MicrosPerDay / 2
	rapid.Check(t, func(t *rapid.T) {
		var versions []rules.Version
		for row := range int32(rapid.IntRange(1, 6).Draw(t, "versions")) {
			from := rapid.Int64Range(-6, 6).Draw(t, "from")
			versions = append(versions, rules.Version{From: from * halfDay, To: (from + rapid.Int64Range(1, 5).Draw(t, "length")) * halfDay, Row: row})
		}
		history := rules.History{HasFrom: true, HasTo: true, Inclusive: rapid.Bool().Draw(t, "inclusive"), Prefer: cmp.Compare[int32]}
		periods, _ := history.Periods(slices.Clone(versions))
		for at := int64(-7 * halfDay); at < 14*halfDay; at += halfDay / 2 {
			want := slices.IndexFunc(versions, func(v rules.Version) bool { return v.From <= at && at < v.To })
			for _, end := range []int64{at, at - (at+9*formats.MicrosPerDay)%formats.MicrosPerDay} {
				if want < 0 && history.Inclusive {
					want = slices.IndexFunc(versions, func(v rules.Version) bool { return v.To == end })
				}
			}
			got := slices.IndexFunc(periods, func(p rules.Period) bool { return p.From <= at && at < p.Until })
			if got >= 0 {
				got = int(periods[got].Row)
			}
			if got != want {
				t.Fatalf("at %d: got row %d, want %d", at, got, want)
			}
		}
	})
}

func TestOverlapsClashUnlessOneIsAPlaceholder(t *testing.T) {
	history := rules.History{HasFrom: true, HasTo: true, Alike: func(int32, int32) bool { return false }}
	for _, placeholder := range []bool{false, true} {
		periods, clash := history.Periods([]rules.Version{{From: 0, To: rules.Forever, Placeholder: placeholder}, {From: 5, To: 9, Row: 1}})
		if (clash == nil) != placeholder || placeholder && !slices.Equal(periods, []rules.Period{{From: 5, Until: 9, Row: 1}}) {
			t.Errorf("placeholder %v: got %v, %v", placeholder, periods, clash)
		}
	}
}

func TestTimeOfDayIsCutToMicroseconds(t *testing.T) {
	var text formats.Column
	text.AppendString("10:11:12.1234569")
	converted := rules.Part{From: text.Type, To: formats.Of(formats.Time)}.Convert(&text, 0)
	if got := value.Text(converted, 0); got != "10:11:12.123456" {
		t.Errorf("got %s", got)
	}
}
