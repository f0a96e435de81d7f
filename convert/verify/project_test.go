package verify_test

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/factkey/factkey/convert"
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/convert/verify"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/parquet"
	"github.com/factkey/factkey/formats/store"
	"github.com/factkey/factkey/formats/value"
)

// tester is what testing.T and rapid.T share.
type tester interface {
	Helper()
	Context() context.Context
	Fatalf(format string, args ...any)
}

// project is a folder with a job, its inputs and its output.
type project struct {
	t      tester
	folder string
}

func (p project) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatalf("%v", err)
	}
}

func (p project) path(name string) string { return filepath.Join(p.folder, filepath.FromSlash(name)) }

func (p project) write(name, text string) {
	p.must(os.MkdirAll(filepath.Dir(p.path(name)), 0o700))
	p.must(os.WriteFile(p.path(name), []byte(text), 0o600))
}

func (p project) read(name string) string {
	data, err := os.ReadFile(p.path(name))
	p.must(err)
	return string(data)
}

func (p project) replace(name, old, replacement string) {
	p.write(name, strings.Replace(p.read(name), old, replacement, 1))
}

func (p project) job() *job.Job {
	p.t.Helper()
	j, err := job.Load(p.path("job.yaml"))
	p.must(err)
	return j
}

// checked makes a run verify its batch before it publishes.
func checked() convert.Options { return checkedInto(new(string)) }

func checkedInto(printed *string) convert.Options {
	return convert.Options{Check: func(ctx context.Context, j *job.Job, out *txlog.Snapshot) error {
		report, err := verify.Run(ctx, j, out, verify.Options{LatestOnly: true})
		if err != nil {
			return err
		}
		var text strings.Builder
		report.Print(&text)
		*printed = text.String()
		return report.Err()
	}}
}

func (p project) run() {
	p.t.Helper()
	_, err := convert.Run(p.t.Context(), p.job(), checked())
	p.must(err)
}

func (p project) rekey() {
	p.t.Helper()
	_, err := convert.Rekey(p.t.Context(), p.job(), checked())
	p.must(err)
}

func (p project) rekeyAll() {
	p.t.Helper()
	_, err := convert.RekeyAll(p.t.Context(), p.job(), checked())
	p.must(err)
}

func (p project) output() *txlog.Snapshot {
	folder, err := store.Open(p.t.Context(), p.path("out"))
	p.must(err)
	out, err := txlog.Read(p.t.Context(), folder)
	p.must(err)
	return out
}

// verify returns the report, and what it prints.
func (p project) verify(o verify.Options) (*verify.Report, string) {
	p.t.Helper()
	report, err := verify.Run(p.t.Context(), p.job(), p.output(), o)
	p.must(err)
	var printed strings.Builder
	report.Print(&printed)
	return report, printed.String()
}

// passes expects every check to pass, and these batches to go unchecked.
func (p project) passes(unchecked ...int) {
	p.t.Helper()
	report, printed := p.verify(verify.Options{})
	var skipped []int
	for _, batch := range report.Unchecked {
		skipped = append(skipped, batch.Batch)
	}
	if report.Err() != nil || !report.OK || !slices.Equal(slices.Compact(skipped), unchecked) {
		p.t.Fatalf("want a pass without batches %v; got %v\n%s", unchecked, report.Err(), printed)
	}
}

// last returns the last Parquet file below a folder of the output.
func (p project) last(folder string) string {
	p.t.Helper()
	files, err := store.Local(filepath.Join(p.folder, "out")).List(p.t.Context(), folder)
	p.must(err)
	if len(files) == 0 {
		p.t.Fatalf("%s has no files", folder)
	}
	return "out/" + files[len(files)-1].Name
}

// sheet is a Parquet file as text, with nil for NULL.
type sheet struct {
	fields []formats.Field
	rows   [][]any
}

func (s *sheet) set(row int, column string, text any) {
	s.rows[row][formats.IndexOfField(s.fields, column)] = text
}

func (s *sheet) remove(row int) { s.rows = slices.Delete(s.rows, row, row+1) }

func (s *sheet) double(row int) { s.rows = slices.Insert(s.rows, row, slices.Clone(s.rows[row])) }

// edit rewrites a Parquet file as another tool would: in another codec, and in small row groups.
func (p project) edit(name string, change func(*sheet)) {
	data := p.read(name)
	file, err := parquet.Open(name, strings.NewReader(data), int64(len(data)))
	p.must(err)
	s := &sheet{fields: slices.Clone(file.Fields())}
	all := make([]int, len(s.fields))
	for i := range all {
		all[i] = i
	}
	for reader := file.Read(all, formats.Demand{}); int64(len(s.rows)) < file.Rows(); {
		split, err := reader.Next()
		p.must(err)
		count, err := split.Decode()
		p.must(err)
		for row := range count {
			values := make([]any, len(all))
			for i := range values {
				column, err := split.Column(i)
				p.must(err)
				if !column.IsNull(row) {
					values[i] = value.Text(column, row)
				}
			}
			s.rows = append(s.rows, values)
		}
	}
	change(s)
	p.writeSheet(name, s)
}

func (p project) writeSheet(name string, s *sheet) {
	schema, err := parquet.NewSchema(s.fields, "gzip")
	p.must(err)
	var data bytes.Buffer
	var encoder parquet.Encoder
	writer := parquet.NewWriter(&data, schema)
	for group := range slices.Chunk(s.rows, len(s.rows)/20+1) {
		encoder.Begin(schema, len(group))
		for i, field := range s.fields {
			column := &formats.Column{Type: field.Type}
			for _, row := range group {
				if text, isText := row[i].(string); isText {
					literal, err := value.Literal(text, field.Type)
					p.must(err)
					column.AppendRow(literal, 0)
				} else {
					column.AppendNulls(1)
				}
			}
			p.must(encoder.Add(column))
		}
		p.must(writer.Append(encoder.Finish()))
	}
	p.must(writer.Close())
	p.write(name, data.String())
}
