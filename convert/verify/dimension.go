package verify

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/factkey/factkey/convert/batch"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/convert/verify/rows"
	"github.com/factkey/factkey/convert/verify/rules"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/source"
)

// dimension is an extract as it is today, with the keys that were issued for it.
// Natural keys are in the form that rules.Keyer gives, and other values as package rules has them.
type dimension struct {
	*job.Dimension
	state *batch.Dimension
	keyer rules.Keyer
	// family holds the dimensions that share this one's surrogate keys, itself first.
	family []*dimension

	extract []batch.Input
	changed bool   // since the latest batch read it
	problem string // why the extract cannot be used, if so

	surrogates []any            // by row of the extract
	taken      map[string][]any // by formats.NameKey, then by row
	periods    map[string][]rules.Period
	owners     map[string]string // the natural key of each surrogate key in the extract

	issued   []issuedKey
	issuedTo map[string]string   // the natural key of each issued key, over the family
	inferred map[string]presence // the surrogate keys in inferred/, over the family
}

// field returns a column of the extract; the job names only such columns, or the extract is not used.
func (d *dimension) field(name string) formats.Field {
	if at := formats.IndexOfField(d.state.Columns, name); at >= 0 {
		return d.state.Columns[at]
	}
	d.problem = fmt.Sprintf("the dimension %s had no column %s", d.Name, fault.Quote(name))
	return formats.Field{Name: name}
}

func (d *dimension) fields(names ...string) []formats.Field {
	fields := make([]formats.Field, len(names))
	for i, name := range names {
		fields[i] = d.field(name)
	}
	return fields
}

func (d *dimension) hasHistory() bool { return d.ValidFrom != "" || d.ValidTo != "" }

// special returns unknown_key or blank_key as a surrogate key.
func (d *dimension) special(key string) any {
	if d.SurrogateKey == "" {
		return nil
	}
	value, _ := rules.Literal(key, d.field(d.SurrogateKey).Type)
	return value
}

// attribute returns what a column of an inferred member holds.
func (d *dimension) attribute(column string) any {
	for _, attribute := range d.Defaults {
		if formats.NameKey(attribute.Column) == formats.NameKey(column) {
			value, _ := rules.Literal(attribute.Value, d.field(column).Type)
			return value
		}
	}
	return nil
}

func (v *verifier) loadDimensions() error {
	v.dimensions = map[string]*dimension{}
	var all []*dimension
	for i := range v.job.Dimensions {
		settings := &v.job.Dimensions[i]
		if state := v.out.State.Dimensions[settings.Name]; state != nil {
			d := &dimension{Dimension: settings, state: state, keyer: rules.Keyer{Case: settings.Case, Trim: settings.Trim}}
			for _, field := range d.fields(d.NaturalKey...) {
				d.keyer.Parts = append(d.keyer.Parts, rules.Part{From: field.Type, To: field.Type})
			}
			v.dimensions[d.Name], all = d, append(all, d)
		}
	}
	if err := v.loadInferred(all); err != nil {
		return err
	}
	for _, d := range all {
		if err := v.loadExtract(d); isData(err) {
			d.changed, d.problem = true, fmt.Sprintf("the extract of %s cannot be read: %s", d.Name, firstLine(err))
		} else if err != nil {
			return err
		}
	}
	return nil
}

func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}

func (v *verifier) loadExtract(d *dimension) error {
	files, err := v.finder.Find(v.ctx, d.Source)
	if err != nil {
		return err
	} else if len(files) == 0 {
		d.changed, d.problem = true, fmt.Sprintf("the extract of %s is gone", d.Name)
		return nil
	}
	for _, file := range files {
		input, err := v.hashes.Of(v.ctx, file)
		if err != nil {
			return err
		}
		d.extract = append(d.extract, input)
	}
	d.changed = !slices.EqualFunc(d.extract, d.state.Extract, func(a, b batch.Input) bool { return a.Hash == b.Hash })
	versions, err := v.readExtract(d, files)
	if err != nil {
		return err
	}
	return d.settle(versions)
}

// takenFrom lists the columns of a dimension that any lookup takes.
func (v *verifier) takenFrom(d *dimension) (names []string) {
	for _, fact := range v.job.Facts {
		for _, lookup := range fact.Lookups {
			for _, take := range lookup.Take {
				if name := formats.NameKey(take.Column); lookup.Dimension == d.Name && !slices.Contains(names, name) {
					names = append(names, name)
				}
			}
		}
	}
	return names
}

// readExtract returns the rows that may match, by natural key.
func (v *verifier) readExtract(d *dimension, files []source.File) (map[string][]rules.Version, error) {
	spec := rows.Spec{Columns: rows.ColumnsOf(d.fields(d.NaturalKey...)), CSV: d.CSV, Header: formats.Names(d.state.Columns)}
	var cursor *rows.Cursor
	// column adds a column to those that are read, and returns its reader. No name gives NULL.
	column := func(name string) func() any {
		if name == "" {
			return func() any { return nil }
		}
		at := len(spec.Columns)
		spec.Columns = append(spec.Columns, rows.Column{Field: d.field(name), Optional: formats.NameKey(name) == formats.NameKey(d.InferredFlag)})
		return func() any { return valueAt(cursor, at) }
	}
	moment := func(name string, open int64) func() int64 {
		read, part := column(name), rules.Part{Spelling: rows.Spelling(d.CSV)}
		if name != "" {
			part.From = d.field(name).Type
		}
		return func() int64 {
			if at, known := part.Moment(read()); known {
				return at
			}
			return open
		}
	}
	surrogate, from, to := column(d.SurrogateKey), moment(d.ValidFrom, rules.Always), moment(d.ValidTo, rules.Forever)
	taken := map[string]func() any{}
	for _, name := range v.takenFrom(d) {
		taken[name] = column(name)
	}
	var filters []func() bool
	for _, filter := range d.Where {
		read, t := column(filter.Column), d.field(filter.Column).Type
		keyer, keys := rules.DefaultKeyer(t), rules.FilterKeys(filter.Values, t)
		filters = append(filters, func() bool {
			key, _ := keyer.Key([]any{read()})
			return !slices.Contains(keys, key)
		})
	}

	d.taken, d.owners = map[string][]any{}, map[string]string{}
	versions := map[string][]rules.Version{}
	cursor = rows.Open(v.ctx, spec, files...)
	defer cursor.Close()
	for row := int32(0); cursor.Next(); row++ {
		if cursor.Flaw() != rows.Sound {
			return nil, &fault.Error{Class: fault.Data, File: cursor.File.Name, Record: cursor.Record, Problem: "the row does not fit the dimension's columns"}
		}
		key := keyAt(cursor, d.keyer)
		version := rules.Version{From: from(), To: to(), Row: row}
		d.surrogates = append(d.surrogates, surrogate())
		if text, isText := d.surrogates[row].(string); isText {
			issuedTo, issued := d.issuedTo[text]
			d.owners[text], version.Placeholder = key, issued && issuedTo == key
		}
		for name, read := range taken {
			d.taken[name] = append(d.taken[name], read())
		}
		if key != rules.Blank && !slices.ContainsFunc(filters, func(excludes func() bool) bool { return excludes() }) {
			versions[key] = append(versions[key], version)
		}
	}
	return versions, cursor.Err()
}

// keyAt returns the natural key in the first columns of a cursor, which have the key's types.
func keyAt(cursor *rows.Cursor, keyer rules.Keyer) string {
	values := make([]any, len(keyer.Parts))
	for i := range values {
		values[i] = valueAt(cursor, i)
	}
	key, _ := keyer.Key(values)
	return key
}

// settle works out which row serves each key when.
func (d *dimension) settle(versions map[string][]rules.Version) error {
	history := rules.History{HasFrom: d.ValidFrom != "", HasTo: d.ValidTo != "", Inclusive: !d.ValidToExclusive, Alike: d.alike}
	if d.Duplicates != job.DuplicatesFail {
		surrogate := d.field(d.SurrogateKey).Type
		history.Prefer = func(a, b int32) int {
			if d.Duplicates == job.DuplicatesMax {
				a, b = b, a
			}
			return compareKeys(d.surrogates[a], d.surrogates[b], surrogate)
		}
	}
	var first *rules.Clash
	d.periods = make(map[string][]rules.Period, len(versions))
	for key, ofKey := range versions {
		periods, clash := history.Periods(ofKey)
		if clash != nil && (first == nil || clash.Row < first.Row) {
			first = clash
		}
		d.periods[key] = periods
		delete(versions, key)
	}
	if first != nil {
		return fault.New(fault.Data, "its rows %d and %d serve one key at once", first.Other+1, first.Row+1)
	}
	return nil
}

func (d *dimension) alike(a, b int32) bool {
	for _, values := range d.taken {
		if values[a] != values[b] {
			return false
		}
	}
	return d.surrogates[a] == d.surrogates[b]
}

// compareKeys orders surrogate keys: numbers by value, and others by their text.
func compareKeys(a, b any, t formats.Type) int {
	x, _ := a.(string)
	y, _ := b.(string)
	if !t.IsInteger() && t.Kind != formats.Decimal {
		return strings.Compare(x, y)
	}
	switch negative := strings.HasPrefix(x, "-"); {
	case negative != strings.HasPrefix(y, "-"):
		return strings.Compare(x, y) // the sign sorts before digits
	case negative:
		x, y = y, x
	}
	return cmp.Or(cmp.Compare(len(x), len(y)), strings.Compare(x, y))
}
