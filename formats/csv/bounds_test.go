package csv

import (
	"io"
	"strings"
	"testing"
)

// FuzzBounds expects every bound to be a place where a reading from the top starts a record.
func FuzzBounds(f *testing.F) {
	for _, record := range []string{"1,x\n", "1,\"a\nb\"\r\n", "\"\",\"\"\r", "1,\"\n\",\"\n\"\n2,\"x\"\n", "5\" nail, \"a,\"\"\n\"\n"} {
		f.Add(strings.Repeat(record, 30), uint8(7))
	}
	f.Fuzz(func(t *testing.T, rows string, pieces uint8) {
		text := []byte("a,b\n" + rows)
		file, err := Open("drop.csv", strings.NewReader(string(text)), Options{Delimiter: ","})
		if err != nil || file.WhyWhole() != "" || file.dialect.FirstLine != 2 {
			return
		}
		starts := map[int64]bool{}
		for at := len("a,b\n"); at < len(text); {
			r := parseRecord(text, at, file.syntax, 0)
			if r.openQuote >= 0 {
				return // the file is refused, however it is divided
			}
			starts[int64(at)] = true
			at = pastLineEnd(text, r.end+1)
		}
		bounds, err := file.Bounds(t.Context(), io.NewSectionReader(strings.NewReader(string(text)), 0, int64(len(text))), 1+int(pieces))
		if err != nil {
			t.Fatal(err)
		}
		for _, at := range bounds {
			if !starts[at] {
				t.Fatalf("no record of %q starts at %d", text, at)
			}
		}
	})
}
