package lookup_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/lookup"
)

// Consecutive, ascending and shuffled keys each have their own way of being found.
func TestSurrogatesAgreeWithASearch(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 1))
		var keys, codes, sought []int64
		widestStep := []int64{1, 3, 1 << 40}[seed%3]
		key := int64(-5)
		for row := range random.Int64N(200) {
			key += 1 + random.Int64N(widestStep)
			keys = append(keys, key)
			codes = append(codes, row)
			if random.IntN(1+int(seed%50)) == 0 {
				sought = append(sought, key, key+1)
			}
		}
		shuffle := func(values []int64) {
			if random.IntN(3) == 0 {
				random.Shuffle(len(values), func(i, j int) { values[i], values[j] = values[j], values[i] })
			}
		}
		shuffle(keys)
		shuffle(sought)
		index, err := lookup.Build(lookup.Extract{Key: []*formats.Column{ints(formats.Int64, codes...)}, Surrogate: ints(formats.Int64, keys...)}, lookup.Options{})
		if err != nil {
			t.Fatal(err)
		}
		surrogates := index.Surrogates(nil)
		for i, row := range fault.Must(surrogates.Find(ints(formats.Int64, sought...), &lookup.Matches{})) {
			want := int32(slices.Index(keys, sought[i]))
			if one := surrogates.FindOne(ints(formats.Int64, sought...), i); row != want || one != want {
				t.Fatalf("seed %d: key %d is on row %d, but Find gives %d and FindOne %d", seed, sought[i], want, row, one)
			}
		}
	}
}

func TestConfirmAgreesWithComparingEachKey(t *testing.T) {
	random, usePlainTwins := rand.New(rand.NewPCG(5, 5)), sometimesWithoutAssembly(t)
	for trial := range 60 {
		usePlainTwins(trial%5 == 0)
		const members = 2000
		format := []string{"C%07d", "%d", "a-code-of-more-than-two-words-%d"}[trial%3]
		codes, numbers := numbered(format, members, func(i int) int { return i }), ints(formats.Int64)
		for i := range members {
			numbers.AppendInt(int64(i % 7))
		}
		parts := 1 + trial%2
		index, err := lookup.Build(lookup.Extract{Key: []*formats.Column{codes, numbers}[:parts]}, lookup.Options{})
		if err != nil {
			t.Fatal(err)
		}
		given, rarity := []*formats.Column{texts(), ints(formats.Int64)}, []int{3, 40, 700}[trial/20]
		var rows, want []int32
		for row := range int32(members) {
			code, number, found := string(codes.Bytes(int(row))), numbers.Ints[row], row
			switch random.IntN(5 * rarity) {
			case 0:
				continue
			case 1:
				found = lookup.NotFound
			case 2:
				code += "0"
			case 3:
				code = "x" + code[1:]
			case 4:
				number++
			}
			given[0].AppendString(code)
			given[1].AppendInt(number)
			rows = append(rows, found)
			if code != string(codes.Bytes(int(row))) || parts == 2 && number != numbers.Ints[row] {
				found = lookup.NotFound
			}
			want = append(want, found)
		}
		fault.Assert(index.Confirm(given[:parts], rows, &lookup.Matches{}))
		if !slices.Equal(rows, want) {
			t.Fatalf("trial %d: other rows were confirmed", trial)
		}
	}
}
