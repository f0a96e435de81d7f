package value

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/factkey/factkey/formats"
)

const benchRows = 8192

func randomTime(layout string) func(*rand.Rand) string {
	return func(r *rand.Rand) string { return time.UnixMicro(r.Int64N(2e15)).UTC().Format(layout) }
}

var benchColumns = []struct {
	name string
	text func(*rand.Rand) string
}{
	{"int", func(r *rand.Rand) string { return strconv.Itoa(r.IntN(1e6)) }},
	{"long", func(r *rand.Rand) string { return strconv.Itoa(r.IntN(1e12)) }},
	{"decimal", func(r *rand.Rand) string { return fmt.Sprintf("%.2f", r.Float64()*5000) }},
	{"wide", func(r *rand.Rand) string { return fmt.Sprint(1 + r.Float64()*5000) }},
	{"float", func(r *rand.Rand) string { return fmt.Sprint(r.Float64() * 0.05) }},
	{"exponent", func(r *rand.Rand) string { return fmt.Sprintf("%.6e", r.Float64()) }},
	{"grouped", func(r *rand.Rand) string { return fmt.Sprintf("%d.%03d,50", 1+r.IntN(99), r.IntN(1000)) }},
	{"bool", func(r *rand.Rand) string { return pick(r, "true", "false") }},
	{"date", randomTime(time.DateOnly)},
	{"american", randomTime("1/2/2006")},
	{"timestamp", randomTime(time.DateTime)},
	{"zoned", randomTime(time.RFC3339Nano)},
	{"text", func(r *rand.Rand) string { return fmt.Sprintf("CU%08d", r.IntN(1e6)) }},
}

func benchTexts(text func(*rand.Rand) string) *formats.Column {
	r, values := seeded(), make([]string, benchRows)
	for i := range values {
		values[i] = text(r)
	}
	return texts(values...)
}

func perValue(b *testing.B, name string, work func()) {
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			work()
		}
		b.ReportMetric(float64(b.Elapsed())/float64(b.N*benchRows), "ns/value")
	})
}

func BenchmarkText(b *testing.B) {
	for _, c := range benchColumns {
		src := benchTexts(c.text)
		var profile Profile
		profile.Observe(src, Settings{})
		perValue(b, "Observe/"+c.name, func() { new(Profile).Observe(src, Settings{}) })
		if field := profile.Infer(""); field.Type.Kind != formats.String {
			var dst formats.Column
			p := NewParser(field, Settings{})
			perValue(b, "Parse/"+c.name, func() {
				dst.Reset(field.Type)
				p.Parse(&dst, src.Data, src.Spans, nil, nil)
			})
		}
	}
}

func BenchmarkCastKey(b *testing.B) {
	integers, stamps := benchTexts(benchColumns[0].text), benchTexts(randomTime(time.DateTime))
	for _, c := range []struct {
		text     *formats.Column
		from, to string
	}{
		{integers, "int32", "int64"}, {integers, "int64", "int32"}, {integers, "decimal(18,1)", "int64"}, {integers, "int64", "string"},
		{integers, "string", "int64"}, {stamps, "timestamp", "date"}, {stamps, "timestamp", "int32"}, {stamps, "string", "date"},
	} {
		var src, dst formats.Column
		Cast(&src, c.text, mustType(b, c.from), Settings{}, nil)
		to := mustType(b, c.to)
		perValue(b, c.from+"-"+c.to, func() { CastKey(&dst, &src, to, Settings{}, nil) })
	}
}
