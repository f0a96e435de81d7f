package keying

import (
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

// Match does all that need not wait for earlier splits: it runs the lookups and decides each row's outcome.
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
