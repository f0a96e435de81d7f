// Package keying decides what becomes of each row of a fact: it runs the lookups over a split,
// applies filters and policies, and gives the columns of every output table.
package keying

import (
	"fmt"
	"slices"

	"github.com/factkey/factkey/convert/internal/derive"
	"github.com/factkey/factkey/convert/internal/dimension"
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/convert/summary"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/value"
	"github.com/factkey/factkey/lookup"
)

// Plan is a fact's settings, bound to its columns and dimensions. It does not change, so goroutines can share it.
//
// Columns are known by slot: the source columns, the derived ones, those that each lookup gives, then those of `audit`.
type Plan struct {
	Fact  *job.Fact
	Shape *txlog.Fact

	job      *job.Job
	slots    []formats.Field
	givenBy  []int           // by slot, the step that gives it; -1 for a source or derived column, and len(steps) for one of `audit`
	outputs  []int           // the slots of Shape.Output
	derived  *derive.Program // nil without `derive`
	steps    []*step
	filters  []filter
	checks   []check
	identity []identityPart
	// identitySlots are those of IdentityFields.
	identitySlots []int
	audit         []auditSlot
	settings      value.Settings
	now           int64
}

// step is one lookup.
type step struct {
	settings  job.Lookup
	policies  policies
	dim       *dimension.Dimension
	inputs    []int
	asOf      int // -1 for the batch time, or without history
	key       int // -1 without a surrogate
	takes     []take
	columns   string // the inputs' names, for exceptions
	fallbacks []fallback

	upstream []int // the steps whose columns it or its fallbacks use
	// awaits lists the upstream steps whose keys it uses, which for a new member are not known until they are issued.
	awaits []int
	// readsKeys lists all the upstream steps whose keys it uses.
	readsKeys   []int
	feedsFilter bool
}

type filter struct {
	values  *lookup.Filter
	slot    int
	feeders []int // the steps that its column depends on
}

// NewCounts returns a zero count for each lookup.
func (p *Plan) NewCounts() []summary.LookupCounts {
	counts := make([]summary.LookupCounts, len(p.steps))
	for i, s := range p.steps {
		counts[i] = summary.LookupCounts{Name: s.name(), Dimension: s.dim.Name}
	}
	return counts
}

func (s *step) name() string {
	if s.settings.As != "" {
		return s.settings.As
	}
	if len(s.settings.Take) > 0 {
		return s.settings.Take[0].As
	}
	return s.dim.Name
}

// Era tells batch times apart only if a lookup at the batch time could give other answers. It
// is empty for a fact without such lookups.
func (p *Plan) Era() (era string) {
	for _, s := range p.attempts() {
		if s.isAtBatchTime() {
			era += fmt.Sprintln(s.dim.Index.Era(s.dim.Schema.Clock.At(p.now)))
		}
		if slices.ContainsFunc(s.takes, func(t take) bool { return s.dim.Schema.IsStamped(t.column) }) {
			era += fmt.Sprintln(p.now)
		}
	}
	return era
}

// DependsOnTime reports whether any lookup picks its version by the batch time.
func (p *Plan) DependsOnTime() bool {
	return slices.ContainsFunc(p.attempts(), (*step).isAtBatchTime)
}

func (s *step) isAtBatchTime() bool { return s.dim.Index.HasHistory() && s.asOf < 0 }

// InfersFromInferred returns the first lookup that may infer a member from a key that an earlier one inferred, or -1.
func (p *Plan) InfersFromInferred() int {
	return slices.IndexFunc(p.steps, func(s *step) bool { return len(s.awaits) > 0 && s.settings.OnMissing == job.Infer })
}

// SourceColumns returns the source columns that a fact's lookups and filters read, whatever their types.
func SourceColumns(fact *job.Fact) []string {
	var names, given []string
	add := func(name string) {
		if formats.IndexOfName(given, name) < 0 && formats.IndexOfName(names, name) < 0 {
			names = append(names, name)
		}
	}
	for _, l := range fact.Attempts() {
		for _, name := range l.Columns {
			add(name)
		}
		if l.AsOf != "" && l.AsOf != job.Now {
			add(l.AsOf)
		}
		if l.Else != nil {
			continue // its columns are given after its last fallback
		}
		given = append(given, l.As)
		for _, taken := range l.Take {
			given = append(given, taken.As)
		}
	}
	for _, where := range fact.Where {
		add(where.Column)
	}
	return derive.Of(&fact.Table).Sources(names)
}

// TextColumns returns the columns that a fact looks up in text keys, or derives others from as text.
func TextColumns(fact *job.Fact, dimensions *dimension.Set) []string {
	var names []string
	for _, l := range fact.Attempts() {
		for part, field := range dimensions.Named(l.Dimension).Schema.KeyFields() {
			if field.Type.Kind == formats.String {
				names = append(names, l.Columns[part])
			}
		}
	}
	return derive.Of(&fact.Table).TextColumns(names)
}

// HasAliases reports whether any of the lookups' dimensions has.
func (p *Plan) HasAliases() bool {
	return slices.ContainsFunc(p.attempts(), func(s *step) bool { return s.dim.HasAliases() })
}
