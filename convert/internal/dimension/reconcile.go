package dimension

import (
	"context"
	"errors"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/factkey/factkey/convert/internal/extract"
	"github.com/factkey/factkey/convert/internal/workspace"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/value"
	"github.com/factkey/factkey/lookup"
)

// revokeTakenKeys deals with the issued keys that the extract has under other codes.
func (k *Issuer) revokeTakenKeys(ctx context.Context, w *workspace.Workspace, o Options) error {
	d, ledger := k.dimension, k.Ledger
	var open []lookup.Collision
	err := ledger.CheckAgainst(d.Index, func(c lookup.Collision) bool {
		if d.IsAliased(ledger.Key, c.Member) && k.isExcused(c) || d.codes.isRevoked(ledger.Key, ledger.Surrogate, c.Member) {
			return true
		}
		switch {
		case k.isKnownAs(c):
			// The facts have it for the extract's member already.
		case d.members == nil:
			return k.isExcused(c)
		case !o.Repair && !d.members.hasMoved(ledger.Surrogate, c.Member):
			if !k.isExcused(c) {
				open = append(open, c)
			}
			return true
		default:
			for _, peer := range k.registry.dimensions {
				peer.members.moveRevoked(ledger, c.Member)
			}
		}
		k.revoke(c.Member)
		return true
	})
	if err == nil && len(open) > 0 {
		err = k.revokeUnused(ctx, w, open)
	}
	return k.explainCollision(ctx, err)
}

// revoke gives up the key of a member of the ledger, with its placeholder.
func (k *Issuer) revoke(member int) {
	d, ledger := k.dimension, k.Ledger
	d.droppedPlaceholders[lookup.SurrogateAt(ledger.Surrogate, member)] = true
	d.codes.revoke(ledger.Key, ledger.Surrogate, member)
	k.isStale = true
}

// isKnownAs reports whether the remembered members have the key of a collision under the extract's code for it.
func (k *Issuer) isKnownAs(c lookup.Collision) bool {
	return slices.ContainsFunc(k.registry.dimensions, func(d *Dimension) bool {
		m := d.members
		if m == nil {
			return false
		}
		row := m.rowOf(k.Ledger.Surrogate, c.Member)
		return row >= 0 && m.used.has(row) && d.Schema.Rules().Same(d.Index.Key, int(row), k.dimension.Index.Key, c.Row)
	})
}

// isExcused reports whether the two codes of a collision are one member, or the extract has erased the code of a key that was the member's own.
// A placeholder that was loaded back has no code either if that is derived, since it lacks the columns to derive it from.
func (k *Issuer) isExcused(c lookup.Collision) bool {
	d := k.dimension
	mayLackCode := k.registry.kept[c.Member] || slices.ContainsFunc(d.Settings.NaturalKey, d.Settings.IsDerived)
	return d.isOneMember(k.Ledger.Key, c.Member, d.Index.Key, c.Row) || mayLackCode && d.Index.Rules().IsBlank(d.Index.Key, c.Row)
}

// reconcile finds what has become of each inferred member.
func (k *Issuer) reconcile() {
	d, ledger := k.dimension, k.Ledger
	for _, key := range slices.Concat([]int64{d.Index.LowestKey, d.Index.HighestKey}, d.Schema.Unknown.Ints, d.Schema.Blank.Ints) {
		k.numbering.Counter.Use(key)
	}
	if d.members != nil {
		for _, key := range d.members.keys.Ints {
			k.numbering.Counter.Use(key) // an absent member's key is not free
		}
	}
	codes, aliases := new(translator).translate(d.aliases, ledger.Key)
	k.Arrivals = fault.Must(ledger.Arrivals(d.Index, codes))
	k.outstanding = map[int]int64{}
	d.onceInferred = map[int32]bool{}
	for member, row := range k.Arrivals {
		isAliased := aliases != nil && aliases[member] >= 0
		isUsed := !d.members.isUnused(ledger.Surrogate, member)
		if row >= 0 && d.Index.HasHistory() && ledger.Starts[member] == lookup.Always && !isAliased {
			d.onceInferred[d.Index.MemberOf(codes, member)] = true
		}
		switch {
		case k.IsLoadedBack(member):
			k.LoadedBack = true
			if d.members != nil && isUsed {
				d.members.used.set(row)
			}
		case k.registry.owners[member] != k.number:
		case row < 0 && !isAliased:
			if isUsed && k.needsPlaceholder(member) {
				k.outstanding[k.BatchOf(member)]++
			}
		case !k.registry.kept[member]:
			k.usesSuperseded = k.usesSuperseded || isUsed
			k.superseded.Count++
			k.superseded.Digest += xxh3.HashString(value.Text(ledger.Surrogate, member))
		}
	}
}

// IsLoadedBack reports whether the extract has a member of the ledger under its issued key.
func (k *Issuer) IsLoadedBack(member int) bool {
	return member < len(k.Arrivals) && k.Arrivals[member] >= 0 && k.Ledger.Surrogate.SameValue(member, k.dimension.Index.Surrogate, int(k.Arrivals[member]))
}

// IsSuperseded reports whether facts with the key of an earlier inferred member are due for another key.
func (k *Issuer) IsSuperseded(member int) bool {
	hasOther := k.Arrivals[member] >= 0 || k.dimension.IsAliased(k.Ledger.Key, member)
	return hasOther && !k.IsLoadedBack(member) && !k.registry.kept[member]
}

// needsPlaceholder reports whether the warehouse may lack a member of the ledger.
func (k *Issuer) needsPlaceholder(member int) bool {
	d := k.dimension
	if !k.registry.kept[member] || d.members == nil {
		return true
	}
	return d.members.rowOf(k.Ledger.Surrogate, member) < 0
}

// CheckNewKeys refuses the keys of this batch that were not counted out, and so might be taken.
func (s *Set) CheckNewKeys(ctx context.Context) error {
	for _, d := range s.All {
		k := d.Issuer
		if k == nil || k.Ledger.Len() == k.registry.earlier || k.numbering.Scheme != lookup.Hashed && k.numbering.Scheme != lookup.Natural {
			continue
		}
		if _, err := k.Ledger.Members(); err != nil {
			return k.explainCollision(ctx, err)
		}
		if err := s.checkOtherRegistries(k); err != nil {
			return err
		}
		if err := k.explainCollision(ctx, k.Ledger.CheckAgainst(d.Index, k.isExcused)); err != nil {
			return err
		}
	}
	return nil
}

// checkOtherRegistries refuses a new key that the table has given to a member with another natural key.
func (s *Set) checkOtherRegistries(k *Issuer) error {
	for _, other := range k.registry.space.registries {
		if other == k.registry {
			continue
		}
		theirs, _ := other.ledger.Members() // a collision among those is for their own dimension to report
		for member := k.registry.earlier; member < k.Ledger.Len(); member++ {
			if at, taken := theirs[lookup.SurrogateAt(k.Ledger.Surrogate, member)]; taken {
				return fault.New(fault.Data, "the inferred members %s of %s and %s of %s are rows of one table, and would both get the key %s",
					extract.QuoteKey(k.Ledger.Key, member), k.dimension.Name, extract.QuoteKey(other.ledger.Key, at), s.All[other.owners[at]].Name,
					value.Text(k.Ledger.Surrogate, member)).Fix("add one of them to the extract, or set `new_keys: negative` on one of the dimensions")
			}
		}
	}
	return nil
}

// explainCollision words a *lookup.Collision, and passes any other error on.
func (k *Issuer) explainCollision(ctx context.Context, err error) error {
	c, isCollision := errors.AsType[*lookup.Collision](err)
	if !isCollision {
		return err
	}
	d := k.dimension
	key, ours := value.Text(k.Ledger.Surrogate, c.Member), extract.QuoteKey(k.Ledger.Key, c.Member)
	if c.Row < 0 {
		return fault.New(fault.Data, "the inferred members %s and %s of %s both get the key %s", extract.QuoteKey(k.Ledger.Key, c.Other), ours, d.Name, key).
			Fix("add one of them to the extract")
	}
	issued, advice := "would issue", ""
	if k.IsEarlier(c.Member) {
		issued = "issued"
	}
	if k.numbering.Scheme == lookup.Next {
		advice = "; `new_keys: negative` keeps clear of the keys that the warehouse issues"
	}
	theirs := extract.QuoteKey(d.Index.Key, c.Row)
	collision := d.Extract.ErrorAt(ctx, c.Row, "the extract gives key %s to %s, but factkey %s it to the inferred member %s of %s", key, theirs, issued, ours, d.Name)
	collision.Column, collision.Value = d.Settings.SurrogateKey, key
	if !k.IsEarlier(c.Member) {
		return collision.Fix("add %s to the extract, or give %s another key in the warehouse", ours, theirs)
	}
	return collision.Fix("if they are one member, list %s as standing for %s in `aliases`; if they are two, `factkey rekey --all` gives %s a new key%s", ours, theirs, ours, advice)
}
