package lookup_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode"

	"golang.org/x/text/unicode/norm"
	"pgregory.net/rapid"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/lookup"
)

func texts(values ...string) *formats.Column {
	c := &formats.Column{}
	for _, v := range values {
		c.AppendString(v)
	}
	return c
}

func ints(kind formats.Kind, values ...int64) *formats.Column {
	return &formats.Column{Type: formats.Of(kind), Len: len(values), Ints: values}
}

func concurrently(n int, task func(int)) {
	var group sync.WaitGroup
	for i := range n {
		group.Go(func() { task(i) })
	}
	group.Wait()
}

func isUnseen(r rune) bool {
	return unicode.IsSpace(r) || strings.ContainsRune("\u200b\u200c\u200d\u200e\u200f\u2060\ufeff", r)
}

// plainFold is the rules written the obvious way.
func plainFold(rules lookup.Rules, text string) string {
	if !rules.KeepLeading {
		text = strings.TrimLeftFunc(text, isUnseen)
	}
	if !rules.KeepTrailing {
		text = strings.TrimRightFunc(text, isUnseen)
	}
	if rules.ExactCase {
		return text
	}
	return strings.Map(func(r rune) rune {
		lowest := r
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			lowest = min(lowest, other)
		}
		return lowest
	}, norm.NFC.String(text))
}

var pieces = []string{
	"a", "A", "k", "K", "\u212a", "s", "ſ", "é", "É", "e\u0301", "σ", "ς", "Σ", "ß", "ẞ", "İ", "ı", "i", "@", "`", "[", "{", "0", "\x10",
	" ", "\t", "\u00a0", "\u3000", "\u200b", "\ufeff", "語", "한", "\u1112\u1161\u11ab", "\u037e", ";", "PREFIX-", "prefix-", "0123456789abcdef",
}

var (
	anyText = rapid.Custom(func(t *rapid.T) string {
		return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 4).Draw(t, "pieces"), "")
	})
	anyRules = rapid.Custom(func(t *rapid.T) lookup.Rules {
		trim := rapid.IntRange(0, 2).Draw(t, "trim")
		return lookup.Rules{ExactCase: rapid.Bool().Draw(t, "exact"), KeepLeading: trim > 0, KeepTrailing: trim > 1}
	})
)

// keyColumns draws n keys, and returns each as it is spelled and as it is folded ("" if blank).
func keyColumns(t *rapid.T, rules lookup.Rules, kinds []formats.Kind, n int, spread int64) (columns []*formats.Column, spelled, folded []string) {
	spelled, folded = make([]string, n), make([]string, n)
	blank := make([]bool, n)
	for _, kind := range kinds {
		c := &formats.Column{Type: formats.Of(kind)}
		for row := range n {
			var text string
			switch {
			case rapid.IntRange(0, 19).Draw(t, "null") == 19:
				c.AppendNulls(1)
			case kind == formats.String:
				text = anyText.Draw(t, "text")
				c.AppendString(text)
			default:
				c.AppendInt(rapid.Int64Range(-3, 3).Draw(t, "int") * spread)
				text = fmt.Sprint(c.Ints[row])
			}
			blank[row] = blank[row] || plainFold(rules, text) == ""
			spelled[row] += fmt.Sprintf("%q", text)
			folded[row] += fmt.Sprintf("%q", plainFold(rules, text))
		}
		columns = append(columns, c)
	}
	for row := range n {
		if blank[row] {
			folded[row] = ""
		}
	}
	return columns, spelled, folded
}

// coded returns the same values through a dictionary of the distinct ones.
func coded(c *formats.Column) *formats.Column {
	dict, result := &formats.Column{Type: c.Type}, &formats.Column{Type: c.Type, Len: c.Len, Nulls: c.Nulls}
	for row := range c.Len {
		code := 0
		for code < dict.Len && !dict.SameValue(code, c, row) {
			code++
		}
		if code == dict.Len {
			dict.AppendRow(c, row)
		}
		result.Codes = append(result.Codes, int32(code))
	}
	dict.Nulls, result.Dict = nil, dict
	return result
}

// sometimesWithoutAssembly returns a function that turns the kernels off or back on, until the test ends.
func sometimesWithoutAssembly(t *testing.T) func(isOff bool) {
	was := formats.UseAssembly
	t.Cleanup(func() { formats.UseAssembly = was })
	return func(isOff bool) { formats.UseAssembly = was && !isOff }
}

func TestMatchesAgreeWithAMap(t *testing.T) {
	usePlainTwins := sometimesWithoutAssembly(t)
	rapid.Check(t, func(t *rapid.T) {
		usePlainTwins(rapid.Bool().Draw(t, "plain twins"))
		rules := anyRules.Draw(t, "rules")
		kinds := rapid.SliceOfN(rapid.SampledFrom([]formats.Kind{formats.String, formats.Int64}), 1, 3).Draw(t, "kinds")
		spread := rapid.SampledFrom([]int64{1, 1 << 61}).Draw(t, "spread")
		rows := rapid.IntRange(0, 60).Draw(t, "members")
		members, memberSpelling, memberKeys := keyColumns(t, rules, kinds, rows, spread)
		surrogates := ints(formats.Int64)
		for _, key := range rapid.Permutation(formats.Sequence(nil, rows)).Draw(t, "surrogates") {
			surrogates.AppendInt(int64(key))
		}
		pick := rapid.SampledFrom([]lookup.Pick{lookup.PickNone, lookup.PickLowest, lookup.PickHighest}).Draw(t, "pick")

		want, firstRepeat := map[string]int32{}, -1
		for row, key := range memberKeys {
			other, repeated := want[key]
			if repeated && firstRepeat < 0 {
				firstRepeat = row
			}
			if key != "" && (!repeated || surrogates.Ints[row] < surrogates.Ints[other] == (pick == lookup.PickLowest)) {
				want[key] = int32(row)
			}
		}
		index, err := lookup.Build(lookup.Extract{Key: members, Surrogate: surrogates}, lookup.Options{Rules: rules, Pick: pick})
		if pick == lookup.PickNone && firstRepeat >= 0 {
			if conflict, ok := errors.AsType[*lookup.Conflict](err); !ok || conflict.Row != firstRepeat || memberKeys[conflict.Earlier] != memberKeys[firstRepeat] {
				t.Fatalf("got %v, want a conflict at row %d", err, firstRepeat+1)
			}
			return
		} else if err != nil {
			t.Fatal(err)
		}

		facts, spelling, keys := keyColumns(t, rules, kinds, rapid.IntRange(1, 80).Draw(t, "facts"), spread)
		for i := range facts {
			if rapid.Bool().Draw(t, "dictionary") {
				facts[i] = coded(facts[i])
			}
		}
		var m lookup.Matches
		fault.Assert(index.Match(facts, lookup.When{}, &m))
		for row, key := range keys {
			member, found := want[key]
			if key == "" {
				member = lookup.Blank
			} else if !found {
				member = lookup.NotFound
			}
			if folded := found && spelling[row] != memberSpelling[member]; m.Rows[row] != member || slices.Contains(m.Folded, int32(row)) != folded {
				t.Fatalf("%s gave %d (folded rows %v), want %d (folded %t)", spelling[row], m.Rows[row], m.Folded, member, folded)
			}
		}
	})
}

func TestFoldingAgreesWithUnicode(t *testing.T) {
	for r := range rune(0x20000) {
		for _, text := range []string{string(r), "e" + string(r), string(r) + "\u0301"} {
			if got, want := string(lookup.Rules{}.AppendFolded(nil, []byte(text))), plainFold(lookup.Rules{}, text); got != want {
				t.Fatalf("%+q folds to %+q, want %+q", text, got, want)
			}
		}
	}
}

func numbered(format string, n int, number func(int) int) *formats.Column {
	c := &formats.Column{}
	for i := range n {
		c.AppendBytes(fmt.Appendf(nil, format, number(i)))
	}
	return c
}

func TestParallelBuildFindsEveryMember(t *testing.T) {
	const members = 150_000
	for _, format := range []string{"C%09d", "customer-%d"} {
		// Each key comes twice, far apart, so different tasks race for it.
		keys, surrogates := numbered(format, 2*members, func(i int) int { return i % members }), ints(formats.Int64)
		for i := range 2 * members {
			surrogates.AppendInt(int64(i ^ 1))
		}
		index, err := lookup.Build(lookup.Extract{Key: []*formats.Column{keys}, Surrogate: surrogates}, lookup.Options{Pick: lookup.PickHighest, Parallel: concurrently})
		if err != nil || index.Duplicates != members {
			t.Fatalf("%v, %+v", err, index)
		}
		var m lookup.Matches
		fault.Assert(index.Match([]*formats.Column{numbered(format, members+1000, func(i int) int { return i })}, lookup.When{}, &m))
		for i, row := range m.Rows {
			if i < members && row != int32(members+i) || i >= members && row != lookup.NotFound {
				t.Fatalf("key %d gave row %d", i, row)
			}
		}
	}
}

func TestBuildOverSeveralRoundsFindsEveryMember(t *testing.T) {
	// The last rows repeat the first, and one key fills the bins of its region.
	const members, again, crowd = 3_300_000, 1000, 5000
	keys, surrogates := ints(formats.Int64), ints(formats.Int64)
	for row := range members + again + crowd {
		member := row % members
		if row >= members+again {
			member = 0
		}
		keys.AppendInt(int64(member) * 1_000_003)
		surrogates.AppendInt(int64(row))
	}
	key := []*formats.Column{keys}
	index, err := lookup.Build(lookup.Extract{Key: key, Surrogate: surrogates}, lookup.Options{Pick: lookup.PickLowest, Parallel: concurrently})
	if err != nil {
		t.Fatal(err)
	}
	if index.Duplicates != again+crowd {
		t.Errorf("found %d duplicates", index.Duplicates)
	}
	var m lookup.Matches
	fault.Assert(index.Match(key, lookup.When{}, &m))
	for row, match := range m.Rows {
		if want := keys.Ints[row] / 1_000_003; int64(match) != want {
			t.Fatalf("row %d gave %d, not %d", row, match, want)
		}
	}
}

func TestSurrogateChecks(t *testing.T) {
	null := ints(formats.Int64, 1, 0, 3)
	null.SetNull(1)
	for name, c := range map[string]struct {
		keys, surrogates *formats.Column
		excluded         []bool
		want             *lookup.Conflict
	}{
		"null":            {texts("a", "b", "c"), null, nil, &lookup.Conflict{Problem: lookup.NullSurrogate, Row: 1, Earlier: 1}},
		"null, left out":  {texts("a", "b", "c"), null, []bool{false, true, false}, nil},
		"shared":          {texts("a", "b", "c"), ints(formats.Int64, 7, 1, 7), nil, &lookup.Conflict{Problem: lookup.SharedSurrogate, Row: 2}},
		"shared text":     {texts("a", "b", "c"), texts("x", "X", "x"), nil, &lookup.Conflict{Problem: lookup.SharedSurrogate, Row: 2}},
		"shared by blank": {texts("a", "b", " "), ints(formats.Int64, 7, 1, 7), nil, &lookup.Conflict{Problem: lookup.SharedSurrogate, Row: 2}},
		"repeated row":    {texts("a", "b", "A "), ints(formats.Int64, 7, 1, 7), nil, nil},
		"two blanks":      {texts("", "b", " "), ints(formats.Int64, -1, 1, -1), nil, nil},
	} {
		_, err := lookup.Build(lookup.Extract{Key: []*formats.Column{c.keys}, Surrogate: c.surrogates, Excluded: c.excluded}, lookup.Options{})
		if got, _ := errors.AsType[*lookup.Conflict](err); (got == nil) != (c.want == nil) || got != nil && *got != *c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func BenchmarkMatch(b *testing.B) {
	for _, c := range []struct {
		name, format string
		members      int
	}{
		{"short/1k", "N%d", 1000}, {"code/20k", "BK-R%d-44", 20_000}, {"code/1M", "CU%010d", 1_000_000},
		{"uuid/1M", "123e4567-e89b-12d3-a456-%012d", 1_000_000}, {"accents/1M", "Straße-é%d", 1_000_000},
	} {
		b.Run(c.name, func(b *testing.B) {
			index, err := lookup.Build(lookup.Extract{Key: []*formats.Column{numbered(c.format, c.members, func(i int) int { return i })}}, lookup.Options{})
			if err != nil {
				b.Fatal(err)
			}
			const rows = 1 << 20
			facts := []*formats.Column{numbered(c.format, rows, func(i int) int { return int(uint64(i) * 0x9e3779b97f4a7c15 >> 32 % uint64(c.members)) })}
			var m lookup.Matches
			for b.Loop() {
				fault.Assert(index.Match(facts, lookup.When{}, &m))
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/rows, "ns/key")
		})
	}
}
