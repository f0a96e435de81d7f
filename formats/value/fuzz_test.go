package value

import (
	"math/big"
	"regexp"
	"strings"
	"testing"

	"github.com/factkey/factkey/formats"
)

func FuzzParse(f *testing.F) {
	for _, text := range append([]string{"-1,234.50", "1.5E-3", "12345678901.12345678", "0.9999999999999999999", "-1.25e-03", "12/31/2024 1:05 PM", "2024-02-29T01:02:03.5+01:00", "5-Jan-2024"}, assorted...) {
		f.Add(text, uint8(0))
	}
	cleanNumber := regexp.MustCompile(`^[-+]?\d+(\.\d+)?([eE][-+]?\d{1,3})?$`)
	var types []formats.Type
	for _, name := range flatTypes[1:] {
		types = append(types, mustType(f, name))
	}
	f.Fuzz(func(t *testing.T, text string, choice uint8) {
		s := settingsToTry[int(choice>>1)%len(settingsToTry)]
		for _, to := range types {
			field := formats.Field{Type: to, Spelling: formats.Spelling{Inferred: choice&1 == 1}}
			got := parse(t, field, s, text)
			if choice == 0 && isFixedPoint(to) && cleanNumber.MatchString(text) {
				if n, _ := new(big.Rat).SetString(text); got != exactly(n, to) {
					t.Fatalf("%q as %s: got %s, want %s", text, to, got, exactly(n, to))
				}
			}
			if got == refused && NewParser(field, s).Explain([]byte(text)).Remedy == "" {
				t.Fatalf("%q as %s: no remedy", text, to)
			}
			var key formats.Column
			CastKey(&key, texts(text), to, s, nil)
		}
	})
}

func FuzzInfer(f *testing.F) {
	for i, c := range inferences {
		f.Add(c.values, uint8(i))
	}
	f.Fuzz(func(t *testing.T, values string, choice uint8) {
		checkAgreement(t, settingsToTry[int(choice)%len(settingsToTry)], strings.SplitN(values, "|", 6))
	})
}

func FuzzDateFormat(f *testing.F) {
	f.Add("%d/%m/%y", "31/12/24 10:00")
	f.Add("%Y%j %I:%M:%S.%f %p%z", "2024366 1:02:03.4 PM+01")
	f.Add("%a %e %B %Y%%", "Tue 31 December 2024%")
	f.Add("%Y-%d-%m %T", "2024-01-02 10:00:00")
	f.Fuzz(func(t *testing.T, format, values string) {
		if CheckDateFormat(format) == nil {
			checkAgreement(t, Settings{DateFormat: format}, strings.SplitN(values, "|", 3))
		}
	})
}
