package dimension

import (
	"context"
	"slices"
	"sync"

	"github.com/factkey/factkey/convert/internal/extract"
	"github.com/factkey/factkey/convert/internal/humanize"
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/value"
	"github.com/factkey/factkey/lookup"
)

// conflicts are the published keys of one dimension that the extract gives to other codes than their facts have.
type conflicts struct {
	mu   sync.Mutex
	rows map[int32]string // by row of the extract, the lowest such code
}

// readMembers reads what is remembered of a dimension. If that is lost, a batch that looks at every key can learn it again.
func (s *Set) readMembers(ctx context.Context, d *Dimension) error {
	d.members = newMembers(d)
	err := d.members.read(ctx, s.workspace.Output)
	if err == nil || fault.From(err).Class != fault.Data {
		return err
	}
	if !s.options.Repair && !s.options.Refresh {
		return fault.From(err).Fix("restore it from a backup; without one, `factkey rekey --all` learns the members again from the published facts and the present extract")
	}
	files := d.members.files
	d.members = newMembers(d)
	d.members.files, d.members.mustRewrite, d.members.isLost = files, true, true
	s.workspace.Notices.Add("%s: %s is lost or damaged, so the members that facts use are learned again", d.Name, fault.From(err).File)
	return nil
}

// takeBaseline finds the used members of the dimensions that have no record of them. What
// each key stood for is not known, so the present extract is believed.
func (s *Set) takeBaseline(ctx context.Context) error {
	out := s.workspace.Output
	found := map[*Dimension]*conflicts{}
	for _, d := range s.All {
		if earlier := out.State.Dimensions[d.Name]; d.members != nil && earlier != nil && (earlier.Rows == nil || d.members.isLost) {
			found[d] = &conflicts{rows: map[int32]string{}}
		}
	}
	if len(found) == 0 {
		return nil
	}
	var files []txlog.File
	for _, fact := range s.workspace.Job.Facts {
		files = append(files, out.State.FilesIn(txlog.Facts, fact.Name)...)
	}
	_, err := s.scanKeys(ctx, out, files, func(d *Dimension) bool { return found[d] != nil }, func(u usedKeys) error {
		if err := u.column.dimension.learnCodes(u, found[u.column.dimension]); err != nil {
			return err
		}
		return markUsed(u)
	})
	for _, d := range s.All {
		if found[d] != nil {
			d.members.sortEntries()
			s.noteConflicts(d, found[d].rows)
		}
	}
	return err
}

// learnCodes reads the codes beside some keys. They tell whose a key is that the extract no longer has.
func (d *Dimension) learnCodes(u usedKeys, into *conflicts) error {
	if slices.Contains(u.column.codes, -1) {
		return nil
	}
	query := u.query
	for _, at := range u.column.codes {
		part, err := u.split.Column(at)
		if err != nil {
			return err
		}
		query.Key = append(query.Key, part)
	}
	var probe Probe
	probe.Cast(d, query)
	m, x := d.members, d.Index
	into.mu.Lock()
	defer into.mu.Unlock()
	for i, row := range u.rows {
		switch {
		case u.keys.IsNull(i) || d.IsSpecial(u.keys, i) || x.Rules().IsBlank(probe.Given, i):
		case row >= 0 && !d.isOneMember(probe.Given, i, x.Key, int(row)):
			if code := extract.QuoteKey(probe.Given, i); into.rows[row] == "" || code < into.rows[row] {
				into.rows[row] = code
			}
		case row >= 0 && !x.IsExcluded(row) || d.Issuer.gave(u.keys, i):
		default:
			m.mu.Lock()
			m.addEntry(probe.Given, u.keys, i, entry{state: absent, isUsed: true, isChanged: true, row: row, history: noHistory})
			m.mu.Unlock()
		}
	}
	return nil
}

// sortEntries puts entries that goroutines have added in the order of their keys. Of a member's absent keys, the last then serves.
func (m *members) sortEntries() {
	entries, codes, keys := m.entries, m.codes, m.keys
	order := formats.Sequence(nil, len(entries))
	slices.SortFunc(order, func(a, b int32) int {
		return lookup.SurrogateAt(keys, int(a)).Compare(lookup.SurrogateAt(keys, int(b)))
	})
	m.entries, m.codes, m.keys = nil, m.dimension.newCodeList(), &formats.Column{Type: keys.Type}
	m.ascending = 0
	clear(m.byKey)
	for _, at := range order {
		m.addEntry(codes, keys, int(at), entries[at])
	}
}

func (s *Set) noteConflicts(d *Dimension, codes map[int32]string) {
	if len(codes) == 0 {
		return
	}
	first := int32(d.Extract.Rows())
	for row := range codes {
		first = min(first, row)
	}
	s.workspace.Notices.Add("%s: the extract gives %s in the published facts to other codes than those facts have, such as %s, which is %s there and %s in the facts; `factkey rekey --all` gives such facts the keys that their codes have now",
		d.Name, humanize.Count(len(codes), "key"), value.Text(d.Index.Surrogate, int(first)), extract.QuoteKey(d.Index.Key, int(first)), codes[first])
}
