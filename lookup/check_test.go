package lookup_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/lookup"
)

type key = []*formats.Column

func wantRefusal(t *testing.T, call string, err error) {
	t.Helper()
	if !errors.Is(err, lookup.ErrColumns) {
		t.Errorf("%s gives %v, want a refusal of its columns", call, err)
	}
}

func TestUnfitKeysFindNothing(t *testing.T) {
	own := key{ints(formats.Date, 0, 1), texts("a", "b")}
	index := fault.Must(lookup.Build(lookup.Extract{Key: own, Surrogate: ints(formats.Int64, 1, 2)}, lookup.Options{}))
	for name, given := range map[string]key{
		"no column":       nil,
		"too few":         own[:1],
		"too many":        {own[0], own[1], own[1]},
		"nil":             {own[0], nil},
		"text for a date": {texts("x", "y"), own[1]},
		"ints for a date": {ints(formats.Int64, 0, 1), own[1]},
		"ints for text":   {own[0], ints(formats.Int64, 0, 1)},
		"unequal lengths": {own[0], texts("a")},
		"no values":       {{Type: formats.Of(formats.Date), Len: 2}, own[1]},
	} {
		t.Run(name, func(t *testing.T) {
			ledger := lookup.NewLedger(lookup.Rules{}, []formats.Type{own[0].Type, own[1].Type}, formats.Of(formats.Int64))
			known := ledger.Describe(own, 1, lookup.Always)
			numbering := lookup.Numbering{Counter: &lookup.Counter{}}
			fault.Must(ledger.Issue(own, known, numbering))

			var m lookup.Matches
			rows := []int32{0, 1}
			wantRefusal(t, "Match", index.Match(given, lookup.When{}, &m))
			wantRefusal(t, "Confirm", index.Confirm(given, rows, &lookup.Matches{}))
			members, err := index.Members(given, &lookup.Matches{})
			wantRefusal(t, "Members", err)
			_, err = ledger.Arrivals(index, given)
			wantRefusal(t, "Arrivals", err)
			_, err = ledger.Issue(given, ledger.Describe(given, 1, lookup.Always), numbering)
			wantRefusal(t, "Issue", err)
			_, err = ledger.Restore(given, index.Surrogate, 1, lookup.Always)
			wantRefusal(t, "Restore", err)

			found := slices.Concat(m.Rows, rows, members, []int32{index.MemberOf(given, 1), int32(ledger.Find(given, known))})
			if slices.Max(found) >= 0 || ledger.Len() != 1 || index.Rules().Same(own, 1, given, 1) {
				t.Errorf("got the matches %v and %d issued keys", found, ledger.Len())
			}
		})
	}
}

func TestTextAgainstDateKey(t *testing.T) {
	index := fault.Must(lookup.Build(lookup.Extract{Key: key{ints(formats.Date, 0, 1)}, Surrogate: ints(formats.Int64, 0, 1)}, lookup.Options{}))
	var m lookup.Matches
	text := texts("2025-03-01")
	wantRefusal(t, "Match", index.Match(key{text}, lookup.When{}, &m))
	if !slices.Equal(m.Rows, []int32{lookup.Invalid}) {
		t.Errorf("got %v", m.Rows)
	}
	_, err := index.Surrogates(nil).Find(text, &m)
	wantRefusal(t, "Find", err)
	if index.HasSurrogate(text) || index.Surrogates(nil).FindOne(text, 0) >= 0 {
		t.Error("text is taken for an integer key")
	}
	_, err = fault.Must(lookup.NewFilter(ints(formats.Date, 0))).Failing(nil, text, &m)
	wantRefusal(t, "Failing", err)
}

func TestUnfitTimes(t *testing.T) {
	code := key{texts("a")}
	history := fault.Must(lookup.Build(lookup.Extract{Key: code, From: ints(formats.Timestamp, 0)}, lookup.Options{}))
	extract := lookup.Extract{Key: code, From: ints(formats.Int64, 0)}
	fault.Assert(extract.MakeBands())
	bands := fault.Must(lookup.Build(extract, lookup.Options{}))
	millis := &formats.Column{Type: formats.Type{Kind: formats.Timestamp, Unit: formats.Millis}, Len: 1, Ints: []int64{5}}
	for _, times := range []*formats.Column{texts("2025-03-01"), ints(formats.Int64, 5), millis, ints(formats.Date, 1, 2)} {
		wantRefusal(t, "a history at "+times.Type.String(), history.Match(code, lookup.When{Times: times}, &lookup.Matches{}))
		wantRefusal(t, "a band at "+times.Type.String(), bands.Match(code, lookup.When{Times: times}, &lookup.Matches{}))
	}
	text := lookup.When{Times: texts("2025-03-01")}
	wantRefusal(t, "Fill", text.Fill(make([]int64, 1), 0))
	if _, isTime := text.At(0); isTime {
		t.Error("text is taken for a time")
	}
	wantRefusal(t, "Place", bands.Bands.Place(&formats.Column{}, texts("5")))
	wantRefusal(t, "a second MakeBands", extract.MakeBands())
}

func TestUnfitExtracts(t *testing.T) {
	code, one := key{texts("a", "b")}, ints(formats.Timestamp, 1)
	repeated := &formats.Column{}
	repeated.Repeat(one, 2)
	for name, extract := range map[string]lookup.Extract{
		"no key":          {},
		"unequal parts":   {Key: key{code[0], one}},
		"a dictionary":    {Key: key{repeated}},
		"short surrogate": {Key: code, Surrogate: one},
		"short bound":     {Key: code, To: one},
		"short taken":     {Key: code, Taken: key{one}},
		"dates as bounds": {Key: code, From: ints(formats.Date, 1, 2)},
		"text as bounds":  {Key: code, From: code[0]},
	} {
		_, err := lookup.Build(extract, lookup.Options{})
		wantRefusal(t, "Build with "+name, err)
		_, err = lookup.Restore(extract, lookup.Rules{}, lookup.Layout{})
		wantRefusal(t, "Restore with "+name, err)
	}
	other := lookup.NewLedger(lookup.Rules{}, []formats.Type{formats.Of(formats.Date)}, formats.Of(formats.Int64))
	extract := lookup.Extract{Key: code, Surrogate: ints(formats.Int64, 1, 2)}
	_, err := lookup.Build(extract, lookup.Options{Issued: other})
	wantRefusal(t, "Build with another ledger", err)
	wantRefusal(t, "CheckAgainst", other.CheckAgainst(fault.Must(lookup.Build(extract, lookup.Options{})), nil))
}
