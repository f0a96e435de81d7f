package source

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/csv"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/value"
)

// finding is what one file shows.
type finding struct {
	fields []formats.Field
	own    int        // the fields that are not partitions
	rows   int64      // -1 for CSV
	values []observed // for each of a CSV file's own fields
	// amounts has, by field, the text of a Parquet file that is to be read as numbers of an open currency.
	amounts map[int]*observed
	aside   families // the rows with these strays are not observed
}

type observed struct {
	profile  value.Profile
	complete bool // profile has every value in the file
}

func newFinding(t *Table) *finding {
	found := &finding{fields: t.fields, own: t.own, rows: t.Rows()}
	if t.IsCSV() {
		found.values = make([]observed, t.own)
	}
	return found
}

var errEnough = errors.New("no more values are needed")

// examineIfParquet finds nothing in a CSV file.
func (in *inspection) examineIfParquet(ctx context.Context, f File, threads int) (*finding, error) {
	if !hasParquetExtension(f.Name) {
		file, err := openInput(ctx, f)
		if err != nil {
			return nil, err
		}
		file.file.Close()
		if !file.isParquet() {
			return nil, nil
		}
	}
	return in.examine(ctx, f, threads)
}

// examine reads a file for as long as a column wants more values.
func (in *inspection) examine(ctx context.Context, f File, threads int) (*finding, error) {
	t, err := Open(ctx, f, in.CSV)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	found := newFinding(t)
	if !t.IsCSV() {
		return found, in.examineAmounts(ctx, t, found, threads)
	}
	found.aside = in.aside
	return found, found.scan(ctx, t, threads, func(i, _ int) bool { return in.wants(found, i) })
}

// examineAmounts finds the currency signs in a Parquet file's text. A sample goes without them.
func (in *inspection) examineAmounts(ctx context.Context, t *Table, found *finding, threads int) error {
	found.amounts = map[int]*observed{}
	var columns []int
	for i, field := range t.fields[:t.own] {
		rule := in.ruleFor(field.Name)
		if field.Type.Kind == formats.String && !rule.ignored && rule.fixed != nil && value.HasOpenCurrency(*rule.fixed) {
			columns, found.amounts[i] = append(columns, i), &observed{complete: !in.Sample}
		}
	}
	if in.Sample || len(columns) == 0 {
		return nil
	}
	var mutex sync.Mutex
	return Each(ctx, t.parquet.Read(columns, formats.Demand{}), threads, func(_ int, s formats.Split, _ int) error {
		for k, i := range columns {
			text, err := s.Column(k)
			if err != nil {
				return err
			}
			var profile value.Profile
			profile.ObserveCurrencies(text, t.textSettings)
			mutex.Lock()
			found.amounts[i].profile.Merge(&profile)
			mutex.Unlock()
		}
		return nil
	})
}

// wants asks about one column of a file, counting in what earlier waves found.
func (in *inspection) wants(found *finding, i int) bool {
	t := in.tallyOf(found.fields[i].Name)
	profile := t.profile
	profile.Merge(&found.values[i].profile)
	return !found.values[i].complete && t.wants(&profile, in.Sample)
}

// examineSample reads every column at the start of a file, then goes on with those that want more.
func (in *inspection) examineSample(ctx context.Context, f File, threads int) (*finding, error) {
	const splits = 2
	options := in.CSV
	options.SplitBytes = sampleBytes / splits
	t, err := Open(ctx, f, options)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	found := newFinding(t)
	err = found.scan(ctx, t, 1, func(i, done int) bool { return done < splits && !in.ruleFor(found.fields[i].Name).ignored })
	if err != nil {
		return nil, err
	}
	for i := range found.values {
		if in.wants(found, i) {
			// Starting again costs little, and gives large splits of just these columns.
			again, err := Open(ctx, f, in.CSV)
			if err != nil {
				return nil, err
			}
			defer again.Close()
			if !slices.Equal(again.fields, found.fields) {
				return nil, changedFault(f.Name)
			}
			return found, found.scan(ctx, again, threads, func(i, _ int) bool { return in.wants(found, i) })
		}
	}
	return found, nil
}

// scan observes each column of a CSV file until wanted, which is told the number of splits taken
// in so far, declines. Splits are observed in parallel but taken in in order, so that where a
// column stops does not depend on timing.
func (found *finding) scan(ctx context.Context, t *Table, threads int, wanted func(column, done int) bool) error {
	var columns []int
	for i := range found.values {
		if wanted(i, 0) || found.aside[formats.NameKey(found.fields[i].Name)] != value.NoFamily {
			columns = append(columns, i)
		}
	}
	if len(columns) == 0 {
		return nil
	}
	var (
		mutex   sync.Mutex
		waiting = map[int][]value.Profile{}
		done    int
		stopped = make([]atomic.Bool, len(columns))
		left    = len(columns)
	)
	byColumn := found.aside.of(t, columns)
	err := Each(ctx, t.readText(columns), threads, func(index int, s formats.Split, rows int) error {
		texts, err := t.textsOf(s, len(columns))
		if err != nil {
			return err
		}
		blankStrayRows(texts, byColumn, t.csv.Settings(), rows)
		profiles := make([]value.Profile, len(columns))
		for k, text := range texts {
			if !stopped[k].Load() {
				profiles[k].Observe(text, t.csv.Settings())
			}
		}
		mutex.Lock()
		defer mutex.Unlock()
		for waiting[index] = profiles; waiting[done] != nil; done++ {
			for k, i := range columns {
				switch {
				case stopped[k].Load():
				case wanted(i, done):
					found.values[i].profile.Merge(&waiting[done][k])
				default:
					stopped[k].Store(true)
					left--
				}
			}
			delete(waiting, done)
		}
		if left == 0 {
			return errEnough
		}
		return nil
	})
	if err != nil && !errors.Is(err, errEnough) {
		return err
	}
	for k, i := range columns {
		found.values[i].complete = !stopped[k].Load()
	}
	return nil
}

// readText reads columns of a CSV file without types.
func (t *Table) readText(columns []int) formats.Reader {
	fields := make([]formats.Field, len(columns))
	for k, i := range columns {
		fields[k] = t.fields[i]
	}
	return t.csv.Read(columns, fields)
}

// textsOf returns the columns of a split from readText, with NULL wherever a number or date column would have it.
func (t *Table) textsOf(s formats.Split, columns int) ([]*formats.Column, error) {
	texts := make([]*formats.Column, columns)
	for k := range texts {
		text, err := s.Column(k)
		if err != nil {
			return nil, err
		}
		t.csv.MarkQuotedNulls(text)
		texts[k] = text
	}
	return texts, nil
}

// locate gives a fault about one value of a column the place where that value first stands.
func (in *inspection) locate(ctx context.Context, t *tally, problem *fault.Error) error {
	if problem.File != "" {
		return problem
	}
	for _, file := range in.files {
		if err := findValue(ctx, file, in.CSV, in.Threads, *problem); err != nil {
			return err
		}
	}
	return problem.In(t.textFile)
}

// findValue returns the problem, with its place, if the file holds its value.
func findValue(ctx context.Context, f File, o csv.Options, threads int, problem fault.Error) error {
	t, err := Open(ctx, f, o)
	if err != nil {
		return err
	}
	defer t.Close()
	i, has := t.index[formats.NameKey(problem.Column)]
	problem.File = f.Name
	switch {
	case has && i >= t.own && t.partition(i).Value == problem.Value:
		return &problem
	case !has || i >= t.own || !t.IsCSV():
		return nil
	}
	return Each(ctx, t.readText([]int{i}), threads, func(_ int, s formats.Split, rows int) error {
		text, err := s.Column(0)
		for row := 0; err == nil && row < rows; row++ {
			if !text.IsNull(row) && string(bytes.TrimSpace(text.Bytes(row))) == problem.Value {
				located := problem
				located.Line = s.Line(row)
				return &located
			}
		}
		return err
	})
}
