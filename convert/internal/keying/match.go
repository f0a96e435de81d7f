package keying

import (
	"slices"
	"time"

	"github.com/factkey/factkey/convert/internal/derive"
	"github.com/factkey/factkey/convert/internal/dimension"
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/convert/internal/unique"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/lookup"
)

// outcome is what becomes of a row.
type outcome uint8

const (
	written outcome = iota
	// undecided rows fail a filter only because a lookup that feeds it missed. Unless that lookup
	// would infer, hold or reject them they are filtered, but logged.
	undecided
	held
	rejected
	failed
	filtered
	unreadable
	alreadyLoaded
	// stillSkipped rows were counted and logged as already loaded by an earlier load.
	stillSkipped
)

// Input is a decoded split of a fact's file, or of its held rows.
type Input struct {
	Split formats.Split
	Rows  int
	// File is the name of the input file that the rows first came from.
	File string
	// Load is the one that reads them. Only what says where they came from is used.
	Load *txlog.Load
	// Retried rows were set aside by an earlier load, in the area From. They have the columns of held ones.
	Retried bool
	From    txlog.Area
	// Vacancies is set in a batch that retries skipped rows.
	Vacancies *unique.Vacancies
	// EarlierUniques are the other settings under which some of those were skipped.
	EarlierUniques []EarlierUnique
}

// Rows takes one split after another through Match, Resolve and the methods that give its output.
// It keeps its memory from one to the next; the zero value is ready.
type Rows struct {
	plan    *Plan
	input   Input
	derived derive.Split
	checked checkedSplit
	// loadTime is the batch time of the load that wrote the rows, which for a repair is an earlier one.
	loadTime int64

	given       []formats.Column // by slot, the columns that lookups give
	results     []result         // by step
	outcomes    []outcome
	flagged     []bool  // rows that did not simply match and get written
	flaggedRows []int32 // those rows, in order

	firstRecord int64
	records     *formats.Column // of retried rows

	tally    Tally
	events   []event
	identity Identities
	earlier  []Identities // by the input's EarlierUniques
	output   output
	scratch  []int32
	filtered lookup.Matches
	oneRow   dimension.Probe
	claims   dimension.Claims
}

// result is one step's work on the split.
type result struct {
	probe   dimension.Probe
	matches []int32           // by row, a row of the extract or why there is none
	source  []*formats.Column // the key as given
	actions []action
	missed  []int32          // the rows whose action is not matched, in order
	missing []lookup.Missing // of those, the ones to find in the ledger
	feeds   []bool           // the rows that fail a filter which the step feeds; empty if it feeds none
	next    int              // in missing
	earlier int64            // how many counted rows have a member of an earlier batch

	attempts []attempt // by fallback
	found    []int32   // the rows that a fallback found, in order
	isFound  []bool    // by row; empty without fallbacks
}

func zeroed[T any](s []T, n int) []T {
	s = formats.Resize(s, n)
	clear(s)
	return s
}

// Match does all that needs no earlier split: it runs the lookups and decides each row's outcome.
func (r *Rows) Match(plan *Plan, input Input) error {
	r.derived.NeedsZone = true
	input, err := r.withDerived(plan, input)
	if err != nil {
		return err
	}
	r.start(plan, input)
	if err := r.check(-1); err != nil {
		return err
	}
	for i, s := range plan.steps {
		query, err := r.query(s, r.results[i].source)
		if err != nil {
			return err
		}
		if err := r.refuseSerials(s); err != nil {
			return err
		}
		r.match(i, query)
		if err := r.apply(i); err != nil {
			return err
		}
		if err := r.check(i); err != nil {
			return err
		}
	}
	if err := r.applyFilters(); err != nil {
		return err
	}
	r.decide()
	if len(plan.identity) == 0 {
		r.count()
		r.findIssued()
		return nil
	}
	if err := r.identifyEarlier(); err != nil {
		return err
	}
	return r.identify(plan, &r.identity)
}

func (r *Rows) start(plan *Plan, input Input) {
	r.plan, r.input, r.loadTime = plan, input, plan.now
	r.outcomes, r.flagged = zeroed(r.outcomes, input.Rows), zeroed(r.flagged, input.Rows)
	for len(r.given) < len(plan.slots) {
		r.given = append(r.given, formats.Column{})
	}
	for len(r.results) < len(plan.steps) {
		r.results = append(r.results, result{})
	}
	for _, bad := range input.Split.Bad() {
		r.mark(int32(bad.Row), unreadable)
	}
}

func (r *Rows) mark(row int32, f outcome) {
	r.outcomes[row] = max(r.outcomes[row], f)
	r.flagged[row] = true
}

func (r *Rows) column(slot int) (*formats.Column, error) {
	if r.plan.givenBy[slot] >= 0 {
		return &r.given[slot], nil
	}
	return r.input.Split.Column(slot)
}

// query returns the columns that a step looks up, with the key's in the memory of spare.
func (r *Rows) query(s *step, spare []*formats.Column) (query dimension.Query, err error) {
	query = dimension.Query{Key: formats.Resize(spare, len(s.inputs)), Now: r.plan.now, Settings: r.plan.settings}
	for part, slot := range s.inputs {
		if query.Key[part], err = r.column(slot); err != nil {
			return query, err
		}
	}
	if s.asOf >= 0 {
		query.Times, err = r.column(s.asOf)
	}
	return query, err
}

func (r *Rows) match(i int, query dimension.Query) {
	res := &r.results[i]
	res.source = query.Key
	res.matches = res.probe.Match(r.plan.steps[i].dim, query)
}

// apply gives each row the columns of its member, or else what the step's policies say.
func (r *Rows) apply(i int) error {
	s, res := r.plan.steps[i], &r.results[i]
	res.actions = zeroed(res.actions, r.input.Rows)
	res.feeds = res.feeds[:0]
	if s.feedsFilter {
		res.feeds = zeroed(res.feeds, r.input.Rows)
	}
	r.followUpstream(s, res)

	res.missed = res.missed[:0]
	if s.key >= 0 && !s.dim.Schema.Unknown.Type.InBytes() {
		res.missed = fillKeys(&r.given[s.key], s.dim.Index, res.matches, res.missed)
	} else {
		if s.key >= 0 {
			r.given[s.key].Gather(s.dim.Index.Surrogate, res.matches)
			r.given[s.key].Own()
		}
		for row, match := range res.matches {
			if match < 0 {
				res.missed = append(res.missed, int32(row))
			}
		}
	}
	for _, t := range s.takes {
		t.gather(&r.given[t.slot], res.matches)
	}
	res.found, res.isFound = res.found[:0], res.isFound[:0]
	if len(s.fallbacks) > 0 {
		if err := r.findByFallbacks(s, res); err != nil {
			return err
		}
	}
	for _, row := range res.missed {
		if res.actions[row] == matched {
			res.actions[row] = s.policies[-res.matches[row]]
		}
		if res.actions[row] == infer && len(s.readsKeys) > 0 && r.readsSpecialKey(s, row) {
			res.actions[row] = unknown
		}
		r.fillMiss(s, res, int(row))
	}
	return nil
}

// readsSpecialKey reports whether a row looks up the unknown or blank key of an earlier lookup, which is no code of a new member.
func (r *Rows) readsSpecialKey(s *step, row int32) bool {
	return slices.ContainsFunc(s.readsKeys, func(at int) bool {
		earlier := r.plan.steps[at]
		return r.results[at].actions[row] != infer && earlier.dim.IsSpecial(&r.given[earlier.key], int(row))
	})
}

// fillKeys is Gather for integer keys, which spares the common case a second pass and a list of NULLs.
func fillKeys(dst *formats.Column, index *lookup.Index, matches, missed []int32) []int32 {
	dst.Reset(index.Surrogate.Type)
	dst.Len, dst.Ints = len(matches), formats.Resize(dst.Ints, len(matches))
	keys, values := dst.Ints[:len(matches)], index.Surrogate.Ints
	switch {
	case len(values) == 0:
		clear(keys)
	case index.Consecutive:
		first := values[0]
		for row, match := range matches {
			keys[row] = first + int64(match)
		}
	default:
		// No branch here, so that the loads overlap however many rows miss.
		for row, match := range matches {
			keys[row] = values[match&^(match>>31)]
		}
	}
	for row := 0; row < len(matches); row++ {
		if next := matches[row:]; len(next) >= 4 && next[0]|next[1]|next[2]|next[3] >= 0 {
			row += 3
		} else if next[0] < 0 {
			keys[row], missed = 0, append(missed, int32(row))
		}
	}
	return missed
}

// followUpstream overrides the matches of rows whose key came from a lookup that missed.
func (r *Rows) followUpstream(s *step, res *result) {
	for _, at := range s.awaits {
		earlier := &r.results[at]
		for _, row := range earlier.missed {
			if earlier.actions[row] == infer && res.matches[row] != lookup.Blank {
				res.matches[row] = lookup.NotFound
			}
		}
	}
	for _, at := range s.upstream {
		earlier := &r.results[at]
		for _, row := range earlier.missed {
			if a := earlier.actions[row]; a == skipped || a >= hold {
				res.matches[row], res.actions[row] = lookup.NotFound, skipped
			}
		}
	}
}

// fillMiss gives a row that missed its key and taken columns, as far as they are known before keys are issued.
func (r *Rows) fillMiss(s *step, res *result, row int) {
	a := res.actions[row]
	switch {
	case s.key < 0:
	case a == infer && s.dim.Schema.NaturalPart() >= 0:
		r.given[s.key].Set(row, res.probe.Key[s.dim.Schema.NaturalPart()], row)
	case a == unknown || a == infer: // the unknown key stands in until one is issued
		r.given[s.key].Set(row, s.specialKey(res.matches[row]), 0)
	default:
		r.given[s.key].SetNull(row)
	}
	for _, t := range s.takes {
		if a == infer && t.inferred != nil {
			r.given[t.slot].Set(row, r.defaultOf(s, t), 0)
		}
	}
}

// defaultOf returns the value that a row takes from an inferred member, or nil for NULL.
func (r *Rows) defaultOf(s *step, t take) *formats.Column {
	if r.loadTime != r.plan.now && s.dim.Schema.IsStamped(t.column) {
		return s.dim.Schema.Stamp(t.column, time.UnixMicro(r.loadTime))
	}
	return t.inferred
}

func (r *Rows) applyFilters() error {
	for _, f := range r.plan.filters {
		column, err := r.column(f.slot)
		if err != nil {
			return err
		}
		r.scratch = fault.Must(f.values.Failing(r.scratch[:0], column, &r.filtered))
		for _, row := range r.scratch {
			failure := filtered
			for _, at := range f.feeders {
				r.results[at].feeds[row] = true
				if r.results[at].actions[row] != matched {
					failure = undecided
				}
			}
			r.mark(row, failure)
		}
	}
	return nil
}

// decide combines the lookups' actions into each row's outcome, and lists the keys to find in the ledgers.
func (r *Rows) decide() {
	steps := r.plan.steps
	// Filters come first: they decide which lookups count.
	for i, s := range steps {
		res := &r.results[i]
		for _, row := range res.missed {
			switch f := r.outcomes[row]; {
			case f >= filtered || f == undecided && (!s.feedsFilter || !res.feeds[row]):
				res.actions[row] = skipped
			case f == undecided && res.actions[row] == infer:
				res.actions[row] = hold // only the real member can say whether the row belongs
			}
		}
	}
	for i, s := range steps {
		res := &r.results[i]
		res.missing, res.next, res.earlier = res.missing[:0], 0, 0
		for _, row := range res.missed {
			a, match := res.actions[row], res.matches[row]
			r.flagged[row] = true
			if a >= hold {
				r.mark(row, held+outcome(a-hold))
			}
			// Whatever the policy, a member that was inferred earlier is no miss.
			if a == infer || a != skipped && (s.dim.Issuer.HasEarlierMembers() || s.key >= 0 && len(s.awaits) > 0) && (match == lookup.NotFound || match == lookup.Ended) {
				res.missing = append(res.missing, res.probe.Missing(s.dim, row))
			}
		}
	}
	r.listFlagged()
}

func (r *Rows) listFlagged() {
	r.flaggedRows = formats.Resize(r.flaggedRows, len(r.flagged)+1)
	n := 0
	for row, flagged := range formats.AsBytes(r.flagged) {
		r.flaggedRows[n] = int32(row)
		n += int(flagged)
	}
	r.flaggedRows = r.flaggedRows[:n]
}
