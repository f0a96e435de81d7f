package keying

import (
	"context"
	"slices"

	"github.com/factkey/factkey/convert/internal/dimension"
	"github.com/factkey/factkey/convert/internal/table"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/source"
	"github.com/factkey/factkey/formats/value"
)

// IdentifiesByKey reports whether `unique` names a lookup's key.
func (p *Plan) IdentifiesByKey() bool {
	return slices.ContainsFunc(p.identity, func(part identityPart) bool { return part.step >= 0 })
}

// EditsIdentities reports whether the identities of repaired facts come from their earlier ones.
// Usually they are copied from the facts, but those cannot tell merged or unknown members apart
// once their codes are dropped.
func (rp *RepairPlan) EditsIdentities(p *Plan) bool {
	lacksCode := false
	for _, part := range p.identity {
		switch {
		case !rp.isPublished(part.slot):
			return false
		case p.givenBy[part.slot] < 0:
		case part.step < 0 || rp.steps[part.step].isEdited || len(p.steps[part.step].upstream) > 0:
			return false // the repair may have changed who or what the column stands for
		default:
			lacksCode = lacksCode || slices.ContainsFunc(p.steps[part.step].inputs, func(slot int) bool { return !slices.Contains(p.outputs, slot) })
		}
	}
	return lacksCode
}

// Renumbering is a table.Editor for stored identities. A key that no longer tells its row's member
// gives way to that member's code, as if the row had been unknown.
type Renumbering struct {
	plan *Plan
	// isRepaired says that the facts have been given other keys. Otherwise they keep theirs, being away.
	isRepaired bool
	keys       MemberKeys
	owners     dimension.Owners
	probe      dimension.Probe
	columns    table.Columns
	rows       int
	// Changes says that the latest split had such a key.
	Changes bool
}

// NewRenumbering returns an editor for a table with the plan's IdentityFields, of facts that cannot be repaired.
func (p *Plan) NewRenumbering() *Renumbering { return &Renumbering{plan: p} }

// NewIdentityRepair is NewRenumbering for facts that have been.
func (p *Plan) NewIdentityRepair(keys MemberKeys) *Renumbering {
	return &Renumbering{plan: p, isRepaired: true, keys: keys}
}

// MemberKeys gives, by column of `unique` and member of a history, the row of a version whose key one load's facts have.
// Any version stands for its member, but only a key that facts have is followed through later changes of the extract.
type MemberKeys []map[int32]int32

// ReadMemberKeys finds them in the repaired facts of a load.
func (p *Plan) ReadMemberKeys(ctx context.Context, facts []source.File) (MemberKeys, error) {
	keys, fields := make(MemberKeys, len(p.identity)), p.IdentityFields()
	for i, part := range p.identity {
		if part.step < 0 || !p.steps[part.step].dim.Index.HasHistory() {
			continue
		}
		keys[i] = map[int32]int32{}
		for _, file := range facts {
			err := table.Each(ctx, file, fields[i:i+1], func(columns table.Columns, _ int) error {
				p.steps[part.step].dim.AddVersions(keys[i], columns[0])
				return nil
			})
			if err != nil {
				return nil, err
			}
		}
	}
	return keys, nil
}

// Prepare implements table.Editor.
func (r *Renumbering) Prepare(split formats.Split, rows int) error {
	r.rows, r.Changes = rows, false
	r.columns = table.NewColumns(r.plan.IdentityFields())
	for i, column := range r.columns {
		stored, err := split.Column(i)
		if err != nil {
			return err
		}
		column.Append(stored)
	}
	for i, part := range r.plan.identity {
		if part.step >= 0 {
			r.renumber(i, part, r.columns[i])
		}
	}
	return nil
}

func (r *Renumbering) renumber(number int, part identityPart, keys *formats.Column) {
	d := r.plan.steps[part.step].dim
	r.owners.Find(d, keys)
	stored := dimension.Query{Settings: r.plan.settings}
	known := make([]*formats.Column, len(part.codes))
	for i, at := range part.codes {
		stored.Key = append(stored.Key, r.columns[at])
		known[i] = &formats.Column{}
		value.CastKey(known[i], r.owners.Codes()[i], r.columns[at].Type, r.plan.settings, nil)
	}
	r.probe.Cast(d, stored)
	for row := range r.rows {
		// A row that a fallback found stands for its own code, as an aliased one does.
		hasOwnCode := len(r.plan.steps[part.step].fallbacks) > 0 && !d.Index.Rules().IsBlank(stored.Key, row)
		isAliased, isKnown := hasOwnCode || d.IsAliased(r.probe.Given, row), !d.Index.Rules().IsBlank(known, row)
		isOwn := !isAliased && !d.IsAliased(r.owners.Codes(), row)
		// In a history, only a row's time could tell whether it has another version now.
		hasOneKey := !d.Index.HasHistory() && isOwn
		mayDiffer := r.isRepaired && isKnown && (!hasOneKey || d.IsInferred(keys, row))
		if keys.IsNull(row) || d.IsSpecial(keys, row) || !r.owners.Moved[row] && !mayDiffer {
			continue
		}
		r.Changes = true
		if member := d.Index.MemberOf(r.owners.Codes(), row); r.isRepaired && isOwn && member >= 0 {
			version, isUsed := r.keys[number][member]
			if hasOneKey {
				version = member
			}
			if isUsed || hasOneKey {
				keys.Set(row, d.Index.Surrogate, int(version))
				continue
			}
		}
		keys.Set(row, d.Schema.Unknown, 0)
		for i, at := range part.codes {
			// Where `unique` names the code too, it must stay as it was sent.
			if isKnown && !isAliased && at >= len(r.plan.identity) {
				r.columns[at].Set(row, known[i], row)
			}
		}
	}
}

// Resolve implements table.Editor.
func (r *Renumbering) Resolve() (table.Rows, int, error) { return r.columns, r.rows, nil }
