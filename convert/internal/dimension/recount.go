package dimension

import (
	"context"
	"slices"
	"sync"

	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/lookup"
)

// doubts are the keys of one dimension that facts may have stopped using. Their marks are cleared meanwhile.
type doubts struct {
	mu      sync.Mutex
	rows    []int32
	entries []int
	// wasChanged keeps, for each of those entries, whether it had news before.
	wasChanged []bool
}

// Recount notes the keys of some facts that the batch adds, and finds which of those that it removes are in
// no fact of its preview. It reads the newest files first, and only until every key has turned up.
func (s *Set) Recount(ctx context.Context, added, removed []txlog.File, preview *txlog.Snapshot) error {
	doubted := s.newDoubts()
	_, err := s.scanKeys(ctx, s.workspace.Output, removed, all, func(u usedKeys) error {
		u.column.dimension.doubt(u, doubted)
		return nil
	})
	if err != nil {
		return err
	}
	if _, err := s.scanKeys(ctx, preview, added, all, markUsed); err != nil {
		return err
	}
	isRead := map[string]bool{}
	for _, file := range added {
		isRead[file.Path] = true
	}
	others := slices.DeleteFunc(s.newestFacts(preview), func(file txlog.File) bool { return isRead[file.Path] })
	_, err = s.settleDoubts(ctx, doubted, preview, others, false)
	return err
}

// RecountAll is Recount for every key, and also finds anew the times for which facts have them.
func (s *Set) RecountAll(ctx context.Context, preview *txlog.Snapshot) error {
	doubted, before := s.newDoubts(), map[*members]keyTimes{}
	for _, d := range s.All {
		if d.members != nil {
			before[d.members] = d.members.copyTimes()
			d.members.doubtAll(doubted[d])
		}
	}
	isAnyAway, err := s.settleDoubts(ctx, doubted, preview, s.newestFacts(preview), true)
	for m, times := range before {
		if isAnyAway {
			m.addTimes(times) // facts that could not be read may have them
		}
		m.acceptVersions()
	}
	return err
}

// forgetUsage prepares a full refresh, after which only the keys of its own loads are used.
func (s *Set) forgetUsage() {
	for _, d := range s.All {
		if d.members != nil {
			d.members.doubtAll(&doubts{})
		}
	}
}

func (s *Set) newDoubts() map[*Dimension]*doubts {
	doubted := map[*Dimension]*doubts{}
	for _, d := range s.All {
		doubted[d] = &doubts{}
	}
	return doubted
}

func (d *Dimension) doubt(u usedKeys, doubted map[*Dimension]*doubts) {
	m, own := d.members, doubted[d]
	var rows []int32
	for i, row := range u.rows {
		switch {
		case row >= 0 && m.used.has(row) && m.used.unset(row):
			rows = append(rows, row)
		case u.keys.IsNull(i) || row >= 0 && !d.Index.IsExcluded(row):
		default:
			for _, peer := range d.Issuer.registry.dimensions {
				if peer.members != nil {
					peer.members.doubtKey(u.keys, i, doubted[peer])
				}
			}
		}
	}
	own.mu.Lock()
	defer own.mu.Unlock()
	own.rows = append(own.rows, rows...)
}

// doubtKey clears the mark of a key that the extract lacks. An issued one gets an entry for that.
func (m *members) doubtKey(keys *formats.Column, row int, into *doubts) {
	into.mu.Lock()
	defer into.mu.Unlock()
	k, key := m.dimension.Issuer, lookup.SurrogateAt(keys, row)
	if member, isIssued := k.registry.earlierByKey()[key]; isIssued {
		m.addEntry(k.Ledger.Key, k.Ledger.Surrogate, member, entry{state: issued, isUsed: true, row: lookup.NotFound, source: noSource, history: noHistory})
	}
	if at := m.entryOf(key); at >= 0 {
		m.doubtEntry(at, into)
	}
}

func (m *members) doubtEntry(at int, into *doubts) {
	if e := &m.entries[at]; e.isUsed && !e.isSettled {
		into.entries = append(into.entries, at)
		into.wasChanged = append(into.wasChanged, e.isChanged)
		e.setUsed(false)
		m.hasUnusedEntries = true
	}
}

func (m *members) doubtAll(into *doubts) {
	into.rows = append(into.rows, m.used.rows()...)
	clear(m.used)
	for at := range m.entries {
		m.doubtEntry(at, into)
		m.entries[at].history.forgetTimes()
	}
	k := m.dimension.Issuer
	for member := range k.registry.earlier {
		if !k.IsLoadedBack(member) {
			m.doubtKey(k.Ledger.Surrogate, member, into)
		}
	}
	clear(m.periods)
	clear(m.outdated)
	m.mustRewrite = true
}

func (h *keyHistory) forgetTimes() {
	start := h.start
	*h = noHistory
	h.start = start
}

func (s *Set) newestFacts(preview *txlog.Snapshot) (files []txlog.File) {
	for _, fact := range s.workspace.Job.Facts {
		files = append(files, preview.State.FilesIn(txlog.Facts, fact.Name)...)
	}
	slices.SortStableFunc(files, func(a, b txlog.File) int { return -txlog.CompareLoads(a, b) })
	return files
}

// settleDoubts looks for the doubted keys in some files, and reports whether some facts could not be read.
func (s *Set) settleDoubts(ctx context.Context, doubted map[*Dimension]*doubts, preview *txlog.Snapshot, files []txlog.File, readsAll bool) (isAnyAway bool, _ error) {
	// A fact that has left the job cannot be read for its keys.
	isAnyAway = s.leavesFacts()
	dropSettled := func() {
		for d, open := range doubted {
			open.dropSettled(d.members)
		}
	}
	dropSettled()
	isWanted := func(d *Dimension) bool {
		return readsAll || d.members != nil && slices.ContainsFunc(d.Issuer.registry.dimensions, func(peer *Dimension) bool { return doubted[peer].areOpen() })
	}
	for n := s.workspace.Threads; len(files) > 0 && slices.ContainsFunc(s.All, isWanted); n *= 2 {
		n = min(n, len(files))
		isAway, err := s.scanKeys(ctx, preview, files[:n], isWanted, markUsedWithTimes)
		if err != nil {
			return false, err
		}
		isAnyAway = isAnyAway || isAway
		files = files[n:]
		dropSettled()
	}
	for d, open := range doubted {
		if isAnyAway {
			open.keepAll(d.members)
		}
	}
	return isAnyAway, nil
}

func (o *doubts) areOpen() bool { return len(o.rows)+len(o.entries) > 0 }

func (o *doubts) dropSettled(m *members) {
	if !o.areOpen() {
		return
	}
	o.rows = slices.DeleteFunc(o.rows, m.used.has)
	open := 0
	for i, at := range o.entries {
		if m.entries[at].isUsed {
			m.entries[at].isChanged = o.wasChanged[i]
			continue
		}
		o.entries[open], o.wasChanged[open] = at, o.wasChanged[i]
		open++
	}
	o.entries = o.entries[:open]
}

// keepAll counts the doubted keys as used after all: facts that could not be read may have them.
func (o *doubts) keepAll(m *members) {
	for _, row := range o.rows {
		m.used.set(row)
	}
	for _, at := range o.entries {
		m.entries[at].isUsed = true
	}
	o.dropSettled(m)
}
