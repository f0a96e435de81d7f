package dimension

import (
	"context"
	"slices"
	"sync"

	"github.com/factkey/factkey/convert/internal/extract"
	"github.com/factkey/factkey/convert/internal/humanize"
	"github.com/factkey/factkey/convert/internal/workspace"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/value"
	"github.com/factkey/factkey/lookup"
)

// Without `max_lost`, an extract may lose a tenth, and always this many.
const fewLost = 20

func (d *Dimension) hasLostTooMany(lost, total int64) bool {
	if limit := d.Settings.MaxLost; limit != nil {
		return limit.IsExceeded(lost, total)
	}
	return lost > fewLost && (&job.Limit{Amount: 10, Percent: true}).IsExceeded(lost, total)
}

// checkRows refuses an extract that looks truncated.
func (d *Dimension) checkRows(w *workspace.Workspace) error {
	earlier := w.Output.State.Dimensions[d.Name]
	if earlier == nil || earlier.Rows == nil {
		return nil
	}
	before, now := *earlier.Rows, int64(d.Extract.Rows())
	if now >= before || !d.hasLostTooMany(before-now, before) {
		return nil
	}
	if d.isAccepted {
		d.NeedsAcceptance = true
		return nil
	}
	return fault.New(fault.Data, "the extract of %s looks truncated: it has %s, where the last had %s, and that is past `max_lost`",
		d.Name, humanize.Count(now, "row"), humanize.Number(before)).In(d.Extract.Files[0].Name).
		Fix("export it again; or if those members are gone for good, run once with `--accept %s`", d.Name)
}

// comparison sorts the entries by what the extract now says of their keys.
type comparison struct {
	members *members
	batch   int32
	// recoded keys are under another code, and lost ones have just left.
	recoded, lost []int
	// replaced keys have left too, but were issued: a placeholder that the warehouse has deleted in favour of the real member is no loss.
	replaced []int
	// holders gives, by entry, the MemberOf its code.
	holders []int32
	// renumbered are those of recoded that cannot be mere corrections.
	renumbered []int
}

// compare checks the extract against what is remembered. With mayMove, facts are about to get new keys where they must.
func (m *members) compare(ctx context.Context, w *workspace.Workspace, mayMove bool) error {
	d := m.dimension
	c := &comparison{members: m, batch: int32(w.Output.State.Batch + 1)}
	c.holders = fault.Must(d.Index.Members(m.codes, &lookup.Matches{}))
	used := m.used.count()
	for at := range m.entries {
		if m.entries[at].isUsed && m.entries[at].state != issued {
			used++
			c.sort(at)
		}
	}
	c.findRenumbered()
	isReloaded := d.hasLostTooMany(int64(len(c.recoded)+len(c.lost)), used)
	switch {
	case mayMove:
		m.hasLost = isReloaded
		c.move(isReloaded && !d.isAccepted)
	case len(c.renumbered) > 0:
		return c.errRenumbered(ctx)
	case isReloaded && !d.isAccepted:
		return c.errReloaded(used)
	case isReloaded:
		d.NeedsAcceptance = true
	}
	c.correct(w)
	for at := range m.entries {
		if m.periods != nil && m.entries[at].isAbsent() {
			m.checkHistory(at)
		}
	}
	return nil
}

func (c *comparison) sort(at int) {
	m := c.members
	d, e := m.dimension, &m.entries[at]
	switch {
	case e.row < 0:
		switch isNews := c.lose(at); {
		case isNews && d.IsInferred(m.keys, at):
			c.replaced = append(c.replaced, at)
		case isNews:
			c.lost = append(c.lost, at)
		}
	case d.Schema.Rules().Same(m.codes, at, d.Index.Key, int(e.row)):
		c.settle(at)
	default:
		c.recoded = append(c.recoded, at)
	}
}

// isOneMember reports whether an alias or a correction joins the codes of a recoded key.
func (c *comparison) isOneMember(at int) bool {
	m := c.members
	d := m.dimension
	return len(d.aliases.rows) > 0 && d.isOneMember(m.codes, at, d.Index.Key, int(m.entries[at].row))
}

// lose makes an entry absent, and reports whether that is news.
func (c *comparison) lose(at int) bool {
	e := &c.members.entries[at]
	if e.state == absent {
		return false
	}
	e.state = absent
	e.lostIn = c.batch
	e.isChanged = true
	return true
}

// settle lets the extract's row stand for an entry's key, unless `where` leaves that row out.
func (c *comparison) settle(at int) {
	m := c.members
	e := &m.entries[at]
	if m.dimension.Index.IsExcluded(e.row) {
		c.lose(at)
		return
	}
	e.isSettled = true
	m.used.set(e.row)
	if m.periods != nil && m.recallHistory(e.row, e.history) {
		m.outdated[e.row] = true
	}
}

func (c *comparison) findRenumbered() {
	if len(c.recoded) == 0 {
		return
	}
	m := c.members
	d, x := m.dimension, m.dimension.Index
	known := sync.OnceValue(m.usedCodes)
	isUsed := func(leader int32) bool { return leader >= 0 && slices.ContainsFunc(x.RowsOf(leader), m.used.has) }
	for _, at := range c.recoded {
		row := int(m.entries[at].row)
		switch {
		case c.isOneMember(at):
		case c.holders[at] >= 0, known()[d.fold(x.Key, row)], isUsed(x.MemberOf(x.Key, row)):
			c.renumbered = append(c.renumbered, at)
		}
	}
}

// usedCodes returns the folded codes of the entries and issued keys that facts use.
func (m *members) usedCodes() map[string]bool {
	d := m.dimension
	known := map[string]bool{}
	for at := range m.entries {
		if m.entries[at].isUsed {
			known[d.fold(m.codes, at)] = true
		}
	}
	for member := range d.Ledger().Len() {
		if !m.isUnused(d.Ledger().Surrogate, member) {
			known[d.fold(d.Ledger().Key, member)] = true
		}
	}
	return known
}

// move picks the keys whose facts get others. Where keys have been dealt afresh, a member under a
// new key is part of that too, and is no new version.
func (c *comparison) move(isReloaded bool) {
	m := c.members
	d := m.dimension
	moved := c.renumbered
	if isReloaded {
		moved = slices.DeleteFunc(slices.Clone(c.recoded), c.isOneMember)
	}
	if isReloaded || len(moved) > 0 {
		for _, at := range slices.Concat(c.lost, c.replaced) {
			if len(d.aliases.rows) == 0 && c.holders[at] >= 0 || d.Index.MemberOf(d.resolve(m.codes, at)) >= 0 {
				moved = append(moved, at)
			}
		}
	}
	for _, at := range moved {
		m.entries[at].isMoved = true
		m.mustRewrite = true
	}
}

// correct gives the remaining recoded keys their new codes.
func (c *comparison) correct(w *workspace.Workspace) {
	m := c.members
	d, x := m.dimension, m.dimension.Index
	var example string
	corrected := map[string]bool{}
	for _, at := range c.recoded {
		e := &m.entries[at]
		if e.isMoved {
			continue
		}
		// A row that has lost its code, as an erased one does, leaves a member that is simply gone.
		if x.IsBlank(e.row) {
			c.lose(at)
			continue
		}
		if old := d.fold(m.codes, at); !corrected[old] && !d.isOneMember(m.codes, at, x.Key, int(e.row)) {
			corrected[old] = true
			d.codes.correct(m.codes, at, x.Key, int(e.row))
			if example == "" {
				example = extract.QuoteKey(m.codes, at) + " to " + extract.QuoteKey(x.Key, int(e.row))
			}
		}
		for i, part := range m.codes {
			part.Set(at, x.Key[i], int(e.row))
		}
		e.isChanged = true
		c.settle(at)
	}
	if len(corrected) == 0 {
		return
	}
	d.codes.followCorrections()
	c.correctIssued(corrected)
	c.correctAbsent()
	w.Notices.Add("%s: the extract has corrected %s, such as %s; each is still the same member, and its old code still finds it",
		d.Name, humanize.Count(len(corrected), "code"), example)
}

// correctIssued passes the keys that were issued for some corrected codes on to the new ones.
func (c *comparison) correctIssued(corrected map[string]bool) {
	d := c.members.dimension
	ledger := d.Ledger()
	for member := range ledger.Len() {
		if code := d.fold(ledger.Key, member); corrected[code] {
			d.codes.recode(ledger.Key, ledger.Surrogate, member, d.codes.now, d.codes.corrected[code])
			d.Issuer.isStale = true
		}
	}
}

// correctAbsent gives the earlier keys of a corrected member its new code.
func (c *comparison) correctAbsent() {
	m := c.members
	log := m.dimension.codes
	for at := range m.entries {
		e := &m.entries[at]
		if !e.isAbsent() || e.row >= 0 {
			continue
		}
		if row, found := log.corrected[m.dimension.fold(m.codes, at)]; found && row >= log.earlier {
			for i, part := range m.codes {
				part.Set(at, log.now[i], row)
			}
			e.isChanged = true
		}
	}
}

func (c *comparison) errRenumbered(ctx context.Context) error {
	m := c.members
	d, at := m.dimension, c.renumbered[0]
	row, key := int(m.entries[at].row), value.Text(m.keys, at)
	was, is := extract.QuoteKey(m.codes, at), extract.QuoteKey(d.Index.Key, row)
	err := d.Extract.ErrorAt(ctx, row, "the keys of %s look renumbered: published facts have key %s for %s, and the extract gives it to %s (%s in all)",
		d.Name, key, was, is, humanize.Count(len(c.renumbered), "such key"))
	err.Column, err.Value = d.Settings.SurrogateKey, key
	return err.Fix("put back the right extract, or move the facts to its keys with `factkey rekey --all`; if %s and %s are one member, list that in `aliases`", was, is)
}

func (c *comparison) errReloaded(used int64) error {
	m := c.members
	d, changed := m.dimension, slices.Concat(c.lost, c.recoded)
	return fault.New(fault.Data, "the extract of %s looks reloaded with fresh keys: of the %s that published facts use, %s are gone or under new codes, such as %s for %s, and that is past `max_lost`",
		d.Name, humanize.Count(used, "key"), humanize.Number(len(changed)), value.Text(m.keys, changed[0]), extract.QuoteKey(m.codes, changed[0])).In(d.Extract.Files[0].Name).
		Fix("move the facts to the new keys with `factkey rekey --all`; or if the old keys still hold for the old facts, run once with `--accept %s`", d.Name)
}

// moveRevoked notes that the facts with an issued key are due for another.
func (m *members) moveRevoked(ledger *lookup.Ledger, member int) {
	row := m.rowOf(ledger.Surrogate, member)
	if row >= 0 {
		m.inEntry.set(row)
	}
	e := m.addEntry(ledger.Key, ledger.Surrogate, member, entry{state: issued, row: row, history: noHistory})
	e.isMoved = true
	m.mustRewrite = true
}
