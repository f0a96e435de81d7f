package dimension

import (
	"context"
	"maps"
	"slices"

	"github.com/factkey/factkey/convert/internal/extract"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/lookup"
)

// translation gives the code that another stands for, because `aliases` says so or because it was
// corrected. It does not change once it is built, so goroutines can share it.
type translation struct {
	from, to codeList
	// declared is how many of the rows, from the first, come from `aliases`.
	declared int
	// leadsOn holds the rows of codes that were corrected to one of those.
	leadsOn map[int]bool
	rows    map[string]int // by folded code
	index   *lookup.Index  // of from; nil if there are no rows
}

// readAliases checks the declared aliases, and follows each chain to its end.
func (d *Dimension) readAliases(ctx context.Context) error {
	listed, err := d.Extract.ReadAliases(ctx)
	if err != nil {
		return err
	}
	d.aliasInputs = listed.Inputs
	next, err := d.checkAliases(ctx, listed)
	if err != nil {
		return err
	}
	t := &translation{from: d.newCodeList(), to: d.newCodeList(), leadsOn: map[int]bool{}, rows: map[string]int{}}
	ends := map[int]int{} // by row, the last row of its chain
	for _, first := range slices.Sorted(maps.Values(next)) {
		end, err := d.followChain(ctx, listed, next, ends, first)
		if err != nil {
			return err
		}
		t.add(d, listed.From, first, listed.To, end)
	}
	t.declared = t.from.len()
	d.aliases = t
	return nil
}

// checkAliases returns, by folded code, the row that gives it another. Tables of cross references
// often list every code, so one that stands for itself or for nothing is no alias.
func (d *Dimension) checkAliases(ctx context.Context, listed *extract.Aliases) (map[string]int, error) {
	rules, next := d.Schema.Rules(), map[string]int{}
	for row := range listed.From[0].Len {
		if rules.IsBlank(listed.From, row) || rules.IsBlank(listed.To, row) || rules.Same(listed.From, row, listed.To, row) {
			continue
		}
		code := d.fold(listed.From, row)
		earlier, isListed := next[code]
		if !isListed {
			next[code] = row
		} else if !rules.Same(listed.To, earlier, listed.To, row) {
			return nil, listed.ErrorAt(ctx, row, "the aliases of %s make %s stand for both %s and %s", d.Name,
				extract.QuoteKey(listed.From, row), extract.QuoteKey(listed.To, earlier), extract.QuoteKey(listed.To, row)).Fix("remove one of the two rows")
		}
	}
	return next, nil
}

func (d *Dimension) followChain(ctx context.Context, listed *extract.Aliases, next map[string]int, ends map[int]int, row int) (end int, err error) {
	const underway = -1
	var chain []int
	for {
		known, isVisited := ends[row]
		if known == underway {
			circle := chain[slices.Index(chain, row):]
			return 0, listed.ErrorAt(ctx, row, "the aliases of %s run in a circle, from %s", d.Name, listed.Chain(circle)).
				Fix("remove the row of the code that is to stay")
		}
		if isVisited {
			end = known
			break
		}
		ends[row] = underway
		chain = append(chain, row)
		following, goesOn := next[d.fold(listed.To, row)]
		if !goesOn {
			end = row
			break
		}
		row = following
	}
	for _, link := range chain {
		ends[link] = end
	}
	return end, nil
}

func (t *translation) add(d *Dimension, from []*formats.Column, fromRow int, to []*formats.Column, toRow int) {
	t.rows[d.fold(from, fromRow)] = t.from.len()
	t.from.add(from, fromRow)
	t.to.add(to, toRow)
}

// resolve returns where the code that one stands for lies. That is the code itself if it has no alias.
func (d *Dimension) resolve(code []*formats.Column, row int) ([]*formats.Column, int) {
	if len(d.aliases.rows) == 0 {
		return code, row
	}
	if at, found := d.aliases.rows[d.fold(code, row)]; found {
		return d.aliases.to, at
	}
	return code, row
}

// isOneMember reports whether two codes stand for the same.
func (d *Dimension) isOneMember(a []*formats.Column, aRow int, b []*formats.Column, bRow int) bool {
	a, aRow = d.resolve(a, aRow)
	b, bRow = d.resolve(b, bRow)
	return d.Schema.Rules().Same(a, aRow, b, bRow)
}

// IsAliased reports whether `aliases` makes a code stand for another.
func (d *Dimension) IsAliased(code []*formats.Column, row int) bool {
	if d.aliases.declared == 0 {
		return false
	}
	at, found := d.aliases.rows[d.fold(code, row)]
	return found && d.aliases.isAlias(at)
}

func (t *translation) isAlias(row int) bool { return row < t.declared || t.leadsOn[row] }

// HasAliases reports whether `aliases` lists any code.
func (d *Dimension) HasAliases() bool { return d.aliases.declared > 0 }

// addCorrectedCodes completes the translation. An old code finds its member until another has it.
func (d *Dimension) addCorrectedCodes() error {
	t, log := d.aliases, d.codes
	var taken map[string]bool
	if len(log.corrected) > 0 {
		taken = d.members.absentCodes()
	}
	corrected := map[string]int{}
	for _, row := range slices.Sorted(maps.Values(log.corrected)) {
		switch code := d.fold(log.old, row); {
		case log.isEnded(row):
		case taken[code] || d.Index.MemberOf(log.old, row) >= 0:
			log.end(row)
		default:
			corrected[code] = row
		}
	}
	// Each kind may lead on to the other, but only once: a declared alias may undo a correction.
	declared := maps.Clone(t.rows)
	for at := range t.declared {
		if row, found := corrected[d.fold(t.to, at)]; found {
			for i, part := range t.to {
				part.Set(at, log.now[i], row)
			}
		}
	}
	for _, row := range slices.Sorted(maps.Values(corrected)) {
		if _, isDeclared := t.rows[d.fold(log.old, row)]; isDeclared {
			continue
		}
		if at, leadsOn := declared[d.fold(log.now, row)]; leadsOn {
			t.leadsOn[t.from.len()] = true
			t.add(d, log.old, row, t.to, at)
		} else {
			t.add(d, log.old, row, log.now, row)
		}
	}
	if t.from.len() == 0 {
		return nil
	}
	var err error
	t.index, err = lookup.Build(lookup.Extract{Key: t.from}, lookup.Options{Rules: d.Schema.Rules()})
	return err
}

// translator replaces the codes that stand for others, and keeps its memory from one call to the next.
type translator struct {
	matches lookup.Matches
	copies  []formats.Column
}

// translate returns the codes with their aliases replaced, and each one's row of the translation or
// a negative match. Without any alias among them, it returns them as they are, and nil.
func (r *translator) translate(t *translation, codes []*formats.Column) ([]*formats.Column, []int32) {
	if t.index == nil {
		return codes, nil
	}
	rows := fault.Must(t.index.Members(codes, &r.matches))
	if !slices.ContainsFunc(rows, func(at int32) bool { return at >= 0 }) {
		return codes, nil
	}
	if len(r.copies) < len(codes) {
		r.copies = make([]formats.Column, len(codes))
	}
	translated := copyCodes(r.copies, codes)
	for i, part := range translated {
		part.Type = t.to[i].Type // an int32 may stand in for an int64
		for row, at := range rows {
			if at >= 0 {
				part.Set(row, t.to[i], int(at))
			}
		}
	}
	return translated, rows
}
