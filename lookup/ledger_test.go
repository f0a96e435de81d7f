package lookup_test

import (
	"errors"
	"math"
	"testing"

	"pgregory.net/rapid"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/lookup"
)

var oneText = []formats.Type{formats.Of(formats.String)}

func issue(l *lookup.Ledger, n lookup.Numbering, key string) (int64, error) {
	columns := []*formats.Column{texts(key)}
	missing := l.Describe(columns, 0, lookup.Always)
	member := l.Find(columns, missing)
	if member < 0 {
		var err error
		if member, err = l.Issue(columns, missing, n); err != nil {
			return 0, err
		}
	}
	return l.Surrogate.Ints[member], nil
}

func TestOneKeyForEachMember(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rules, scheme := anyRules.Draw(t, "rules"), rapid.SampledFrom([]lookup.Scheme{lookup.Negative, lookup.Next, lookup.Hashed}).Draw(t, "scheme")
		ledger, numbering := lookup.NewLedger(rules, oneText, formats.Of(formats.Int64)), lookup.Numbering{Scheme: scheme, Counter: &lookup.Counter{Lowest: -1, Highest: 7}}
		keys, members := map[string]int64{}, map[int64]string{}
		for _, text := range rapid.SliceOfN(anyText, 0, 300).Draw(t, "keys") {
			folded := plainFold(rules, text)
			if folded == "" {
				continue
			}
			want, known := keys[folded]
			got, err := issue(ledger, numbering, text)
			switch {
			case known:
			case scheme == lookup.Negative:
				want = -1000 - int64(len(keys))
			case scheme == lookup.Next:
				want = 8 + int64(len(keys))
			default: // a ledger that has seen nothing else agrees
				want, _ = issue(lookup.NewLedger(rules, oneText, formats.Of(formats.Int64)), numbering, folded)
			}
			if other, taken := members[got]; err != nil || got != want || taken && other != folded {
				t.Fatalf("%q got %d (%v), want %d", text, got, err, want)
			}
			keys[folded], members[got] = got, folded
		}
	})
}

func TestOverflow(t *testing.T) {
	for scheme, counter := range map[lookup.Scheme]lookup.Counter{lookup.Next: {Highest: math.MaxInt32 - 1}, lookup.Negative: {Lowest: math.MinInt32 + 1}} {
		ledger, numbering := lookup.NewLedger(lookup.Rules{}, oneText, formats.Of(formats.Int32)), lookup.Numbering{Scheme: scheme, Counter: &counter}
		if _, err := issue(ledger, numbering, "last"); err != nil {
			t.Errorf("the last key: %v", err)
		}
		if key, err := issue(ledger, numbering, "one more"); !errors.Is(err, lookup.ErrOverflow) {
			t.Errorf("got key %d, %v", key, err)
		}
	}
}

func TestReconciling(t *testing.T) {
	ledger := lookup.NewLedger(lookup.Rules{}, oneText, formats.Of(formats.Int64))
	for row := range 3 {
		fault.Must(ledger.Restore([]*formats.Column{texts("same", "other", "late")}, ints(formats.Int64, -1000, -1001, -1002), row, lookup.Always))
	}
	build := func(keys *formats.Column, surrogates ...int64) *lookup.Index {
		index, err := lookup.Build(lookup.Extract{Key: []*formats.Column{keys}, Surrogate: ints(formats.Int64, surrogates...)}, lookup.Options{Issued: ledger})
		if err != nil {
			t.Fatal(err)
		}
		return index
	}
	index := build(texts("SAME", "other", "Other"), -1000, -1001, 8)
	if got := [3]int32(fault.Must(ledger.Arrivals(index, ledger.Key))); got != [3]int32{0, 2, lookup.NotFound} || ledger.CheckAgainst(index, nil) != nil {
		t.Errorf("the real member must win over its placeholder: got rows %v", got)
	}
	stranger := build(texts("a", "stranger"), 1, -1002)
	err := ledger.CheckAgainst(stranger, nil)
	if collision, ok := errors.AsType[*lookup.Collision](err); !ok || collision.Member != 2 || collision.Row != 1 {
		t.Errorf("a key given to a stranger: got %v", err)
	}
	if err := ledger.CheckAgainst(stranger, func(lookup.Collision) bool { return true }); err != nil {
		t.Errorf("an excused collision: got %v", err)
	}
}
