package dimension

import (
	"context"
	"slices"

	"github.com/factkey/factkey/convert/internal/table"
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/flow"
	"github.com/factkey/factkey/formats/source"
	"github.com/factkey/factkey/lookup"
)

// The files of members are a log: each batch writes the keys that it has news of, and the newest
// row for a key counts.

// The columns of txlog.MemberFields, counted from the end of the natural key.
const (
	keyColumn = iota
	stateColumn
	lostInColumn
	startColumn
	firstColumn
	lastColumn
	othersColumn
	outdatedColumn
)

func (m *members) fields() []formats.Field {
	return txlog.MemberFields(m.dimension.Schema.KeyFields(), m.keys.Type, m.periods != nil)
}

// memberReader is one worker's memory for reading members.
type memberReader struct {
	columns table.Columns
	rows    []int32 // of the extract, with each key
	// agreeing is rows, but negative where the extract does not have the member as it was.
	agreeing []int32
	odd      []int32 // the places of those
	outdated []int32
	matches  lookup.Matches
	scratch  lookup.Matches
}

// read marks the remembered keys that the extract has as they were, and makes entries for the rest.
func (m *members) read(ctx context.Context, out *txlog.Snapshot) error {
	d := m.dimension
	m.files = out.State.FilesIn(txlog.Members, d.Name)
	slices.Reverse(m.files)
	m.filed = make([]bitmap, len(m.files))
	claimed := newBitmap(d.Extract.Rows()) // by a newer file
	for i, file := range m.files {
		const purpose = "know which member each key in the facts stands for"
		found, err := table.Require(ctx, out, file, purpose)
		if err != nil {
			return err
		}
		// Checking a file is serial, so it runs beside the reading. Its error comes first.
		check := func() error {
			_, err := table.RequireIntact(ctx, out, file, purpose)
			return err
		}
		err = flow.All(ctx, d.threads, check, func() error { return m.readFile(ctx, i, found, claimed) })
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *members) readFile(ctx context.Context, i int, found source.File, claimed bitmap) error {
	d := m.dimension
	opened, err := d.matchState(ctx, found, m.fields())
	if err != nil {
		return err
	}
	if opened == nil || opened.isRenamed {
		m.mustRewrite = true
	}
	if opened == nil {
		return nil
	}
	m.filed[i] = newBitmap(d.Extract.Rows())
	type item = flow.Item[memberReader]
	err = scanState(ctx, opened, d.threads,
		flow.Stage[item]{Do: func(it *item) error { return m.markAgreeing(&it.Scratch, it.Split, claimed, m.filed[i]) }},
		flow.Stage[item]{Ordered: true, Do: func(it *item) error {
			// After a renumbering every member is odd, and growing in steps would cost more than all the rest.
			if len(m.entries) == 0 && len(it.Scratch.odd) > it.Rows/2 {
				m.reserve(int(m.files[i].Rows))
			}
			m.addOdd(&it.Scratch, claimed, int32(i+1))
			return nil
		}})
	m.used.add(m.filed[i])
	return err
}

// markAgreeing runs beside other splits of one file, which have other keys.
func (m *members) markAgreeing(r *memberReader, split formats.Split, claimed, filed bitmap) (err error) {
	x, parts := m.dimension.Index, len(m.codes)
	if r.columns, err = table.ColumnsOf(split, len(m.fields())); err != nil {
		return err
	}
	code, ours := r.columns[:parts], r.columns[parts:]
	r.rows = fault.Must(m.surrogates.Find(ours[keyColumn], &r.matches))
	for _, bad := range split.Bad() {
		r.rows[bad.Row] = lookup.Invalid
	}
	r.agreeing = append(r.agreeing[:0], r.rows...)
	fault.Assert(x.Confirm(code, r.agreeing, &r.scratch))
	states := ours[stateColumn]
	if areAllPresent := states.Dict != nil && states.Dict.Len == 1 && states.Int(0) == int64(present); !areAllPresent || len(x.Excluded) > 0 {
		for at, row := range r.agreeing {
			if row >= 0 && (states.Int(at) != int64(present) || x.IsExcluded(row)) {
				r.agreeing[at] = lookup.NotFound
			}
		}
	}
	r.outdated = r.outdated[:0]
	for at := 0; m.periods != nil && at < len(r.agreeing); at++ {
		if row := r.agreeing[at]; row >= 0 && !claimed.has(row) && m.recallHistory(row, historyAt(ours, at)) {
			r.outdated = append(r.outdated, row)
		}
	}
	r.odd = claimed.claim(filed, r.agreeing, r.odd[:0])
	return nil
}

func historyAt(ours table.Columns, at int) keyHistory {
	if len(ours) <= startColumn {
		return noHistory
	}
	h := keyHistory{
		start: timeOr(ours[startColumn], at, lookup.Always),
		first: timeOr(ours[firstColumn], at, lookup.Forever), last: timeOr(ours[lastColumn], at, lookup.Always),
	}
	h.others = uint64(timeOr(ours[othersColumn], at, 0))
	h.isOutdated = timeOr(ours[outdatedColumn], at, 0) != 0
	return h
}

func (m *members) addOdd(r *memberReader, claimed bitmap, source int32) {
	parts := len(m.codes)
	code, ours := r.columns[:parts], r.columns[parts:]
	for _, row := range r.outdated {
		m.outdated[row] = true
	}
	for _, at := range r.odd {
		if row := r.rows[at]; row == lookup.Invalid || row >= 0 && claimed.has(row) {
			continue
		}
		e := entry{state: state(ours[stateColumn].Int(int(at))), row: r.rows[at], source: source, history: historyAt(ours, int(at))}
		e.isUsed = e.state != unused
		e.lostIn = int32(timeOr(ours[lostInColumn], int(at), 0))
		if e.row >= 0 {
			claimed.set(e.row)
			m.inEntry.set(e.row)
		}
		m.addEntry(code, ours[keyColumn], int(at), e)
	}
}
