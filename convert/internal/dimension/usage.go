package dimension

import (
	"context"
	"errors"
	"io/fs"
	"math/bits"
	"slices"

	"github.com/factkey/factkey/convert/internal/inputs"
	"github.com/factkey/factkey/convert/internal/table"
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/flow"
	"github.com/factkey/factkey/lookup"
)

// A key is used while a published fact has it. A load says so as it writes its rows. For facts that
// this process did not write, their key columns are read.

func (m *members) useTimes(row int32, first, last int64) {
	if m.periods[row].widen(first, last) {
		m.changed.set(row)
	}
}

// Use notes that written facts have the keys of some rows of the extract. Negative ones are passed
// over. Goroutines can call it at once.
func (d *Dimension) Use(rows []int32, when lookup.When) {
	m := d.members
	if m == nil || len(m.used) == 0 {
		return
	}
	m.used.setAll(rows)
	if m.periods != nil {
		m.usePeriods(rows, when)
	}
}

// usePeriods sifts the rows as setAll does: nearly all have a time that is covered already.
func (m *members) usePeriods(rows []int32, when lookup.When) {
	var times [64]int64
	periods := m.periods
	isCached := formats.PrefetchFor(periods, len(rows))
	for from := 0; from < len(rows); from += len(times) {
		block := rows[from:min(from+len(times), len(rows))]
		fault.Assert(when.Fill(times[:len(block)], from))
		if !isCached {
			formats.Prefetch(periods, block, 1)
		}
		var fresh uint64
		for i, row := range block {
			sign := row >> 31
			fresh = fresh*2 + uint64(periods[row&^sign].lacks(times[i%len(times)])&^int(sign))
		}
		for ; fresh != 0; fresh &= fresh - 1 {
			i := len(block) - 1 - bits.TrailingZeros64(fresh)
			if when.Times == nil || !when.Times.IsNull(from+i) {
				m.useTimes(block[i], times[i], times[i])
			}
		}
	}
}

// useKey notes that a fact has a key which the extract lacks.
func (d *Dimension) useKey(keys *formats.Column, row int) {
	for _, peer := range d.Issuer.registry.dimensions {
		m := peer.members
		if m == nil || !m.hasUnusedEntries {
			continue
		}
		m.mu.Lock()
		if at := m.entryOf(lookup.SurrogateAt(keys, row)); at >= 0 && !m.entries[at].isUsed {
			m.entries[at].setUsed(true)
		}
		m.mu.Unlock()
	}
}

func (e *entry) setUsed(isUsed bool) {
	e.isUsed = isUsed
	e.isChanged = true
	if e.state == unused {
		e.state = issued
	}
}

// keyColumnOf is a published column that holds a dimension's keys.
type keyColumnOf struct {
	dimension *Dimension
	// before lists the dimensions that its lookup tries earlier.
	before []*Dimension
	lookup job.Lookup
	// These are places among the fields that are read, or -1 for a column that was dropped.
	key, asOf int
	codes     []int
}

// keyColumns returns the columns of a fact's files that hold keys of some dimensions, and the fields to read for them.
func (s *Set) keyColumns(fact *job.Fact, shape *txlog.Fact, isWanted func(*Dimension) bool) (columns []keyColumnOf, fields []formats.Field) {
	published := shape.OutputFields()
	want := func(name string) int {
		at := formats.IndexOfField(published, name)
		if at < 0 {
			return -1
		}
		if formats.IndexOfField(fields, name) < 0 {
			fields = append(fields, published[at])
		}
		return formats.IndexOfField(fields, name)
	}
	for _, first := range fact.Lookups {
		at := formats.IndexOfField(published, first.As)
		if first.As == "" || at < 0 {
			continue
		}
		givers := shape.Output[at].Dimensions()
		var before []*Dimension
		for i, l := range first.Attempts() {
			if s.options.leavesOut(l.Dimension) {
				break
			}
			d := s.Named(l.Dimension)
			if i >= len(givers) || givers[i] != d.Name {
				break
			}
			column := keyColumnOf{dimension: d, before: before, lookup: l, asOf: -1}
			before = append(before, d)
			if d.members == nil || !isWanted(d) {
				continue
			}
			column.key = want(l.As)
			if l.AsOf != "" && l.AsOf != job.Now {
				column.asOf = want(l.AsOf)
			}
			for _, name := range l.Columns {
				column.codes = append(column.codes, want(name))
			}
			if len(givers) > 1 {
				column.codes = []int{-1} // a row's code need not be that of its key
			}
			columns = append(columns, column)
		}
	}
	return columns, fields
}

// usedKeys is the keys that one lookup gave in one split.
type usedKeys struct {
	column keyColumnOf
	split  formats.Split
	keys   *formats.Column
	rows   []int32 // of the extract
	query  Query   // without its Key
}

// usageReader is one worker's memory for reading keys.
type usageReader struct {
	runs    []table.Run
	cast    formats.Column
	matches lookup.Matches
}

// scanKeys calls visit, from several goroutines, with the keys in some files of facts. It reports whether any file was away.
func (s *Set) scanKeys(ctx context.Context, out *txlog.Snapshot, files []txlog.File, isWanted func(*Dimension) bool, visit func(usedKeys) error) (isAnyAway bool, err error) {
	away := make([]bool, len(files))
	threads := s.workspace.Threads
	err = flow.Each(ctx, threads, len(files), func(i int) error {
		load := out.State.Loads[files[i].Load()]
		at := slices.IndexFunc(s.workspace.Job.Facts, func(f job.Fact) bool { return load != nil && f.Name == load.Fact })
		if at < 0 || files[i].Rows == 0 {
			return nil
		}
		fact := &s.workspace.Job.Facts[at]
		columns, fields := s.keyColumns(fact, out.State.Facts[fact.Name], isWanted)
		if len(columns) == 0 {
			return nil
		}
		found, err := out.Source(ctx, files[i])
		if errors.Is(err, fs.ErrNotExist) {
			away[i] = true
			return nil
		} else if err != nil {
			return err
		}
		settings := inputs.Settings(&fact.Table)
		type item = flow.Item[usageReader]
		segments := files[i].Segments
		// Which load a row is from matters only for its time.
		if !slices.ContainsFunc(columns, func(c keyColumnOf) bool { return c.lookup.AsOf == job.Now }) {
			segments = segments[:1]
		}
		cut := table.CutRuns(segments, func(r *usageReader) *[]table.Run { return &r.runs })
		return table.Scan(ctx, found, fact.CSVOptions(nil), fields, max(1, threads/len(files)), cut, flow.Stage[item]{Do: func(it *item) error {
			for _, run := range it.Scratch.runs {
				query := Query{Now: out.State.Loads[run.Load].Time.UnixMicro(), Settings: settings}
				if err := it.Scratch.visitAll(columns, run.Split, query, visit); err != nil {
					return err
				}
			}
			return nil
		}})
	})
	return slices.Contains(away, true), err
}

func (r *usageReader) visitAll(columns []keyColumnOf, split formats.Split, query Query, visit func(usedKeys) error) error {
	for _, column := range columns {
		keys, err := r.read(column, split, query)
		if err == nil {
			err = visit(keys)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *usageReader) read(column keyColumnOf, split formats.Split, query Query) (u usedKeys, err error) {
	u = usedKeys{column: column, split: split, query: query}
	if u.keys, err = split.Column(column.key); err != nil {
		return u, err
	}
	if len(column.before) > 0 {
		var claims Claims
		claims.Start(u.keys, formats.Sequence(nil, u.keys.Len))
		for _, d := range column.before {
			claims.claim(d)
		}
		u.keys = &claims.Keys
	}
	u.keys = column.dimension.castKeys(&r.cast, u.keys)
	u.rows = fault.Must(column.dimension.members.surrogates.Find(u.keys, &r.matches))
	switch {
	case column.asOf >= 0:
		u.query.Times, err = split.Column(column.asOf)
	case column.lookup.AsOf != job.Now:
		u.query.Times = &formats.Column{Type: formats.Of(formats.Timestamp)}
		u.query.Times.AppendNulls(u.keys.Len * formats.Bit(column.dimension.Index.HasHistory()))
	}
	return u, err
}

// markUsed notes all the keys.
func markUsed(u usedKeys) error {
	d := u.column.dimension
	isPlain := len(d.Index.Excluded) == 0 && !d.Index.HasBlanks
	for i := 0; i < len(u.rows); i++ {
		if isPlain {
			i += foundRun(u.rows[i : len(u.rows)-1])
		}
		switch row := u.rows[i]; {
		case u.keys.IsNull(i):
		case row < 0 || d.Index.IsExcluded(row) || d.Index.IsBlank(row) && d.members.inEntry.has(row) && d.members.keepsEntry(u.keys, i):
			d.useKey(u.keys, i)
			u.rows[i] = lookup.NotFound
		case d.Index.IsBlank(row):
			u.rows[i] = lookup.NotFound // the unknown member
		}
	}
	d.Use(u.rows, u.query.when(d, &formats.Column{}))
	return nil
}

// foundRun counts the leading rows that are not negative.
//
//go:noinline
func foundRun(rows []int32) int {
	for i, row := range rows {
		if row < 0 {
			return i
		}
	}
	return len(rows)
}

// keepsEntry reports whether a key stands for an absent member, whatever the extract's row with it says.
func (m *members) keepsEntry(keys *formats.Column, row int) bool {
	at := m.entryOf(lookup.SurrogateAt(keys, row))
	return at >= 0 && !m.entries[at].isMoved && m.dimension.Index.IsBlank(m.entries[at].row)
}

func all(*Dimension) bool { return true }
