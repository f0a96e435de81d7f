// Package load converts the inputs of a plan into staged files. Each input is one load, which ends
// with a receipt, so that a run which fails or is killed can be taken up where it stopped.
package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/factkey/factkey/convert/internal/dimension"
	"github.com/factkey/factkey/convert/internal/keying"
	"github.com/factkey/factkey/convert/internal/plan"
	"github.com/factkey/factkey/convert/internal/resend"
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/convert/internal/unique"
	"github.com/factkey/factkey/convert/internal/workspace"
	"github.com/factkey/factkey/convert/summary"
	"github.com/factkey/factkey/formats"
)

// Batch is the loads of one attempt at a batch.
type Batch struct {
	workspace  *workspace.Workspace
	dimensions *dimension.Set
	work       *txlog.Work
	refresh    bool
	facts      []*factLoads

	position    Position
	progress    progress
	reusedFacts []txlog.File
}

// Position is how far a batch has got in the one order that numbers its keys and exceptions.
type Position struct {
	// Fingerprint is a digest of everything that the next load's output depends on, but for its own input.
	Fingerprint string `json:"fingerprint"`
	LastLogID   int64  `json:"last_log_id"`
}

// factLoads is one fact's part of a batch.
type factLoads struct {
	plan  *plan.Fact
	loads []*load // one for each input
	// fingerprint covers what the fact's loads depend on beyond the job.
	fingerprint string
	written     *unique.Set       // nil without `unique`
	vacancies   *unique.Vacancies // nil unless skipped rows are retried
	catalog     *unique.Catalog   // of stored skipped rows; made on first use
	// earlierUniques are the other settings under which retried rows were skipped.
	earlierUniques []keying.EarlierUnique
	// outgrown are the files of former identities that `existing` no longer has.
	outgrown []txlog.File
	// stagedSkipped are the files of skipped rows that earlier attempts have finished.
	stagedSkipped []txlog.File
	samples       *resend.Index      // made on first use
	misses        []map[string]int64 // by lookup, a sample of the keys that were not found
	// newMisses is the part of that which no receipt has yet.
	newMisses []map[string]int64
}

// load is one input on its way to a receipt.
type load struct {
	input   plan.Input
	receipt txlog.Receipt
	// isReused says that an earlier run did the work.
	isReused bool
	piece    *piece // nil if it reads its whole input
}

func (l *load) isRetry() bool { return l.input.RetryOf != "" }

// changesNothing reports whether a finished retry has left every row where it was.
func (l *load) changesNothing() bool {
	if l.input.IsAccepted {
		return false
	}
	counts := l.receipt.Load.Counts
	switch l.input.From() {
	case txlog.Held:
		return counts.Held == counts.Retried
	case txlog.Rejected:
		return counts.Rejected == counts.Retried
	case txlog.Skips:
		return counts.Retried == 0
	}
	return false
}

// Options adjust a batch.
type Options struct {
	// Salt sets the receipts apart from those of an ordinary run.
	Salt     string
	Progress func(summary.Progress)
}

// New numbers the loads of a plan whose columns are chosen.
func New(w *workspace.Workspace, p *plan.Batch, dimensions *dimension.Set, work *txlog.Work, o Options) *Batch {
	b := &Batch{workspace: w, dimensions: dimensions, work: work, refresh: p.Refresh, progress: progress{report: o.Progress}}
	b.position.LastLogID = w.Output.State.LastLogID
	b.position.Fingerprint = txlog.Chain(o.Salt, w.Version, fmt.Sprint(p.Refresh), txlog.JobDigest(w.Job), w.Output.State.Head)
	for _, d := range dimensions.All {
		b.position.Fingerprint = txlog.Chain(b.position.Fingerprint, describeFields(d.Schema.Columns))
	}
	numbered := 0
	for _, f := range p.Facts {
		b.facts = append(b.facts, b.newFactLoads(f, numbered))
		numbered += len(f.Inputs)
	}
	return b
}

func (b *Batch) newFactLoads(p *plan.Fact, numbered int) *factLoads {
	w := b.workspace
	rules, extracts := txlog.RulesDigest(w.Job, p.Settings), txlog.ExtractsDigest(p.Settings, b.dimensions.InputsOf)
	f := &factLoads{plan: p}
	f.fingerprint = txlog.Chain(extracts, describeFields(p.Keying.Shape.Fields()), p.Keying.Era(), strings.Join(p.Withdrawn, " "))
	loadedBack := false
	for range p.Settings.Lookups {
		f.misses = append(f.misses, map[string]int64{})
		f.newMisses = append(f.newMisses, map[string]int64{})
	}
	for _, lookup := range p.Settings.Attempts() {
		issuer := b.dimensions.Named(lookup.Dimension).Issuer
		loadedBack = loadedBack || issuer != nil && issuer.LoadedBack
	}
	for i, input := range p.Inputs {
		record := &txlog.Load{
			ID: txlog.LoadID(b.work.Batch, numbered+i+1), Batch: b.work.Batch, Fact: p.Name, Input: txlog.Input{Name: input.Name},
			Delta: input.Delta, Skipped: input.Skip, Time: w.Time, Since: w.Time, Rules: rules, Extracts: extracts, Lookups: p.Keying.NewCounts(), LoadedBack: loadedBack,
			Aliased: p.Keying.HasAliases(), Unique: p.Settings.Unique, Upstream: input.Upstream,
		}
		if retried := w.Output.State.Loads[input.RetryOf]; retried != nil {
			record.Input, record.MovedTo = retried.Input, retried.MovedTo
			record.RetryOf, record.Origin = retried.ID, retried.First()
			record.Since = retried.Since
			if input.From() != txlog.Held {
				record.RetryFrom = input.From()
			}
			if input.From() == txlog.Skips {
				record.SkippedBy = retried.SkippedBy
			}
		}
		f.loads = append(f.loads, &load{input: input, receipt: txlog.Receipt{Load: record}})
		b.progress.total += input.Size
	}
	return f
}

// describeFields leaves out the spellings that read no value differently from an open one.
func describeFields(fields []formats.Field) string {
	var text strings.Builder
	for _, field := range fields {
		fmt.Fprintf(&text, "%q %s %s %t\n", field.Name, field.Type, field.DateOrder, field.DecimalMark == ",")
	}
	return text.String()
}

// Outcome says whether the plan held.
type Outcome struct {
	// Failed is the shortcut that proved wrong, or 0. The batch must then be planned again without it.
	Failed plan.Shortcuts
	// Where names the fact or file that showed it.
	Where string
}

// Run converts every input that has no valid receipt, and adds the facts' counts to a summary.
func (b *Batch) Run(ctx context.Context, receipts map[string]*txlog.Receipt, into *summary.Summary) (Outcome, error) {
	for _, f := range b.facts {
		if outcome, err := b.runFact(ctx, f, receipts); err != nil || outcome.Failed != 0 {
			return outcome, err
		}
		if outcome, err := b.check(ctx, f, into); err != nil || outcome.Failed != 0 {
			return outcome, err
		}
	}
	return Outcome{}, nil
}

func (b *Batch) runFact(ctx context.Context, f *factLoads, receipts map[string]*txlog.Receipt) (Outcome, error) {
	b.startFact(f)
	if len(f.loads) > 0 && len(f.plan.Settings.Unique) > 0 {
		identities := b.newIdentityReader(f)
		defer identities.close()
		existing, err := identities.readAll(ctx, b.refresh)
		if err != nil {
			return Outcome{}, err
		}
		b.position.Fingerprint = txlog.Chain(b.position.Fingerprint, existing...)
	}
	reused, err := b.reuse(ctx, f, receipts)
	if err != nil {
		return Outcome{}, err
	}
	return b.convert(ctx, f, f.loads[reused:], f.plan.Tables)
}

func (b *Batch) startFact(f *factLoads) {
	b.position.Fingerprint = txlog.Chain(b.position.Fingerprint, f.fingerprint)
}

// convert takes some loads of a fact through the pipeline, from the batch's position, into those of the tables that have a layout.
func (b *Batch) convert(ctx context.Context, f *factLoads, loads []*load, tables plan.Tables) (Outcome, error) {
	err := newPipeline(ctx, b, f, loads, tables).run()
	if errors.Is(err, errMisfit) {
		return Outcome{Failed: plan.SampleTypes, Where: f.plan.Name}, nil
	}
	if errors.Is(err, errUnplannedUnit) {
		return Outcome{Failed: plan.AssumeNoUnits, Where: f.plan.Name}, nil
	}
	return Outcome{}, err
}

// Enter adds the finished loads to a transaction. It leaves out the retries that change nothing.
func (b *Batch) Enter(tx *txlog.Transaction) (unneeded []*txlog.Receipt) {
	for _, f := range b.facts {
		for _, l := range f.loads {
			record := l.receipt.Load
			if l.changesNothing() {
				unneeded = append(unneeded, &l.receipt)
				continue
			}
			if l.isRetry() {
				tx.RemoveRetried(l.input.Name, l.input.RetryOf)
				record.MovedTo = cmp.Or(f.plan.Moved[record.Name()], record.MovedTo)
			}
			tx.AddLoad(record)
			tx.Add(l.receipt.Files...)
		}
		if slices.ContainsFunc(f.loads, func(l *load) bool { return !l.changesNothing() }) {
			tx.Remove(f.outgrown...)
		}
	}
	tx.SetLastLogID(b.position.LastLogID)
	return unneeded
}

// progress adds up the bytes of the inputs.
type progress struct {
	report      func(summary.Progress)
	done, total int64
}

// within reports that some bytes of a load's input have been read.
func (p *progress) within(l *load, bytes int64) {
	if p.report != nil {
		p.report(summary.Progress{Fact: l.receipt.Load.Fact, File: l.receipt.Load.Input.Name, Done: p.done + min(bytes, l.input.Size), Total: p.total})
	}
}

func (p *progress) past(l *load) {
	p.within(l, l.input.Size)
	p.done += l.input.Size
}
