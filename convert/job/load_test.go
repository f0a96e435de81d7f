package job_test

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
)

const everySetting = `# A comment, with an é.
output: lake
compression: zstd
dimensions:
  shop:
    source: [dims\shop.csv, 'C:\dims\more.csv']
    natural_key: [country, code]
    surrogate_key: shop_key
    case: exact
    trim: none
    duplicates: max
    unknown_key: -007
    blank_key: 0
    new_keys: next
    inferred_flag: stub
    defaults: {name: "", country: NO, rate: 1.10, opened: 2024-01-01}
    valid_from: start
    valid_to: end
    valid_to_inclusive: false
    where: {live: Y}
    cache: disk
    max_lost: 5
    aliases: {source: dims\xref.csv, from: [country, old], to: [country, code], csv: {delimiter: ";"}}
facts:
  sales:
    source: drops/*.csv # nightly
    types:
      total: decimal(19,4)
      day: date
    csv: {delimiter: \t, header: no, columns: [a, 2], encoding: windows-1252, nulls: [NULL, ~, "\N", \N, ""],
          decimal: ",", date_format: "%d/%m/%Y"}
    was: orders
    rename: {sum: total}
    optional: note
    new_columns: add
    audit: {load: l, batch: n, file: f, record: r}
    max_bad_rows: 1%
    bad_rows: reject
    changed_files: append
    repeated_files: skip
    where: {kind: [007, true, 0x1F, 1_000, .inf]}
    unique: [a, b]
    existing: old.parquet
    drop: note
    partition_by: [day]
    lookups:
    - dimension: SHOP
      columns: [land, shop]
      as: seller
      as_of: day
      take: [size, {town: city, area: region}]
      on_missing: hold
      on_blank: fail
      log_blanks: false
      max_missing: 2.5 %
`

func parse(t *testing.T, text string) *job.Job {
	t.Helper()
	j, err := job.Parse([]byte(text), "job.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return j
}

// settingsOf renders what a job says, without its positions.
func settingsOf(j *job.Job) string { return string(fault.Must(json.MarshalIndent(j, "", " "))) }

func expectSame(t *testing.T, got, want *job.Job) {
	t.Helper()
	if settingsOf(got) != settingsOf(want) {
		t.Errorf("got  %+v %+v\nwant %+v %+v", got.Dimensions, got.Facts, want.Dimensions, want.Facts)
	}
}

func TestEverySettingIsReadAsTyped(t *testing.T) {
	expectSame(t, parse(t, everySetting), &job.Job{
		File: "job.yaml", Dir: ".", Output: "lake", Compression: "zstd", TableFormat: job.ParquetFolders, KeepDays: new(30),
		Dimensions: []job.Dimension{{
			Table:      job.Table{Name: "shop", Source: []string{"dims/shop.csv", "C:/dims/more.csv"}, Where: []job.Filter{{Column: "live", Values: []string{"Y"}}}},
			NaturalKey: []string{"country", "code"}, SurrogateKey: "shop_key", Case: job.CaseExact, Trim: job.TrimNone,
			Duplicates: job.DuplicatesMax, UnknownKey: "-007", BlankKey: "0", NewKeys: job.NewKeysNext, InferredFlag: "stub",
			Defaults: []job.Default{
				{Column: "name"}, {Column: "country", Value: "NO"}, {Column: "rate", Value: "1.10"}, {Column: "opened", Value: "2024-01-01"},
			},
			ValidFrom: "start", ValidTo: "end", ValidToExclusive: true, Cache: job.CacheDisk, MaxLost: &job.Limit{Amount: 5},
			Aliases: &job.Aliases{Source: []string{"dims/xref.csv"}, From: []string{"country", "old"}, To: []string{"country", "code"}, CSV: job.CSV{Delimiter: ";"}},
		}},
		Facts: []job.Fact{{
			Table: job.Table{
				Name: "sales", Was: "orders", Source: []string{"drops/*.csv"}, Rename: []job.Rename{{From: "sum", To: "total"}},
				Types: []job.ColumnType{
					{Column: "total", Type: formats.Type{Kind: formats.Decimal, Precision: 19, Scale: 4}},
					{Column: "day", Type: formats.Of(formats.Date)},
				},
				CSV: job.CSV{
					Delimiter: "\t", NoHeader: true, Columns: []string{"a", "2"}, Encoding: "windows-1252",
					Nulls: []string{"NULL", "~", `\N`, `\N`, ""}, Decimal: ",", DateFormat: "%d/%m/%Y",
				},
				Where: []job.Filter{{Column: "kind", Values: []string{"007", "true", "0x1F", "1_000", ".inf"}}},
			},
			Optional: []string{"note"}, NewColumns: job.NewColumnsAdd, MaxBadRows: &job.Limit{Amount: 1, Percent: true},
			Audit:   job.Audit{Load: "l", Batch: "n", File: "f", Record: "r"},
			BadRows: job.Reject, ChangedFiles: job.ChangedAppend, RepeatedFiles: job.RepeatedSkip,
			Unique: []string{"a", "b"}, Existing: []string{"old.parquet"}, Drop: []string{"note"}, PartitionBy: []string{"day"},
			Lookups: []job.Lookup{{
				Dimension: "shop", Columns: []string{"land", "shop"}, As: "seller", AsOf: "day",
				Take:      []job.Take{{As: "size", Column: "size"}, {As: "town", Column: "city"}, {As: "area", Column: "region"}},
				OnMissing: job.Hold, OnBlank: job.Fail, QuietBlanks: true, MaxMissing: &job.Limit{Amount: 2.5, Percent: true},
			}},
		}},
	})
}

func inUTF16(text string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestWaysOfSavingReadAlike(t *testing.T) {
	windows := strings.ReplaceAll(everySetting, "\n", "\r\n")
	for name, text := range map[string]string{
		"BOM":             "\ufeff" + everySetting,
		"CRLF":            windows,
		"CR":              strings.ReplaceAll(everySetting, "\n", "\r"),
		"UTF-16LE":        inUTF16(windows, binary.LittleEndian),
		"UTF-16BE":        inUTF16(everySetting, binary.BigEndian),
		"no last newline": strings.TrimSpace(everySetting),
		"trailing spaces": strings.ReplaceAll(everySetting, "\n", "  \n"),
		"trailing tabs":   strings.ReplaceAll(everySetting, "\n", "\t\n"),
		"blank lines":     strings.ReplaceAll(everySetting, "\n", "\n \n"),
		"tabbed blanks":   strings.ReplaceAll(everySetting, "\n", "\n\t\n"),
		"tab after colon": strings.ReplaceAll(everySetting, ": ", ":\t"),
		"comments":        strings.ReplaceAll(everySetting, "\n", " # a\n\t# b\n"),
		"indented":        "  " + strings.ReplaceAll(everySetting, "\n", "\n  "),
		"markers":         "%YAML 1.2\n---\n" + everySetting + "...\n",
		"comment first":   "# title\n---\n" + everySetting + "---\n",
	} {
		t.Run(name, func(t *testing.T) { expectSame(t, parse(t, text), parse(t, everySetting)) })
	}
}

func TestShorthandsEqualTheLongForm(t *testing.T) {
	const long = `
dimensions:
  b: {source: [x.csv], natural_key: [code], surrogate_key: id, csv: {delimiter: "\t", nulls: ["NULL"]}}
  a: {source: [y.csv], natural_key: [code], surrogate_key: id, csv: {delimiter: "\t", nulls: ["NULL"]}}
facts:
  f: {source: [f.csv], lookups: [{dimension: a, take: {name: name}}]}
`
	expectSame(t, parse(t, `
dimensions:
  b: &base
    source: x.csv
    natural_key: !!str code
    surrogate_key: id
    csv: {delimiter: tab, nulls: NULL}
  a:
    source: >
      y.csv
    <<: [*base, {surrogate_key: other}]
facts:
  ? f
  : source: f.csv
    lookups:
      dimension: a
      take: name
`), parse(t, long))
}

func TestEmptyCollections(t *testing.T) {
	j := parse(t, "dimensions: {}\nfacts: {f: {source: x, types: {}, lookups: [], drop: [], csv: {nulls: []}}}")
	if nulls := j.Clone().Facts[0].CSV.Nulls; nulls == nil || len(nulls) > 0 {
		t.Errorf("nulls: [] gave %#v", nulls)
	}
}

func TestLoad(t *testing.T) {
	folder := t.TempDir()
	file := filepath.Join(folder, "job.yaml")
	for _, path := range []string{file, folder} {
		if _, err := job.Load(path); err == nil || fault.From(err).Class != fault.Usage || fault.From(err).File != path {
			t.Errorf("%s gave %v", path, err)
		}
	}
	if err := os.WriteFile(file, []byte(everySetting), 0o600); err != nil {
		t.Fatal(err)
	}
	if j, err := job.Load(file); err != nil || j.Dir != folder || j.File != file {
		t.Errorf("got %v, %v", j, err)
	}
}

func TestErrorfFindsTheNearestLine(t *testing.T) {
	j := parse(t, everySetting).Clone()
	for path, line := range map[string]int64{
		"facts.sales.lookups.0.columns": 48, "facts.sales.lookups.0.columns.1": 48, "facts.sales.lookups.0": 47,
		"facts.sales.types.day": 29, "dimensions.shop.csv.nulls": 5, "nothing.here": 0, "": 0,
	} {
		if err := j.Errorf(path, "bad %d", 1); err.Line != line || err.File != "job.yaml" || err.Class != fault.Usage || err.Problem != "bad 1" {
			t.Errorf("%s gave %+v, want line %d", path, *err, line)
		}
	}
}

// scribble changes every value that can be reached from v.
func scribble(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		scribble(v.Elem())
	case reflect.Struct:
		for _, field := range v.Fields() {
			scribble(field)
		}
	case reflect.Slice:
		for i := range v.Len() {
			scribble(v.Index(i))
		}
	default:
		if v.CanSet() {
			v.SetZero()
		}
	}
}

func TestCloneSharesNothing(t *testing.T) {
	j := parse(t, everySetting)
	clone := j.Clone()
	expectSame(t, clone, j)
	scribble(reflect.ValueOf(clone))
	expectSame(t, j, parse(t, everySetting))
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{everySetting, "a: &a [*a]\n<<: *a", "facts:\n\t- ? |\n !x {", `{"facts": {"f": {"source": "\u00e9"}}}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		j, err := job.Parse(data, "job.yaml")
		if err != nil {
			if failure, ok := errors.AsType[*fault.Error](err); !ok || failure.Class != fault.Usage || failure.File != "job.yaml" {
				t.Fatalf("not a usage error: %v", err)
			}
			return
		}
		again := j.Clone()
		if err := again.Validate(); err != nil || !reflect.DeepEqual(again, j) {
			t.Fatalf("a second Validate changed the job: %v", err)
		}
	})
}
