package verify

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/big"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/convert/verify/internal/rows"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/source"
	"github.com/factkey/factkey/formats/value"
	"github.com/factkey/factkey/internal/lazy"
)

var (
	otherLineEnd = lazy.Regexp("\r\n?")
	notInGroups  = lazy.Regexp(`\W`)
)

// checkControl holds a load's input against its control totals. last is the line that ended its trailer.
func (c *comparison) checkControl(last rows.Line) error {
	f, l := c.fact, c.load
	settings := f.job.Control
	if settings.Pattern == "" || c.input.isHeld {
		return nil
	}
	text, isThere := last.Text, last.Number > 0
	if !settings.IsTrailer() {
		var err error
		if text, isThere, err = c.readControlFile(); err != nil {
			return err
		}
	}
	pattern := settings.Regexp()
	match := pattern.FindStringSubmatch(text)
	// An earlier job may have had another pattern, or none.
	if !isThere || match == nil && !f.run.state.hadSameJob(l.batch) {
		return nil
	}
	check := f.check(checkControl)
	f.controlled++
	if match == nil {
		check.fail(Mismatch{File: l.input}.with("totals that match `control.pattern`", fault.Quote(text)))
		return nil
	}
	for i, group := range pattern.SubexpNames() {
		if group == "" || match[i] == "" {
			continue
		}
		found, mark, err := c.addUp(group)
		if err != nil {
			return err
		}
		if stated := numberOf(match[i], cmp.Or(f.job.CSV.Decimal, mark)); found != nil && stated != nil && found.Cmp(stated) != 0 {
			digits, _ := found.FloatPrec()
			check.fail(Mismatch{File: l.input}.with(fmt.Sprintf("the total %s for %s", fault.Quote(match[i]), group), found.FloatString(digits)))
		}
	}
	return nil
}

// readControlFile reads one that is this input's alone, and only for a batch that is being made: it may be replaced afterwards.
func (c *comparison) readControlFile() (text string, isThere bool, _ error) {
	f, l := c.fact, c.load
	name := f.job.Control.FileOf(l.input)
	if f.covered == nil {
		f.covered = map[string]int{}
		for _, other := range f.loads {
			f.covered[f.job.Control.FileOf(other.input)] += formats.Bit(other.batch == f.run.state.batch && other.retryOf == "")
		}
	}
	if !f.run.options.LatestOnly || f.covered[name] != 1 || f.run.state.past[l.batch].isRefresh {
		return "", false, nil
	}
	file, err := f.run.finder.Lookup(f.run.ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return "", false, nil
	} else if err != nil {
		return "", false, err
	}
	stream, err := source.Bytes(f.run.ctx, file)
	if err != nil {
		return "", false, err
	}
	defer stream.Close()
	data, err := io.ReadAll(transform.NewReader(stream, unicode.BOMOverride(transform.Nop)))
	return otherLineEnd().ReplaceAllString(string(data), "\n"), true, err
}

// addUp returns what the input gives for a group, and its column's decimal mark. The figure is nil
// where it cannot be had exactly: for a column of floats or text, or with a row that does not fit.
func (c *comparison) addUp(group string) (_ *big.Rat, mark string, _ error) {
	spec := c.input.spec
	if group == job.RowsGroup {
		spec.Columns = nil
	} else {
		column, isExact := summedColumn(spec, group)
		if !isExact {
			return nil, "", nil
		}
		spec.Columns, mark = []rows.Column{column}, column.DecimalMark
	}
	cursor := rows.Open(c.fact.run.ctx, spec, c.input.file)
	defer cursor.Close()
	var total, term big.Int
	scale := 0
	for cursor.Next() {
		switch {
		case group == job.RowsGroup:
			term.SetInt64(1)
		case cursor.Flaw() != rows.Sound:
			return nil, "", nil
		case cursor.Columns[0].IsNull(cursor.Row):
			continue
		default:
			scale = cursor.Columns[0].Type.Scale
			term.SetString(strings.Replace(value.Text(cursor.Columns[0], cursor.Row), ".", "", 1), 10)
		}
		total.Add(&total, &term)
	}
	figure, _ := new(big.Rat).SetString(fmt.Sprintf("%se-%d", &total, scale))
	return figure, mark, cursor.Err()
}

func summedColumn(spec rows.Spec, group string) (_ rows.Column, isExact bool) {
	for _, name := range []string{group, spec.Rename.Of(group)} {
		for _, spell := range []func(string) string{strings.Clone, func(name string) string { return notInGroups().ReplaceAllString(name, "_") }} {
			at := slices.IndexFunc(spec.Columns, func(column rows.Column) bool { return spell(formats.NameKey(column.Name)) == formats.NameKey(name) })
			if at >= 0 {
				column := spec.Columns[at]
				column.Widened = nil
				return column, column.Type.IsInteger() || column.Type.Kind == formats.Decimal
			}
		}
	}
	return rows.Column{}, false
}

// numberOf returns nil for a total that is no number of up to 26 and 12 digits.
func numberOf(text, mark string) *big.Rat {
	var given, number formats.Column
	given.AppendString(strings.Trim(text, `" `))
	value.Cast(&number, &given, formats.Type{Kind: formats.Decimal, Precision: 38, Scale: 12}, value.Settings{Decimal: mark}, nil)
	if number.IsNull(0) {
		return nil
	}
	figure, _ := new(big.Rat).SetString(value.Text(&number, 0))
	return figure
}
