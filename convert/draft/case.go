package draft

import (
	"context"
	"slices"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/lookup"
)

var exactCase = lookup.Rules{ExactCase: true}

func isText(c *column) bool { return c.Type.Kind == formats.String }

// countByCase counts an extract's values anew, with those that differ in case apart, since each may be a member.
func (c *column) countByCase() error {
	if !isText(c) || c.distinct == c.filled {
		return nil
	}
	key := []*formats.Column{c.sample}
	index, err := lookup.Build(lookup.Extract{Key: key}, lookup.Options{Rules: exactCase})
	if err != nil {
		return err
	}
	var m lookup.Matches
	fault.Assert(index.Match(key, lookup.When{}, &m))
	c.distinct = countFirsts(m.Rows)
	return nil
}

// countFirsts counts the rows that found themselves.
func countFirsts(members []int32) (n int) {
	for row, member := range members {
		n += formats.Bit(int(member) == row)
	}
	return n
}

// withExactCase returns the key under `case: exact` if that tells more rows apart, or else nil.
func (e *extract) withExactCase(ctx context.Context, k *naturalKey) (*naturalKey, error) {
	if k.repeats == 0 || !slices.ContainsFunc(k.parts, isText) {
		return nil, nil
	}
	exact, err := e.index(ctx, k.parts, k.history, exactCase)
	if err != nil || exact.repeats == k.repeats {
		return nil, err
	}
	return exact, nil
}

// isRespelled reports whether keys that differ in case are versions of one member: they have
// ends as well as starts, and overlap no more than they do under exact rules.
func isRespelled(ignoring, exact *naturalKey) bool {
	return ignoring.from != nil && ignoring.to != nil && ignoring.history == exact.history && ignoring.repeats <= exact.repeats
}

func (k *naturalKey) writeCase(p *page) {
	switch {
	case k.index.Rules().ExactCase:
		p.check("some keys differ only in case, and are taken for different members. If they are one, set `duplicates` instead.")
		p.set("case", "exact")
	case k.isRespelled:
		p.check("some keys differ only in case, and are taken for versions of one member. If they are not, set `case: exact`.")
	}
}
