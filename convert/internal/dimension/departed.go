package dimension

import (
	"cmp"
	"slices"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/lookup"
)

// departure is a key of a member that has left the extract. When a new fact needs the member, the
// key enters the ledger, so that it gets a placeholder like any other.
type departure struct {
	members *members
	entry   int
	// start sets the key apart in the ledger from any that was once issued for the same code.
	start int64
	// followsPlaceholder says that an issued key covers the times before this first version.
	followsPlaceholder bool
}

func (v departure) history() keyHistory { return v.members.entries[v.entry].history }

// findDepartures lists the dimension's absent members in its registry.
func (m *members) findDepartures() {
	d, shared := m.dimension, m.dimension.Issuer.registry
	own := map[string][]departure{}
	for at, member := range fault.Must(d.Index.Members(m.codes, &lookup.Matches{})) {
		if member < 0 && m.entries[at].isAbsent() {
			code := d.fold(m.codes, at)
			own[code] = append(own[code], departure{members: m, entry: at})
		}
	}
	for code, keys := range own {
		if shared.departed[code] != nil {
			continue
		}
		slices.SortFunc(keys, func(a, b departure) int {
			return cmp.Or(cmp.Compare(a.history().start, b.history().start), cmp.Compare(m.entries[a.entry].lostIn, m.entries[b.entry].lostIn), a.entry-b.entry)
		})
		for i := range keys {
			keys[i].start = m.startInLedger(keys[i], keys[:i])
		}
		if m.periods != nil && d.Ledger().Find(m.codes, d.Ledger().Describe(m.codes, keys[0].entry, lookup.Always)) >= 0 {
			keys[0].followsPlaceholder = true
		}
		shared.departed[code] = keys
	}
}

func (m *members) startInLedger(v departure, before []departure) int64 {
	k := m.dimension.Issuer
	if member, found := k.registry.earlierByKey()[lookup.SurrogateAt(m.keys, v.entry)]; found {
		return k.Ledger.Starts[member]
	}
	start := max(v.history().start, earliest)
	isTaken := func(other departure) bool { return other.start == start }
	for slices.ContainsFunc(before, isTaken) || k.Ledger.Find(m.codes, k.Ledger.Describe(m.codes, v.entry, start)) >= 0 {
		start++
	}
	return start
}

// departedAt returns the key that a departed member had at a time: without versions, its last.
func (r *registry) departedAt(d *Dimension, code []*formats.Column, row int, t int64) (_ departure, found bool) {
	if len(r.departed) == 0 {
		return departure{}, false
	}
	keys := r.departed[d.fold(code, row)]
	if len(keys) == 0 {
		return departure{}, false
	}
	at := len(keys) - 1
	for at > 0 && keys[at].history().start > t {
		at--
	}
	return keys[at], !keys[at].followsPlaceholder || keys[at].history().start <= t
}

// departureFor returns the key that a missing member had, or nil.
func (k *Issuer) departureFor(code []*formats.Column, missing lookup.Missing) *departure {
	if len(k.registry.departed) == 0 {
		return nil
	}
	keys := k.registry.departed[k.dimension.fold(code, int(missing.Row))]
	if at := slices.IndexFunc(keys, func(v departure) bool { return v.start == missing.Start }); at >= 0 {
		return &keys[at]
	}
	return nil
}

// readmit enters that key into the ledger. It returns -1 if there is none.
func (k *Issuer) readmit(code []*formats.Column, missing lookup.Missing) (member int) {
	v := k.departureFor(code, missing)
	if v == nil {
		return -1
	}
	return fault.Must(k.Ledger.Restore(v.members.codes, v.members.keys, v.entry, v.start))
}

// departureOf returns the key that a member of the ledger has kept, and that of its next version. Either may be nil.
func (k *Issuer) departureOf(member int) (own, next *departure) {
	if !k.registry.kept[member] {
		return nil, nil
	}
	keys := k.registry.departed[k.dimension.fold(k.Ledger.Key, member)]
	at := slices.IndexFunc(keys, func(v departure) bool { return v.start == k.Ledger.Starts[member] })
	if at < 0 {
		return nil, nil
	}
	if at+1 < len(keys) {
		next = &keys[at+1]
	}
	return &keys[at], next
}

// endOf returns the end of the version that a member of the ledger stands for, or Forever.
func (k *Issuer) endOf(member int) int64 {
	if _, next := k.departureOf(member); next != nil && next.history().start != lookup.Always {
		return next.history().start
	}
	return lookup.Forever
}
