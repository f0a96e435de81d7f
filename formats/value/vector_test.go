package value

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/factkey/factkey/formats"
)

// bothWays parses some texts with and without the vector kernels, and wants the same of each.
func bothWays(t *testing.T, field formats.Field, settings Settings, texts []string) {
	t.Helper()
	text := formats.Column{Type: formats.Of(formats.String)}
	for _, value := range texts {
		text.AppendString(value)
	}
	parse := func(useAssembly bool) (formats.Column, []int32) {
		defer func(was bool) { formats.UseAssembly = was }(formats.UseAssembly)
		formats.UseAssembly = formats.UseAssembly && useAssembly
		column := formats.Column{Type: field.Type}
		bad := NewParser(field, settings).Parse(&column, text.Data, text.Spans, nil, nil)
		return column, bad
	}
	got, gotBad := parse(true)
	want, wantBad := parse(false)
	for row, value := range texts {
		if got.Ints[row] != want.Ints[row] || got.IsNull(row) != want.IsNull(row) {
			t.Fatalf("%s %q: got %d, NULL %t; want %d, NULL %t", field.Type, value, got.Ints[row], got.IsNull(row), want.Ints[row], want.IsNull(row))
		}
	}
	if !slices.Equal(gotBad, wantBad) {
		t.Fatalf("%s: bad rows %v, want %v", field.Type, gotBad, wantBad)
	}
}

// sometimesSpoiled changes, adds or drops a character in one text of twenty.
func sometimesSpoiled(r *rand.Rand, text string) string {
	const characters = "00123456789--+.,/: e\x00\xb0\xff"
	at, other := r.IntN(len(text)), string([]byte{characters[r.IntN(len(characters))]})
	switch r.IntN(80) {
	case 0, 1:
		return text[:at] + other + text[at+1:]
	case 2:
		return text[:at] + other + text[at:]
	case 3:
		return text[:at] + text[at+1:]
	}
	return text
}

func TestVectorsReadNumbersAsTheScalarKernelsDo(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 600 {
		kinds := []formats.Kind{formats.Int8, formats.Int32, formats.Uint32, formats.Int64, formats.Decimal, formats.Decimal, formats.Decimal}
		field := formats.Field{Type: formats.Of(kinds[r.IntN(len(kinds))])}
		field.Inferred = r.IntN(2) == 0
		if field.Type.Kind == formats.Decimal {
			field.Type.Precision = 1 + r.IntN(formats.MaxIntPrecision)
			field.Type.Scale = r.IntN(field.Type.Precision + 1)
		}
		settings := Settings{Decimal: []string{"", ".", ","}[r.IntN(3)]}
		longest, texts := 1+r.IntN(17), make([]string, 300)
		for i := range texts {
			text := []string{"", "", "-"}[r.IntN(3)] + fmt.Sprint(r.Uint64N(pow10[1+r.IntN(longest)]))
			if scale := field.Type.Scale; scale > 0 {
				text += fmt.Sprintf("%c%0*d", (settings.Decimal + ".")[0], scale, r.Uint64N(pow10[scale]))
			}
			texts[i] = sometimesSpoiled(r, text)
		}
		bothWays(t, field, settings, texts)
	}
}

func TestVectorsReadDatesAsTheScalarKernelDoes(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	var texts []string
	for day := time.Date(0, 12, 1, 0, 0, 0, 0, time.UTC); day.Year() <= 9999; day = day.AddDate(0, 0, 1+r.IntN(30)) {
		texts = append(texts, sometimesSpoiled(r, day.Format(time.DateOnly)))
	}
	for month := range 20 {
		for day := range 34 {
			texts = append(texts, fmt.Sprintf("2023-%02d-%02d", month, day), "2023-01-01", "2023-01-01", "2023-01-01", "2023-01-01")
		}
	}
	bothWays(t, formats.Field{Type: formats.Of(formats.Date)}, Settings{}, texts)
}

func TestVectorsTakeCleanValues(t *testing.T) {
	if !formats.UseAssembly {
		t.Skip("the processor has no vector kernels")
	}
	for kind, value := range map[formats.Type]string{
		formats.Of(formats.Int64):                        "-123456789012345",
		formats.Of(formats.Date):                         "2024-12-31",
		{Kind: formats.Decimal, Precision: 12, Scale: 2}: "0.50",
	} {
		text := formats.Column{Type: formats.Of(formats.String)}
		for range 16 {
			text.AppendString(value)
		}
		if done := NewParser(formats.Field{Type: kind}, Settings{}).parseVectors(make([]int64, 8), text.Data, text.Spans[4:12]); done != 8 {
			t.Errorf("%s: took %d of 8 values", kind, done)
		}
	}
}
