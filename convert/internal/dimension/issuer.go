package dimension

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/factkey/factkey/convert/internal/extract"
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/value"
	"github.com/factkey/factkey/lookup"
)

// Issuer gives keys to the members that a dimension's extract lacks. Its methods are called in input order.
type Issuer struct {
	// Ledger may be shared with other dimensions; see registry.
	Ledger *lookup.Ledger
	// LoadedBack says that the extract has some member under the key that was issued for it.
	LoadedBack bool
	// Arrivals gives, for each member of earlier batches, its row of the extract or a negative match.
	Arrivals []int32

	dimension   *Dimension
	number      int32 // of the dimension, in the job
	batch       int
	registry    *registry
	numbering   lookup.Numbering
	journal     *journal
	files       keyFiles
	outstanding map[int]int64 // by batch
	// superseded describes the members that the extract has under another key.
	superseded     txlog.KeySet
	usesSuperseded bool
	// isStale says that the log of codes has news for the ledger, which must be read again.
	isStale bool
	shared  atomic.Pointer[lookup.Ledger]
}

// Share makes the members so far known to Shared.
func (k *Issuer) Share() { k.shared.Store(k.Ledger.Snapshot()) }

// Shared returns a snapshot of the ledger, or nil. Unlike the other methods, it and Reuse may be called at any time.
func (k *Issuer) Shared() *lookup.Ledger { return k.shared.Load() }

// Reuse is Infer for a member that was found in a snapshot.
func (k *Issuer) Reuse(snapshot *lookup.Ledger, member int) {
	k.dimension.useKey(snapshot.Surrogate, member)
}

// BatchOf returns the batch that inferred a member of the ledger.
func (k *Issuer) BatchOf(member int) int { return int(k.registry.batches[member]) }

// HasEarlierMembers reports whether any member was inferred before this batch. The issuer may be nil.
func (k *Issuer) HasEarlierMembers() bool { return k != nil && k.registry.earlier > 0 }

// gave reports whether the ledger had a key before this batch.
func (k *Issuer) gave(keys *formats.Column, row int) bool {
	_, found := k.registry.earlierByKey()[lookup.SurrogateAt(keys, row)]
	return found
}

// isRetired reports whether a key no longer serves the code that it was issued for.
func (k *Issuer) isRetired(key lookup.Surrogate) bool {
	return slices.ContainsFunc(k.registry.dimensions, func(d *Dimension) bool { return len(d.codes.revoked[key])+len(d.codes.recoded[key]) > 0 })
}

// IsEarlier reports whether a member of the ledger was inferred before this batch.
func (k *Issuer) IsEarlier(member int) bool { return member < k.registry.earlier }

// ownMembers lists the members of the ledger that this dimension met first, from one on.
func (k *Issuer) ownMembers(from int) (members []int32) {
	for member := from; member < k.Ledger.Len(); member++ {
		if k.registry.owners[member] == k.number {
			members = append(members, int32(member))
		}
	}
	return members
}

// Infer returns the ledger's member for a missing key, and issues a key if it has none. It is the
// only place where keys are made.
func (k *Issuer) Infer(key []*formats.Column, missing lookup.Missing) (int, error) {
	d := k.dimension
	if member := k.Ledger.Find(key, missing); member >= 0 {
		k.Reuse(k.Ledger, member)
		return member, nil
	}
	if member := k.readmit(key, missing); member >= 0 {
		d.useKey(k.Ledger.Surrogate, member)
		k.registry.add(k.number, k.batch, true)
		k.journal.add(k.number, int32(member))
		return member, nil
	}
	member, err := k.Ledger.Issue(key, missing, k.numbering)
	if err != nil || member == math.MaxInt32 {
		overflow := fault.New(fault.Data, "no key is left for the new member %s of %s: its surrogate key %s is %s",
			extract.QuoteKey(key, int(missing.Row)), d.Name, fault.Quote(d.Settings.SurrogateKey), d.Schema.Unknown.Type)
		return 0, overflow.Fix("declare a wider type for it in `types`, or change `new_keys`")
	}
	if k.numbering.Scheme == lookup.Natural && d.IsSpecial(k.Ledger.Surrogate, member) {
		return 0, fault.New(fault.Data, "the new member %s of %s would have the key of the unknown or blank member", extract.QuoteKey(key, int(missing.Row)), d.Name).
			Fix("add that member to the extract, or change `unknown_key` or `blank_key`")
	}
	k.registry.add(k.number, k.batch, false)
	k.journal.add(k.number, int32(member))
	return member, nil
}

// IsSpecial reports whether a row holds the unknown key or the blank key.
func (d *Dimension) IsSpecial(keys *formats.Column, row int) bool {
	return d.Schema.Unknown.SameValue(0, keys, row) || d.Schema.Blank.SameValue(0, keys, row)
}

// UseSpecial notes that a written fact has the unknown key, or the blank key.
func (k *Issuer) UseSpecial(blank bool) {
	key, member := k.dimension.Schema.Unknown, unknownMember
	if blank {
		key, member = k.dimension.Schema.Blank, blankMember
	}
	space := k.registry.space
	used := special{key: value.Text(key, 0), isNew: true}
	if space.hasSpecial(used.key) {
		return
	}
	if !k.dimension.Index.HasSurrogate(key) {
		used.owner = k
	}
	space.specials = append(space.specials, used)
	k.journal.add(k.number, member)
}

// ownSpecials returns the unknown and blank members that lie in this dimension's folder.
func (k *Issuer) ownSpecials() []special {
	return slices.DeleteFunc(slices.Clone(k.registry.space.specials), func(s special) bool { return s.owner != k })
}
