package verify

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dolthub/go-mysql-server/sql"

	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/convert/verify/internal/query"
	"github.com/factkey/factkey/convert/verify/internal/rows"
	"github.com/factkey/factkey/convert/verify/internal/rules"
	"github.com/factkey/factkey/convert/verify/internal/sqlengine/formula"
	"github.com/factkey/factkey/formats"
)

// deriver has the SQL engine compute some columns of a table's `derive`.
type deriver struct {
	table *job.Table
	zone  *time.Location
	// fields are the columns that are read, and then those that are derived.
	fields      []formats.Field
	expressions []string
	reads       [][]int // by expression, the fields that it names
}

func (v *verifier) newDeriver(table *job.Table, read []formats.Field) *deriver {
	return &deriver{table: table, zone: v.job.Location(), fields: slices.Clone(read)}
}

// add appends a column of some recorded type, and returns the fields that it reads. It reports false if one is lacking.
func (d *deriver) add(field formats.Field, expression string) (reads []int, ok bool) {
	compiled, err := d.compile(expression, len(d.fields))
	if err != nil {
		return nil, false
	}
	reads = slices.DeleteFunc(compiled.Reads, func(at int) bool { return at == len(d.fields) })
	d.fields, d.expressions = append(d.fields, field), append(d.expressions, expression)
	d.reads = append(d.reads, reads)
	return reads, true
}

// sourcesOf returns some of the fields' names, with those that each derived one comes from in its place.
func (d *deriver) sourcesOf(names []string) (sources []string) {
	first, isWanted := len(d.fields)-len(d.expressions), make([]bool, len(d.fields))
	for at, field := range slices.Backward(d.fields) {
		switch {
		case !isWanted[at] && formats.IndexOfName(names, field.Name) < 0:
		case at < first:
			sources = append(sources, field.Name)
		default:
			for _, read := range d.reads[at-first] {
				isWanted[read] = true
			}
		}
	}
	slices.Reverse(sources)
	return sources
}

// compile gives an expression so many of the fields, and then the file's name.
func (d *deriver) compile(expression string, fields int) (*formula.Formula, error) {
	var inputs []formula.Input
	for _, field := range append(slices.Clone(d.fields[:fields]), formats.Field{Name: "source_file"}) {
		inputs = append(inputs, formula.Input{Name: field.Name, Type: query.SQLType(operandType(field.Type)), IsZoned: field.Type.Kind == formats.TimestampTZ})
	}
	return formula.Compile(expression, inputs, d.zone, d.table.CSV.DateFormat)
}

// operandType returns text for a type that is no number, date or time.
func operandType(t formats.Type) formats.Type {
	if t.IsTime() || t.IsInteger() || slices.Contains([]formats.Kind{formats.Time, formats.Bool, formats.Decimal, formats.Float32, formats.Float64}, t.Kind) {
		return t
	}
	return formats.Of(formats.String)
}

func operandAt(c *formats.Column, row int) any {
	if operandType(c.Type) != c.Type {
		return rules.Value(c, row)
	}
	operand := query.SQLValue(c, row, c.Type)
	if at, isTime := operand.(time.Time); isTime {
		return at.Truncate(time.Microsecond)
	}
	return operand
}

// These bound what a worker keeps of one expression from batch to batch.
const rememberedInputs, rememberedBytes = 1 << 16, 4 << 20

// derivations is a worker's scratch memory for a deriver.
type derivations struct {
	deriver *deriver
	file    string
	each    []*derivation
}

// derivation evaluates one expression once for each distinct input.
type derivation struct {
	formula  *formula.Formula
	known    map[string]int32 // the row of results, by the inputs' values
	keyBytes int              // of known
	results  formats.Column
	failed   []bool

	key    []byte
	places []int32
	column formats.Column
}

// apply puts the derived columns after those that a batch has of the deriver's, and marks the rows that lack one.
func (s *derivations) apply(d *deriver, batch *rows.Batch, file string) error {
	if d == nil {
		return nil
	}
	first := len(d.fields) - len(d.expressions)
	if s.deriver != d {
		s.deriver, s.each = d, nil
		for i, expression := range d.expressions {
			compiled, err := d.compile(expression, first+i)
			if err != nil {
				return err
			}
			s.each = append(s.each, &derivation{formula: compiled})
		}
	}
	for i, one := range s.each {
		if one.known == nil || file != s.file || one.isFull() {
			one.known, one.keyBytes, one.failed = map[string]int32{}, 0, nil
			one.results.Reset(d.fields[first+i].Type)
		}
		one.run(batch, batch.Columns[:first+i], strings.ToValidUTF8(file, "\uFFFD"))
		batch.Columns = slices.Insert(batch.Columns, first+i, &one.column)
	}
	s.file = file
	return nil
}

func (d *derivation) isFull() bool {
	return len(d.known) > rememberedInputs || d.keyBytes+len(d.results.Data) > rememberedBytes
}

func (d *derivation) run(batch *rows.Batch, columns []*formats.Column, file string) {
	operands := make(sql.Row, len(d.formula.Reads))
	d.places = d.places[:0]
	for row := range batch.Len {
		d.key = d.key[:0]
		for _, at := range d.formula.Reads {
			if at < len(columns) && !columns[at].IsNull(row) {
				d.key = rules.AppendValue(append(d.key, 1), columns[at], row)
			}
			d.key = binary.LittleEndian.AppendUint32(d.key, uint32(len(d.key))) // which tells where each value ends
		}
		place, isKnown := d.known[string(d.key)]
		if !isKnown {
			for i, at := range d.formula.Reads {
				operands[i] = file
				if at < len(columns) {
					operands[i] = operandAt(columns[at], row)
				}
			}
			place = int32(d.results.Len)
			d.known[string(d.key)] = place
			d.keyBytes += len(d.key)
			d.failed = append(d.failed, !d.appendResult(operands))
		}
		d.places = append(d.places, place)
		if d.failed[place] && batch.Flaws[row] == rows.Sound {
			batch.Flaws[row] = rows.Underived
		}
	}
	d.column.Gather(&d.results, d.places)
}

// appendResult appends NULL, and reports false, if the expression fails or its value does not fit the recorded type.
func (d *derivation) appendResult(operands sql.Row) bool {
	const secondsPerDay = 24 * 60 * 60
	result, err := d.formula.Eval(operands)
	at, isTime := result.(time.Time)
	float, isFloat := result.(float64)
	switch kind := d.results.Type.Kind; {
	case err != nil || result == nil:
		d.results.AppendNulls(1)
	case isTime && kind == formats.Date:
		d.results.AppendInt(at.Unix() / secondsPerDay)
	case isTime && d.results.Type.IsTime():
		d.results.AppendInt(at.UnixMicro())
	case isFloat && kind == formats.Float64:
		d.results.AppendInt(int64(math.Float64bits(float)))
	case kind == formats.String:
		d.results.AppendString(d.formula.Text(result))
	default:
		typed := rules.Literal(d.formula.Text(result), d.results.Type)
		d.results.AppendRow(typed, 0)
		return !typed.IsNull(0)
	}
	return err == nil
}

// deriverOf returns the deriver for a load's input, or nil if the fact derives nothing.
func (f *fact) deriverOf(l *load) (*deriver, error) {
	if len(f.job.Derive)+len(f.shape.Derived) == 0 {
		return nil, nil
	}
	if len(f.job.Derive) != len(f.shape.Derived) {
		return nil, unavailable{reason: "the job derives other columns than it did then"}
	}
	d, columns := f.run.newDeriver(&f.job.Table, f.shape.Fields()), f.columnsAt(l.batch)
	for i, column := range f.shape.Derived {
		reads, ok := d.add(column.Field, f.job.Derive[i].Expression)
		if !ok {
			return nil, unavailable{reason: "the SQL engine cannot compute the derived column " + column.Name}
		}
		if slices.ContainsFunc(reads, func(at int) bool { return at < len(columns) && len(columns[at].Widened) > 0 }) {
			return nil, routine("%s is derived from a column that has been widened since", column.Name)
		}
	}
	return d, nil
}

// checkPublishedDerived recomputes derived columns from the published rows, as far as those have their inputs as they were read.
func (f *fact) checkPublishedDerived(l *load) error {
	if len(f.job.Derive) == 0 || len(f.job.Derive) != len(f.shape.Derived) || !f.run.state.hadSameJob(f.run.state.batch) {
		return nil
	}
	// A folder's name does not tell NULL from the empty string.
	isExact := func(field formats.Field) bool {
		return formats.IndexOfName(f.shape.Dropped, field.Name) < 0 && (field.Type.Kind != formats.String || formats.IndexOfName(f.shape.PartitionBy, field.Name) < 0)
	}
	var read []formats.Field
	for i, column := range f.columnsAt(l.batch) {
		if field := f.shape.Source[i].Field; isExact(field) && len(column.Widened) == 0 && field.Type.Kind != formats.Opaque {
			read = append(read, field)
		} else if formats.NameKey(field.Name) == "source_file" {
			return nil // the file's name would be taken for it
		}
	}
	d, published := f.run.newDeriver(&f.job.Table, read), []formats.Field{}
	for i, column := range f.shape.Derived {
		_, ok := d.add(column.Field, f.job.Derive[i].Expression)
		if ok && isExact(column.Field) {
			published = append(published, column.Field)
		}
	}
	if len(published) == 0 {
		return nil
	}
	derive := func(it *item) error { return it.Scratch.derived.apply(d, &it.Batch, l.input) }
	compare := func(it *item) error {
		ch := &it.Scratch
		ch.records, ch.sample = formats.Resize(ch.records, it.Batch.Len), formats.Sequence(ch.sample, it.Batch.Len)
		for row := range ch.records {
			ch.records[row] = it.Before + int64(row) + 1
		}
		found := differences{from: origin{file: it.Batch.File().Name, records: ch.records}}
		for i, field := range published {
			expected := it.Batch.Columns[formats.IndexOfField(d.fields, field.Name)]
			found.compare(f.check(checkValues), field.Name, "", expected, ch.sample, it.Batch.Columns[len(d.fields)+i])
		}
		found.report()
		f.rederived += int64(it.Batch.Len)
		return nil
	}
	reader := rows.NewReader(f.run.ctx, publishedSpec(slices.Concat(read, published)), present(l.files[factsArea])...)
	return f.scanner.Scan(reader, rows.Stage[chunk]{Do: derive}, rows.Stage[chunk]{Do: compare, Ordered: true})
}

// deriverFor returns the deriver of an extract, or nil, and the columns to read for it and for some others. With
// the derived ones, those are then the columns of a batch.
func (v *verifier) deriverFor(d *dimension, names []string) (_ *deriver, read []string, err error) {
	if len(d.job.Derive) == 0 {
		return nil, names, nil
	}
	source := slices.DeleteFunc(slices.Clone(d.state.Columns), func(field formats.Field) bool { return d.job.IsDerived(field.Name) })
	build := func(fields []formats.Field) (*deriver, error) {
		built := v.newDeriver(&d.job.Table, fields)
		for _, derived := range d.job.Derive {
			if _, ok := built.add(d.field(derived.Column), derived.Expression); !ok {
				return nil, unavailable{reason: "the SQL engine cannot compute the derived column " + derived.Column + " of " + d.job.Name}
			}
		}
		return built, nil
	}
	whole, err := build(source)
	if err != nil {
		return nil, nil, err
	}
	names = whole.sourcesOf(slices.Concat(names, formats.Names(whole.fields[len(source):])))
	source = slices.DeleteFunc(source, func(field formats.Field) bool { return formats.IndexOfName(names, field.Name) < 0 })
	built, err := build(source)
	return built, formats.Names(source), err
}
