// Package dimension joins the extracts of a job to what factkey knows from earlier batches: the keys
// that it has issued, and the member that each key in the published facts stands for.
//
// Load compares every extract with both, and refuses one that would give a key a second meaning.
// Stage carries them to the next batch. docs/members.md has the rules.
package dimension

import (
	"cmp"
	"context"
	"slices"

	"github.com/factkey/factkey/convert/internal/extract"
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/convert/internal/workspace"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/convert/summary"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/flow"
	"github.com/factkey/factkey/lookup"
)

// Options say how to load the dimensions.
type Options struct {
	// Refresh says that every fact is to be loaded again, so that types and key rules are chosen afresh.
	Refresh bool
	// Repair says that every published key is to be looked at, so that keys, key rules and types may have changed.
	Repair bool
	// Accept names the dimensions whose extracts may be past `max_lost`.
	Accept []string
	// KeepCache lets a cache that had to be built stay for later runs.
	KeepCache bool
	// Only, unless it is nil, is the one of Groups to load. Such a set can describe its extracts, but not key rows.
	Only []string
}

// Lenient returns the options for a reader that must work on a night when an extract would stop a run.
func Lenient(j *job.Job) Options {
	o := Options{Repair: true}
	for _, d := range j.Dimensions {
		o.Accept = append(o.Accept, d.Name)
	}
	return o
}

// Set is all the dimensions of a job.
type Set struct {
	All []*Dimension // in job order

	workspace *workspace.Workspace
	options   Options
	journal   journal
}

// Dimension is an extract ready for lookups.
type Dimension struct {
	Name     string
	Settings *job.Dimension
	Schema   *extract.Schema
	Extract  *extract.Extract
	Index    *lookup.Index
	// Issuer is nil for a dimension without a surrogate key.
	Issuer *Issuer
	// NeedsAcceptance says that the extract is past `max_lost`, and that only a batch can record its acceptance.
	NeedsAcceptance bool

	// earlier is nil if this batch chooses the dimension's types and key rules.
	earlier *txlog.Dimension
	// isRebuilt says that inferred/ is written afresh.
	isRebuilt  bool
	isAccepted bool
	threads    int

	members     *members // nil without keys of its own
	codes       *codeLog
	aliases     *translation
	aliasInputs []txlog.Input
	// onceInferred holds the members of a history, by their MemberOf, that had a placeholder before they arrived.
	onceInferred map[int32]bool
	// droppedPlaceholders holds the issued keys that this batch gives up to other members.
	droppedPlaceholders map[lookup.Surrogate]bool
}

// Load reads and checks every extract, and compares it with what earlier batches knew. The caller closes the set.
func Load(ctx context.Context, w *workspace.Workspace, o Options) (*Set, error) {
	s := &Set{workspace: w, options: o}
	for i := range w.Job.Dimensions {
		settings := &w.Job.Dimensions[i]
		if o.leavesOut(settings.Name) {
			continue
		}
		d := &Dimension{Name: settings.Name, Settings: settings, threads: w.Threads, droppedPlaceholders: map[lookup.Surrogate]bool{}}
		d.earlier = w.Output.State.Dimensions[d.Name]
		d.isRebuilt = o.Refresh || o.Repair && d.earlier != nil && extract.NeedsRebuild(w.Job, settings, d.earlier)
		if o.Refresh {
			d.earlier = nil
		}
		s.All = append(s.All, d)
	}
	for _, name := range o.Accept {
		if w.Job.Dimension(name) == nil {
			return nil, fault.New(fault.Usage, "--accept names %s, which is no dimension of the job", fault.Quote(name)).Fix("name one of its dimensions")
		}
		s.Named(name).isAccepted = true
	}
	for _, step := range []func(context.Context) error{s.open, s.index, s.compare, s.reconcile} {
		if err := step(ctx); err != nil {
			s.Close()
			return nil, err
		}
	}
	return s, nil
}

// open decides each extract's columns, and reads the issued keys. Those come before the indexes,
// which must tell placeholders from real members.
func (s *Set) open(ctx context.Context) error {
	err := s.each(ctx, func(d *Dimension) (err error) {
		if d.Extract, err = extract.Open(ctx, s.workspace, d.Settings, d.earlier, d.isRebuilt); err != nil {
			return err
		}
		d.Schema = d.Extract.Schema
		return d.readCodes(ctx, s.workspace.Output)
	})
	if err != nil {
		return err
	}
	return s.loadIssuers(ctx)
}

func (s *Set) index(ctx context.Context) error {
	return s.each(ctx, func(d *Dimension) error {
		if err := d.Extract.Read(ctx, extract.IndexOptions{Issued: d.Ledger(), KeepCache: s.options.KeepCache}); err != nil {
			return err
		}
		d.Index = d.Extract.Index
		if err := cmp.Or(d.checkRows(s.workspace), d.readAliases(ctx)); err != nil || !d.hasOwnKeys() {
			return err
		}
		return s.readMembers(ctx, d)
	})
}

func (s *Set) compare(ctx context.Context) error {
	if err := s.takeBaseline(ctx); err != nil {
		return err
	}
	for _, d := range s.All {
		if d.members != nil {
			if err := d.members.compare(ctx, s.workspace, s.options.Repair || s.options.Refresh); err != nil {
				return err
			}
		}
		if err := d.addCorrectedCodes(); err != nil {
			return err
		}
	}
	return nil
}

func (s *Set) reconcile(ctx context.Context) error {
	if err := s.renewIssuers(ctx); err != nil {
		return err
	}
	for _, d := range s.All {
		if d.Issuer == nil {
			continue
		}
		if err := d.Issuer.revokeTakenKeys(ctx, s.workspace, s.options); err != nil {
			return err
		}
	}
	if err := s.renewIssuers(ctx); err != nil {
		return err
	}
	for _, d := range s.All {
		if d.Issuer != nil {
			d.Issuer.reconcile()
		}
		if d.members != nil {
			d.members.findDepartures()
		}
		d.Extract.Notify()
	}
	if s.options.Only == nil {
		s.reserveFallbackKeys()
	}
	if s.options.Refresh && !s.leavesFacts() {
		s.forgetUsage()
	}
	return nil
}

// renewIssuers reads the issued keys again if some have changed their codes or been given up.
func (s *Set) renewIssuers(ctx context.Context) error {
	if !slices.ContainsFunc(s.All, func(d *Dimension) bool { return d.Issuer != nil && d.Issuer.isStale }) {
		return nil
	}
	return s.loadIssuers(ctx)
}

func (s *Set) each(ctx context.Context, do func(*Dimension) error) error {
	return flow.Each(ctx, s.workspace.Threads, len(s.All), func(i int) error { return do(s.All[i]) })
}

// Close releases the cache files. The indexes must not be used afterwards.
func (s *Set) Close() {
	for _, d := range s.All {
		if d.Extract != nil {
			d.Extract.Close()
		}
	}
}

// Named returns a dimension of the job.
func (s *Set) Named(name string) *Dimension {
	settings := s.workspace.Job.Dimension(name)
	return s.All[slices.IndexFunc(s.All, func(d *Dimension) bool { return d.Settings == settings })]
}

// InputsOf returns the files of a dimension's extract and aliases.
func (s *Set) InputsOf(name string) []txlog.Input {
	d := s.Named(name)
	return slices.Concat(d.Extract.Inputs, d.aliasInputs)
}

// Ledger returns the dimension's issued keys, or nil if it has no surrogate key.
func (d *Dimension) Ledger() *lookup.Ledger {
	if d.Issuer == nil {
		return nil
	}
	return d.Issuer.Ledger
}

// IsReshaped reports whether the columns of the dimension's inferred members have changed.
func (d *Dimension) IsReshaped() bool {
	return d.earlier != nil && !d.isRebuilt && !formats.SameShape(d.Schema.Columns, d.earlier.Columns)
}

// IsRedefined reports whether `rekey --all` is changing the dimension's key rules or types.
func (d *Dimension) IsRedefined() bool { return d.isRebuilt && d.earlier != nil }

// IsRederived reports whether `rekey --all` is changing how a column of the extract is derived.
func (d *Dimension) IsRederived(column string) bool {
	return d.IsRedefined() && d.Schema.IsRederived(column, d.earlier)
}

// EarlierRules returns the key rules of the published facts.
func (d *Dimension) EarlierRules() txlog.KeyRules {
	if d.earlier == nil {
		return txlog.RulesOf(d.Settings)
	}
	return d.earlier.Rules
}

// NeedsBatch reports whether the dimension has news that `rekey --all` must record even if no fact changes.
func (d *Dimension) NeedsBatch() bool {
	hasNews := d.members != nil && (d.members.mustRewrite || d.members.hasLost)
	return hasNews || d.IsRedefined() || d.Outdated() > 0
}

// Unrepaired returns about how many inferred members have arrived under another key since published facts were last rid of such keys.
func (d *Dimension) Unrepaired() int64 {
	if d.Issuer == nil || d.earlier == nil {
		return 0
	}
	superseded := d.Issuer.superseded
	if !d.Issuer.usesSuperseded || superseded == d.earlier.Repaired {
		return 0
	}
	return max(superseded.Count-d.earlier.Repaired.Count, 1)
}

// Outstanding counts the members of earlier batches that the extract lacks, by the batch that inferred them.
func (d *Dimension) Outstanding() map[int]int64 {
	if d.Issuer == nil {
		return nil
	}
	return d.Issuer.outstanding
}

// Summary describes the extract.
func (d *Dimension) Summary() *summary.Dimension {
	described := &summary.Dimension{Rows: int64(d.Extract.Rows()), Duplicates: d.Index.Duplicates, Reversed: d.Index.Reversed, ToRekey: d.Unrepaired(), Outdated: d.Outdated()}
	for _, members := range d.Outstanding() {
		described.Outstanding += members
	}
	return described
}
