package verify

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/factkey/factkey/convert/verify/internal/rows"
	"github.com/factkey/factkey/convert/verify/internal/rules"
	"github.com/factkey/factkey/formats"
)

// origin says where the rows of a chunk come from.
type origin struct {
	file    string
	records []int64 // by row
}

func (o origin) at(row int, column string) Mismatch {
	return Mismatch{File: o.file, Record: o.records[row], Column: column}
}

// differences gathers mismatches column by column, and reports them in the order of the records.
type differences struct {
	from origin
	list []difference
}

type difference struct {
	check    *Check
	mismatch Mismatch
}

// compare notes where some rows of an expected column differ from all the rows of a published one.
func (d *differences) compare(check *Check, name, suffix string, expected *formats.Column, placed []int32, found *formats.Column) {
	if len(placed) == expected.Len && allSame(expected, found) {
		return
	}
	listed := 0
	for i, row := range placed {
		switch {
		case rules.SameValue(expected, int(row), found, i):
		case listed == shownMismatches:
			check.failMore(1)
		default:
			listed++
			d.add(check, d.from.at(int(row), name).with(show(expected, int(row))+suffix, show(found, i)))
		}
	}
}

func (d *differences) add(check *Check, m Mismatch) { d.list = append(d.list, difference{check, m}) }

func (d *differences) report() {
	slices.SortStableFunc(d.list, func(a, b difference) int { return cmp.Compare(a.mismatch.Record, b.mismatch.Record) })
	for _, found := range d.list {
		found.check.fail(found.mismatch)
	}
}

// allSame is a quick test of two columns. It may fail some that hold the same values.
func allSame(a, b *formats.Column) bool {
	if !bytes.Equal(formats.AsBytes(a.Nulls), formats.AsBytes(b.Nulls)) && (slices.Contains(a.Nulls, true) || slices.Contains(b.Nulls, true)) {
		return false
	}
	if !a.Type.InBytes() {
		return bytes.Equal(formats.AsBytes(a.Ints), formats.AsBytes(b.Ints))
	}
	for row := 0; row < len(a.Spans); row++ {
		row += countSameShort(a.Data, b.Data, a.Spans[row:], b.Spans[row:])
		if row < len(a.Spans) && !bytes.Equal(a.Bytes(row), b.Bytes(row)) {
			return false
		}
	}
	return true
}

// countSameShort counts the leading texts that are short, and the same on both sides.
func countSameShort(data, otherData []byte, spans, others []formats.Span) int {
	others = others[:len(spans)]
	for i, span := range spans {
		other, length := others[i], span.Len()
		if length > formats.ShortText || other.Len() != length || !formats.HasWords(data, span.Start) || !formats.HasWords(otherData, other.Start) {
			return i
		}
		first, second := formats.Words(data, span.Start, length)
		otherFirst, otherSecond := formats.Words(otherData, other.Start, length)
		if first != otherFirst || second != otherSecond {
			return i
		}
	}
	return len(spans)
}

func gatherAll(columns []*formats.Column, picked []int32) []*formats.Column {
	gathered := make([]*formats.Column, len(columns))
	for i, column := range columns {
		gathered[i] = new(formats.Column)
		gathered[i].Gather(column, picked)
	}
	return gathered
}

// reportUnpublished reports the rows that are left when a load's published ones have run out.
func (f *fact) reportUnpublished(left []int32, o outcome, from origin) {
	for _, row := range left {
		f.check(checkValues).fail(from.at(int(row), "").with("a row that is "+o.String(), "none"))
	}
}

// compareFacts compares some rows of a chunk with their published rows, and groups those for SQL to judge their keys.
func (f *fact) compareFacts(ch *chunk, placed []int32, found *rows.Batch, from origin) error {
	d := differences{from: from}
	for i, at := range ch.plan.outputs {
		// Keys are for SQL to judge, unless it sees only a sample.
		if at == noColumn || ch.plan.keyOf(at) != nil && !f.sampler.isPartial() {
			continue
		}
		column, check := ch.plan.columns[at], checkValues
		if column.giver != nil {
			check = checkKeys
		}
		d.compare(f.check(check), column.field.Name, "", ch.column(at), placed, found.Columns[i])
	}
	d.report()
	f.reportMisfits(found, placed, from)

	ch.sample = f.sampler.pick(ch.sample, len(placed))
	f.keyed += int64(len(ch.sample))
	return f.groupKeys(ch, placed, ch.sample, found, from, exact)
}

// reportMisfits reports published values that their column's type cannot hold, since those read as NULL.
func (f *fact) reportMisfits(found *rows.Batch, placed []int32, from origin) {
	for i, flaw := range found.Flaws {
		if flaw != rows.Sound {
			f.check(checkValues).fail(from.at(int(placed[i]), "").with("values of the recorded types", "others"))
		}
	}
}

// compareSetAside compares the held or the rejected rows of a chunk.
func (c *comparison) compareSetAside(ch *chunk, o outcome, from origin) {
	f, found := c.fact, &ch.published[o]
	placed := ch.placed[o][:found.Len]
	if len(placed) == 0 {
		return
	}
	var kept []*formats.Column
	for i, column := range f.shape.Source {
		if formats.IndexOfName(f.shape.Dropped, column.Name) < 0 {
			kept = append(kept, ch.batch.Columns[i])
		}
	}
	fields, reasonAt := fieldsIn(areaOf[o], f.shape), len(kept)
	d, check, suffix := differences{from: from}, f.check(checkValues), " in a row that is "+o.String()
	expected := slices.Concat(kept, c.addedColumns(ch, o, found.Columns[reasonAt], placed))
	for i, field := range fields {
		d.compare(check, field.Name, suffix, expected[i], placed, found.Columns[i])
	}
	d.report()
	f.reportMisfits(found, placed, from)
}

// addedColumns returns error_reason, source_file, record_id and raw_record for each row of a chunk.
func (c *comparison) addedColumns(ch *chunk, o outcome, foundReasons *formats.Column, placed []int32) []*formats.Column {
	var reasons, name, files, raw formats.Column
	checkWording := c.load.hasChanged(areaOf[o])
	hidesRaw := len(c.load.files[wholeRejectedArea]) > 0 || len(c.fact.shape.Dropped) > 0
	for i, row := range placed {
		reasons.AppendNulls(int(row) - reasons.Len)
		raw.AppendNulls(int(row) - raw.Len)
		cause := ch.cause(int(row))
		message, known := c.plan.message(cause)
		prefix, found := cause.reason.String()+": ", string(foundReasons.Bytes(i))
		if (!checkWording || !known) && strings.HasPrefix(found, prefix) {
			message = found[len(prefix):]
			c.inexact[areaOf[o]] = true
		}
		reasons.AppendString(prefix + message)
		if cause.reason == unreadableRow && !hidesRaw && ch.batch.Flaws[row] != rows.Underived {
			raw.AppendString(ch.batch.Raw(int(row)))
		}
	}
	reasons.AppendNulls(ch.batch.Len - reasons.Len)
	raw.AppendNulls(ch.batch.Len - raw.Len)
	name.AppendString(c.load.input)
	files.Gather(&name, make([]int32, ch.batch.Len))
	return []*formats.Column{&reasons, &files, {Type: formats.Of(formats.Int64), Len: ch.batch.Len, Ints: ch.records}, &raw}
}
