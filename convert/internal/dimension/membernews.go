package dimension

import (
	"context"
	"slices"

	"github.com/factkey/factkey/convert/internal/table"
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/lookup"
)

// filesToMerge returns how many of the newest files the batch's own takes the place of. The
// oldest is written again only once the others add up to a good part of it.
func (m *members) filesToMerge() int {
	if m.mustRewrite {
		return len(m.files)
	}
	if len(m.files) < mostStateFiles {
		return 0
	}
	merged := mostStateFiles / 2
	for merged < len(m.files) && m.files[merged].Rows <= 2*txlog.RowsIn(m.files[:merged]) {
		merged++
	}
	return merged
}

// news lists the rows of the extract and the entries that a file must have, if it takes the place of some of the newest.
func (m *members) news(merged int) (rows []int32, entries []int) {
	isWhole := merged == len(m.files)
	news := make(bitmap, len(m.used)) // at first, the rows that a file which stays has right
	for _, filed := range m.filed[min(merged, len(m.filed)):] {
		news.add(filed)
	}
	for word, filed := range news {
		// A row that a file has and no fact uses is written to say so.
		news[word] = m.used[word] ^ filed | m.used[word]&m.changed[word]
	}
	for at := range m.entries {
		e := &m.entries[at]
		switch {
		case e.isSettled || e.row >= 0 && m.used.has(e.row):
		case isWhole && (e.isMoved || e.state == issued && e.isUsed || !e.isUsed && !m.dimension.Issuer.gave(m.keys, at)):
		case e.isChanged || isWhole || int(e.source) <= merged:
			entries = append(entries, at)
		}
	}
	// Goroutines add the entries of doubted keys, in any order.
	if first := slices.IndexFunc(entries, func(at int) bool { return m.entries[at].source == noSource }); first >= 0 {
		slices.SortFunc(entries[first:], func(a, b int) int { return lookup.SurrogateAt(m.keys, a).Compare(lookup.SurrogateAt(m.keys, b)) })
	}
	return news.rows(), entries
}

func (m *members) stage(ctx context.Context, tx *txlog.Transaction) error {
	m.gatherSharedKeys()
	merged := m.filesToMerge()
	rows, entries := m.news(0)
	if len(rows)+len(entries) == 0 && !m.mustRewrite {
		return nil
	}
	if merged > 0 {
		tx.Remove(m.files[:merged]...)
		rows, entries = m.news(merged)
	}
	return m.dimension.stageState(ctx, tx, txlog.Members, m.fields(), len(rows)+len(entries), func(columns table.Columns, from, to int) {
		n := len(rows)
		m.fillRows(columns, rows[min(from, n):min(to, n)])
		m.fillEntries(columns, entries[max(from-n, 0):max(to-n, 0)])
	})
}

// fillRows fills columns that are empty.
func (m *members) fillRows(columns table.Columns, rows []int32) {
	x, ours := m.dimension.Index, columns[len(m.codes):]
	for i, values := range append(slices.Clone(x.Key), x.Surrogate) {
		columns[i].AppendRows(values, rows)
	}
	states, lostIn := ours[stateColumn], ours[lostInColumn]
	states.Len, lostIn.Len = len(rows), len(rows)
	states.Ints, lostIn.Ints = formats.Resize(states.Ints, len(rows)), formats.Resize(lostIn.Ints, len(rows))
	clear(lostIn.Ints)
	for at, row := range rows {
		states.Ints[at] = int64(present)
		if !m.used.has(row) {
			states.Ints[at] = int64(unused)
		}
	}
	if m.periods == nil {
		return
	}
	for _, column := range ours[startColumn:] {
		column.Ints = slices.Grow(column.Ints, len(rows))
	}
	for _, row := range rows {
		appendHistory(ours, m.historyOf(row))
	}
}

func (m *members) fillEntries(columns table.Columns, entries []int) {
	ours := columns[len(m.codes):]
	for _, at := range entries {
		e := &m.entries[at]
		codeList(columns[:len(m.codes)]).add(m.codes, at)
		ours[keyColumn].AppendRow(m.keys, at)
		s := e.state
		if !e.isUsed {
			s = unused
		}
		ours[stateColumn].AppendInt(int64(s))
		ours[lostInColumn].AppendInt(int64(e.lostIn))
		if m.periods != nil {
			appendHistory(ours, e.history)
		}
	}
}

func appendHistory(ours table.Columns, h keyHistory) {
	appendTime(ours[startColumn], h.start)
	appendTime(ours[firstColumn], h.first)
	appendTime(ours[lastColumn], h.last)
	ours[othersColumn].AppendInt(int64(h.others))
	ours[outdatedColumn].AppendInt(int64(formats.Bit(h.isOutdated)))
}

// gatherSharedKeys moves the marks of rows that share a key to the one row that stands for it.
func (m *members) gatherSharedKeys() {
	x := m.dimension.Index
	if !x.SharesKeys {
		return
	}
	for row, first := range fault.Must(m.surrogates.Find(x.Surrogate, &lookup.Matches{})) {
		if first == int32(row) || !m.used.unset(int32(row)) {
			continue
		}
		m.used.set(first)
		if m.periods != nil {
			from, to := m.periods[row].bounds()
			m.useTimes(first, from, to)
		}
	}
}
