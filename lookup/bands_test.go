package lookup

import (
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/value"
)

func TestPositionsCompareAsTheNumbersDo(t *testing.T) {
	texts := []string{
		"0", "-1", "1", "0.1", "0.10000000000000001", "0.3", "9.99", "9.9999999999999999", "10", "10.000000000000000001", "-0.000000000000000001",
		"9007199254740992", "9007199254740993", "9007199254740994", "-9007199254740993", "9223372036854775806", "9223372036854775807", "18446744073709551615",
	}
	random := rand.New(rand.NewPCG(1, 2))
	column := func() *formats.Column {
		names := []string{"int32", "int64", "uint64", "float32", "float64", "decimal(9,2)", "decimal(18,16)", "decimal(38,18)", "decimal(38,0)"}
		kind, _ := formats.ParseType(names[random.IntN(len(names))])
		c := &formats.Column{Type: kind}
		for range 1 + random.IntN(12) {
			if one, err := value.Literal(texts[random.IntN(len(texts))], kind); err == nil {
				c.AppendRow(one, 0)
			}
		}
		return c
	}
	exact := func(c *formats.Column, row int) *big.Rat {
		n, _ := new(big.Rat).SetString(value.Text(c, row))
		return n
	}
	for range 2000 {
		from, to, numbers := column(), column(), column()
		e := Extract{From: from, To: to}
		fault.Assert(e.MakeBands())
		var positions formats.Column
		fault.Assert(e.Bands.Place(&positions, numbers))
		for bounds, placed := range map[*formats.Column]*formats.Column{from: e.From, to: e.To} {
			for i := range bounds.Len {
				for k := range numbers.Len {
					if got, want := big.NewInt(positions.Ints[k]).Cmp(big.NewInt(placed.Ints[i])), exact(numbers, k).Cmp(exact(bounds, i)); got != want {
						t.Fatalf("%s (%s) against %s (%s): got %d, want %d", value.Text(numbers, k), numbers.Type, value.Text(bounds, i), bounds.Type, got, want)
					}
				}
			}
		}
	}
}
