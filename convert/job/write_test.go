package job_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/csv"
	"github.com/factkey/factkey/formats/fault"
)

// anyText favours what YAML gives a meaning.
var anyText = rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{
	"", " ", "null", "~", "NULL", "no", "007", "1e3", "2024-01-01", "<<", "*a", "&a", "!a", "a: b", "a #b", "- a", "[a]", "{a}", "a, b", "|", "%a", "---",
	"a\nb\n", "a\r\n", "\ta ", `\N`, `"`, "'", "\x00", "\x1a", "\ufeff", "\ufffd", "\u2028", "${HOME}", strings.Repeat("long text ", 30),
}))

type jobMaker struct {
	*rapid.T
	names int
}

func pick[T any](m *jobMaker, options ...T) T { return rapid.SampledFrom(options).Draw(m.T, "option") }

func some[T any](m *jobMaker, item func() T) (items []T) {
	for range pick(m, 0, 1, 2) {
		items = append(items, item())
	}
	return items
}

func (m *jobMaker) text() string { return strings.ReplaceAll(anyText.Draw(m.T, "text"), "\u0085", "") }

// name is never blank, and never the same twice.
func (m *jobMaker) name() string {
	m.names++
	return m.text() + "#" + strconv.Itoa(m.names) + "#" + m.text()
}

func (m *jobMaker) path() string {
	return pick(m, "a.csv", "*.csv", "007", "null", "a b/#c: d.csv", "s3://bucket/[ab]", "$x/{y}", "./~")
}

func (m *jobMaker) limit() *job.Limit {
	return pick(m, nil, &job.Limit{}, &job.Limit{Amount: 1e21}, &job.Limit{Amount: rapid.Float64Range(0, 100).Draw(m.T, "share"), Percent: true})
}

func (m *jobMaker) csv() job.CSV {
	c := job.CSV{
		Delimiter: pick(m, "", ",", "\t", "|", "||", " "), Quote: pick(m, "", csv.Quoted, csv.Unquoted), Escape: pick(m, "", csv.Escaped, csv.Unescaped),
		Columns: some(m, m.name), Encoding: pick(m, "", "latin1"), Nulls: pick(m, nil, []string{}, some(m, m.text)), Decimal: pick(m, "", ".", ","),
		DateFormat: pick(m, "", "%d/%m/%Y"), Skip: pick(m, 0, 2), Trailer: pick(m, 0, 1), Totals: pick(m, "", csv.NoTotals),
	}
	c.NoHeader = len(c.Columns) > 0 && pick(m, false, true)
	return c
}

func (m *jobMaker) table(name string) job.Table {
	types := []formats.Type{{}, formats.Of(formats.Date), formats.Of(formats.UUID), {Kind: formats.Decimal, Precision: 19, Scale: 4}}
	return job.Table{
		Name: name, Was: pick(m, "", m.name()), Source: append(some(m, m.path), m.path()), CSV: m.csv(),
		Rename:  some(m, func() job.Rename { return job.Rename{From: m.name(), To: m.name()} }),
		Derive:  some(m, func() job.Derived { return job.Derived{Column: m.name(), Expression: m.name()} }),
		Types:   some(m, func() job.ColumnType { return job.ColumnType{Column: m.name(), Type: pick(m, types...)} }),
		Where:   some(m, func() job.Filter { return job.Filter{Column: m.name(), Values: append(some(m, m.text), m.text())} }),
		Control: pick(m, job.Control{}, job.Control{Pattern: `^"T",(?P<rows>\d+)`, File: pick(m, "", "{stem}.ctl")}),
	}
}

func (m *jobMaker) dimension(name string) job.Dimension {
	return job.Dimension{
		Table: m.table(name), Latest: pick(m, false, true), NaturalKey: []string{m.name()}, SurrogateKey: m.name(),
		Case: pick(m, "", job.CaseIgnore, job.CaseExact), Trim: pick(m, "", job.TrimNone), Duplicates: pick(m, "", job.DuplicatesMax),
		UnknownKey: pick(m, "-1", m.text()), BlankKey: pick(m, "-1", m.text()), NewKeys: pick(m, "", job.NewKeysHash), InferredFlag: pick(m, "", m.name()),
		Defaults:  some(m, func() job.Default { return job.Default{Column: pick(m, m.name(), m.name()), Value: m.text()} }),
		ValidFrom: m.name(), ValidTo: pick(m, "", m.name()), ValidToExclusive: pick(m, false, true), Cache: pick(m, "", job.CacheDisk), MaxLost: m.limit(),
		Aliases: pick(m, nil, &job.Aliases{Source: []string{m.path()}, From: []string{m.name()}, To: []string{m.name()}, CSV: m.csv()}),
	}
}

func (m *jobMaker) lookup() job.Lookup {
	l := job.Lookup{
		Dimension: pick(m, "no", "007"), Columns: pick(m, nil, []string{m.name()}), As: m.name(), AsOf: pick(m, job.Now, m.name()),
		Take:      some(m, func() job.Take { return job.Take{As: pick(m, "", m.name()), Column: m.name()} }),
		OnMissing: pick(m, "", job.Infer, job.Hold), OnBlank: pick(m, "", job.Fail), QuietBlanks: pick(m, false, true), MaxMissing: m.limit(),
	}
	for range pick(m, 0, 1, 4) {
		l.Else = &job.Fallback{Dimension: "NO", Columns: []string{m.name()}, AsOf: pick(m, "", m.name()), Else: l.Else}
	}
	return l
}

func (m *jobMaker) job() *job.Job {
	fact := job.Fact{
		Table: m.table("null"), BadRows: job.Reject, MaxBadRows: m.limit(), ChangedFiles: pick(m, "", job.ChangedAppend), RepeatedFiles: pick(m, "", job.RepeatedSkip),
		Unique: []string{m.name()}, Existing: some(m, m.path), Drop: some(m, m.name), PartitionBy: pick(m, nil, []string{"day" + m.name()}),
		Lookups: some(m, m.lookup), Optional: some(m, m.name), NewColumns: pick(m, "", job.NewColumnsAdd),
		Audit: pick(m, job.Audit{}, job.Audit{Load: m.name(), Batch: m.name(), File: m.name(), Record: m.name()}),
	}
	return &job.Job{
		Output: pick(m, "", "out", "no", "s3://bucket/a b"), Compression: pick(m, "", "none"), TableFormat: pick(m, "", job.DeltaTables),
		KeepDays: pick(m, nil, new(0), new(30)), TimeZone: pick(m, "", "Europe/Oslo"),
		Dimensions: []job.Dimension{m.dimension("no"), m.dimension("007")}, Facts: []job.Fact{fact},
	}
}

func TestWrittenJobLoadsAsItWas(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "job.yaml")
	rapid.Check(t, func(t *rapid.T) {
		j := (&jobMaker{T: t}).job()
		want := j.Clone()
		want.File, want.Dir = file, dir
		fault.Assert(want.Validate())
		for _, written := range []*job.Job{j, want} {
			data, err := written.YAML()
			if err != nil {
				t.Fatal(err)
			}
			fault.Assert(os.WriteFile(file, data, 0o600))
			if got := fault.Must(job.Load(file)); settingsOf(got) != settingsOf(want) {
				t.Fatalf("%s\ngives %s\nwant  %s", data, settingsOf(got), settingsOf(want))
			}
		}
	})
}

func TestEverySettingIsWritten(t *testing.T) {
	j := parse(t, everySetting)
	expectSame(t, parse(t, string(fault.Must(j.YAML()))), j)
}

func TestWritingRefusesWhatWouldBeMisread(t *testing.T) {
	t.Setenv("DROP", "${DROP}")
	edits := map[string]func(*job.Fact){
		"source.0: a job file would read":  func(f *job.Fact) { f.Source[0] = "${DROP}/a.csv" },
		"delimiter: a job file would read": func(f *job.Fact) { f.CSV.Delimiter = "TAB" },
		"is not UTF-8":                     func(f *job.Fact) { f.Drop = []string{"caf\xe9"} },
		"cannot declare the type":          func(f *job.Fact) { f.Types = []job.ColumnType{{Column: "a", Type: formats.Of(formats.Int8)}} },
		"larger than the limit":            func(f *job.Fact) { f.Drop = []string{strings.Repeat("a", job.MaxFileSize)} },
		"there is no dimension":            func(f *job.Fact) { f.Lookups = []job.Lookup{{Dimension: "other"}} },
		"nested deeper": func(f *job.Fact) {
			f.Lookups = []job.Lookup{{Dimension: "shop"}}
			for n := range 5 {
				f.Lookups[0].Else = &job.Fallback{Dimension: "shop", Columns: []string{strconv.Itoa(n)}, Else: f.Lookups[0].Else}
			}
		},
	}
	if runtime.GOOS != "windows" {
		edits["parts folders"] = func(f *job.Fact) { f.Source[0] = `a\b.csv` }
	}
	for want, edit := range edits {
		j := &job.Job{
			Dimensions: []job.Dimension{{Table: job.Table{Name: "shop", Source: []string{"shop.csv"}}, NaturalKey: []string{"code"}}},
			Facts:      []job.Fact{{Table: job.Table{Name: "sales", Source: []string{"a.csv"}}}},
		}
		edit(&j.Facts[0])
		if data, err := j.YAML(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %.200q and %v, want %q", data, err, want)
		}
	}
}
