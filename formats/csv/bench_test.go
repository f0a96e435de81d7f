package csv

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/factkey/factkey/formats"
)

// shape describes a generated file whose columns cycle through integer, date, text and text.
type shape struct {
	name                 string
	columns, bytes       int
	quote, word, lineEnd string
}

func (s shape) generate() (text []byte, fields []formats.Field) {
	random, row := seeded(1), make([]string, s.columns)
	for i := range row {
		row[i] = fmt.Sprint("c", i)
		fields = append(fields, formats.Field{Name: row[i], Type: formats.Of([]formats.Kind{formats.Int64, formats.Date, formats.String, formats.String}[i%4])})
	}
	for len(text) < s.bytes {
		text = append(text, s.quote+strings.Join(row, s.quote+","+s.quote)+s.quote+s.lineEnd...)
		for i := range row {
			switch fields[i].Type.Kind {
			case formats.Int64:
				row[i] = fmt.Sprint(random.IntN(100_000))
			case formats.Date:
				row[i] = fmt.Sprintf("2024-%02d-%02d", 1+random.IntN(12), 1+random.IntN(28))
			default:
				row[i] = fmt.Sprint(s.word, random.IntN(2000))
			}
		}
	}
	return text, fields
}

func BenchmarkRead(b *testing.B) {
	const large = 2 * DefaultSplitBytes
	for _, s := range []shape{
		{"plain", 14, large, "", "word", "\n"},
		{"CRLF", 14, large, "", "word", "\r\n"},
		{"quoted", 14, large, `"`, "word", "\n"},
		{"escaped", 14, large, `"`, `wo""rd`, "\n"},
		{"inches", 14, large, "", `wo"d`, "\n"},
		{"non-ASCII", 14, large, "", "слово", "\n"},
		{"wide", 200, large, "", "word", "\n"},
		{"small", 14, 1 << 20, "", "word", "\n"},
		{"ragged", 14, 1 << 20, "", "wo,rd", "\n"},
	} {
		b.Run(s.name, func(b *testing.B) {
			text, fields := s.generate()
			benchmarkRead(b, text, fields, true)
		})
	}
}

// BenchmarkNext measures the part of reading that cannot run in parallel.
func BenchmarkNext(b *testing.B) {
	text, fields := shape{"quoted", 14, 2 * DefaultSplitBytes, `"`, "word", "\n"}.generate()
	benchmarkRead(b, text, fields, false)
}

func benchmarkRead(b *testing.B, text []byte, fields []formats.Field, decode bool) {
	columns := make([]int, len(fields))
	for i := range columns {
		columns[i] = i
	}
	b.SetBytes(int64(len(text)))
	b.ReportAllocs()
	for b.Loop() {
		file, err := Open("f.csv", bytes.NewReader(text), Options{KeyColumns: []string{"c0"}, SizeHint: int64(len(text))})
		if err != nil {
			b.Fatal(err)
		}
		reader := file.Read(columns, fields)
		for split, err := reader.Next(); err == nil; split, err = reader.Next() {
			if decode {
				if _, err := split.Decode(); err != nil {
					b.Fatal(err)
				}
			}
			split.Release()
		}
	}
}
