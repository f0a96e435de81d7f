package rewrite

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"github.com/factkey/factkey/convert/internal/humanize"
	"github.com/factkey/factkey/convert/internal/keying"
	"github.com/factkey/factkey/convert/internal/plan"
	"github.com/factkey/factkey/convert/internal/table"
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/flow"
)

// Fact brings a fact's published files up to its columns. With repair it also looks up again the
// rows whose keys only stand in for a member, or all if the plan applies edits, and returns how
// many of them it has changed.
func (r Rewriter) Fact(ctx context.Context, f *plan.Fact, repair bool) (repaired int64, err error) {
	r.spelling = (&job.Table{CSV: f.Settings.CSV}).CSVOptions(nil)
	r.spelling.Rename = f.Renamed
	if err := r.rowsAside(ctx, f); err != nil {
		return 0, err
	}
	facts := f.Tables[plan.Facts]
	switch {
	case repair:
		p, err := keying.NewRepairPlan(f.Keying, f.Earlier, f.AppliesEdits)
		if err != nil {
			return 0, err
		}
		if err := r.renumberIdentities(ctx, f); err != nil {
			return 0, err
		}
		repaired, err := newRepair(r, f, p).run(ctx)
		if err == nil && f.AppliesEdits && len(f.Settings.Existing) > 0 {
			err = r.Transaction.KeepFormerIdentities(ctx, f.Name, f.Name)
		}
		if err != nil {
			return 0, err
		}
		return repaired, r.renameInState(ctx, f)
	case facts.IsReshaped:
		return 0, r.reshape(ctx, txlog.Facts, f.Name, facts.Layout)
	}
	return 0, nil
}

// repair chooses the files of one fact that have rows to look up again.
type repair struct {
	rewriter Rewriter
	fact     *plan.Fact
	plan     *keying.RepairPlan
	// rules and extracts are the digests that a load made now would have.
	rules, extracts string
	// unnumbered counts the rows whose record numbers a new `audit` cannot be given.
	unnumbered atomic.Int64
}

func newRepair(r Rewriter, f *plan.Fact, p *keying.RepairPlan) *repair {
	return &repair{
		rewriter: r, fact: f, plan: p,
		rules: txlog.RulesDigest(r.Workspace.Job, f.Settings), extracts: txlog.ExtractsDigest(f.Settings, r.Dimensions.InputsOf),
	}
}

func (r *repair) load(id string) *txlog.Load { return r.rewriter.Workspace.Output.State.Loads[id] }

// mayChange reports whether the state leaves room for a row to repair in a segment.
func (r *repair) mayChange(segment txlog.Segment) bool {
	load := r.load(segment.Load)
	isCurrent := cmp.Or(load.RekeyedWith, load.Extracts) == r.extracts && load.Rules == r.rules && !r.fact.Keying.DependsOnTime()
	return segment.Rows > 0 && (!isCurrent || r.fact.AppliesEdits) && r.plan.MayChange(load)
}

func (r *repair) run(ctx context.Context) (repaired int64, err error) {
	facts := r.fact.Tables[plan.Facts]
	files := r.rewriter.Transaction.Remaining(txlog.Facts, r.fact.Name)
	if !facts.IsReshaped {
		files = slices.DeleteFunc(files, func(file txlog.File) bool { return !slices.ContainsFunc(file.Segments, r.mayChange) })
	}
	candidates, away, err := r.rewriter.find(ctx, files)
	if err != nil {
		return 0, err
	}
	r.rewriter.passOver(away)
	outcomes, err := r.chooseEdits(ctx, candidates)
	if err != nil {
		return 0, err
	}
	chosen := candidates
	if facts.IsReshaped {
		r.rewriter.noteReshaped(txlog.Facts.Folder(r.fact.Name), chosen)
	} else {
		chosen = slices.DeleteFunc(slices.Clone(candidates), func(c *candidate) bool { return c.edit == nil })
	}
	if err := r.rewriter.replace(ctx, facts.Layout, chosen, r.plan.MayIssueKeys()); err != nil {
		return 0, err
	}
	return r.record(ctx, outcomes)
}

// outcome is what becomes of one load's rows in one file.
type outcome struct {
	// mayChange and changes are known before the file is rewritten, and so is left, the rows that cannot be repaired.
	mayChange, changes bool
	left               int64
	records            *keying.RecordNumbers
	counts             keying.RepairCounts
}

// chooseEdits gives an edit to each file that has a row to repair. The outcomes, by file and load, are complete once those have run.
func (r *repair) chooseEdits(ctx context.Context, candidates []*candidate) ([]map[string]*outcome, error) {
	all := make([]map[string]*outcome, len(candidates))
	threads := r.rewriter.Workspace.Threads
	return all, flow.Each(ctx, threads, len(candidates), func(i int) error {
		c, outcomes := candidates[i], map[string]*outcome{}
		all[i] = outcomes
		for _, segment := range c.file.Segments {
			outcomes[segment.Load] = &outcome{mayChange: r.mayChange(segment), changes: r.fact.IsEdited}
		}
		if !r.fact.IsEdited {
			if changes, err := r.look(ctx, c, outcomes, max(1, threads/len(candidates))); err != nil || !changes {
				return explainMisfit(err)
			}
		}
		c.edit = func(copier *table.Copy) {
			copier.Fields, copier.Demand = r.plan.Fields, r.plan.Demand()
			copier.NewEditor = func(load string) table.Editor {
				editor := r.plan.NewRepair(r.load(load), &outcomes[load].counts)
				editor.Records = outcomes[load].records
				return editor
			}
		}
		return r.numberRecords(ctx, c.file, outcomes)
	})
}

// numberRecords prepares for an `audit` of record numbers that the file lacks.
func (r *repair) numberRecords(ctx context.Context, file txlog.File, outcomes map[string]*outcome) error {
	if !r.plan.AddsRecordNumbers() {
		return nil
	}
	for _, part := range file.Parts() {
		records, err := r.rewriter.recordNumbers(ctx, part)
		if err != nil {
			return err
		}
		if records == nil {
			r.unnumbered.Add(part.Rows)
		}
		outcomes[part.Load()].records = records
	}
	return nil
}

// looker is one worker's memory for look.
type looker struct {
	runs     []table.Run
	outcomes []outcome // by run
	load     string
	repair   *keying.Repair
}

// look reads a file until each of its loads that may have a row to repair has shown one. It decodes only the columns that the lookups need.
func (r *repair) look(ctx context.Context, c *candidate, outcomes map[string]*outcome, threads int) (changes bool, err error) {
	undecided := 0
	for _, o := range outcomes {
		undecided += formats.Bit(o.mayChange)
	}
	if undecided == 0 {
		return false, nil
	}
	type item = flow.Item[looker]
	err = table.ScanFor(ctx, r.plan.Demand(), c.source, r.rewriter.spelling, r.plan.Fields, threads,
		table.CutRuns(c.file.Segments, func(l *looker) *[]table.Run { return &l.runs }),
		flow.Stage[item]{Do: func(it *item) error {
			l := &it.Scratch
			l.runs = slices.DeleteFunc(l.runs, func(run table.Run) bool { return !outcomes[run.Load].mayChange })
			l.outcomes = make([]outcome, len(l.runs))
			for i, run := range l.runs {
				if l.load != run.Load {
					l.load, l.repair = run.Load, r.plan.NewRepair(r.load(run.Load), nil)
				}
				if err := l.repair.Prepare(run.Split, run.Rows); err != nil {
					return err
				}
				l.outcomes[i].changes, l.outcomes[i].left = l.repair.WillChange()
			}
			return nil
		}},
		flow.Stage[item]{Ordered: true, Do: func(it *item) error {
			for i, run := range it.Scratch.runs {
				o, found := outcomes[run.Load], it.Scratch.outcomes[i]
				o.left += found.left
				if found.changes && !o.changes {
					o.changes, changes = true, true
					undecided--
				}
			}
			if undecided == 0 {
				return flow.Stop
			}
			return nil
		}})
	return changes, err
}

// record notes the repairs in their loads. One that only shares a rewritten file stays as it was.
func (r *repair) record(ctx context.Context, files []map[string]*outcome) (repaired int64, err error) {
	tx := r.rewriter.Transaction
	var unrepairable, underived int64
	var loads []string
	for _, outcomes := range files {
		for id, o := range outcomes {
			if !o.changes && o.counts.Changed == 0 {
				unrepairable += o.left
				continue
			}
			repaired += o.counts.Changed
			unrepairable += o.counts.Unrepairable
			underived += o.counts.Underived
			loads = append(loads, id)
		}
	}
	slices.Sort(loads)
	loads = slices.Compact(loads)
	for _, id := range loads {
		tx.EditLoad(id, func(load *txlog.Load) {
			load.Rekeyed, load.RekeyedWith = tx.Work.Batch, r.extracts
			load.Aliased = load.Aliased || r.fact.Keying.HasAliases()
			if r.fact.AppliesEdits {
				load.RekeyedAll = tx.Work.Batch
			}
		})
	}
	if n := r.unnumbered.Load(); n > 0 {
		r.rewriter.Workspace.Notices.Add("%s: the record numbers of %s were not kept, so %s is NULL there", r.fact.Name, humanize.Count(n, "row"), r.fact.Settings.Audit.Record)
	}
	if underived > 0 {
		r.rewriter.Workspace.Notices.Add("%s: `derive` cannot read a value in %s, so the derived column is NULL there; correct the expression and run `rekey --all` again", r.fact.Name, humanize.Count(underived, "published row"))
	}
	if unrepairable > 0 {
		r.rewriter.Workspace.Notices.Add("%s: left %s as published, since `drop` took out a column that would tell their members; `run --full-refresh` looks them up from their inputs",
			r.fact.Name, humanize.Count(unrepairable, "row"))
	}
	return repaired, r.renewIdentities(ctx, loads)
}

// renewIdentities copies the `unique` columns of repaired loads afresh: an unknown key that equalled nothing may be real now.
func (r *repair) renewIdentities(ctx context.Context, loads []string) error {
	tx, name := r.rewriter.Transaction, r.fact.Name
	if len(loads) == 0 || tx.Work.IsDry() {
		return nil
	}
	tx.SetFact(name, r.fact.Keying.Shape)
	preview, layout := tx.Preview(), r.fact.Tables[plan.Identities].Layout
	facts, identities := txlog.ByLoad(preview.State.FilesIn(txlog.Facts, name)), txlog.ByLoad(preview.State.FilesIn(txlog.Identities, name))
	return flow.Each(ctx, r.rewriter.Workspace.Threads, len(loads), func(i int) error {
		id := loads[i]
		sources, err := preview.Present(ctx, facts[id])
		if err != nil || len(sources) < len(facts[id]) {
			return err // the old copy is all that is left of rows that were moved away
		}
		copier := table.Copy{Layout: layout}
		if r.plan.EditsIdentities(r.fact.Keying) {
			earlier, err := table.IntactIdentities(ctx, preview, identities[id], r.fact.StoredUnique())
			if err != nil {
				return err
			}
			if earlier != nil {
				keys, err := r.fact.Keying.ReadMemberKeys(ctx, sources)
				if err != nil {
					return err
				}
				sources = earlier
				copier.Fields, copier.CSV = layout.Fields, r.rewriter.spelling
				copier.NewEditor = func(string) table.Editor { return r.fact.Keying.NewIdentityRepair(keys) }
			}
		}
		tx.Remove(identities[id]...)
		tx.EditLoad(id, func(load *txlog.Load) { load.Unique = r.fact.Settings.Unique })
		if layout == nil {
			return nil
		}
		path := table.PathIn(txlog.Identities.Folder(name), txlog.File{Path: id}.RewrittenName(tx.Work.Batch))
		copier.Target = table.Target{Work: tx.Work, Load: id, Path: path, Threads: max(1, r.rewriter.Workspace.Threads/len(loads))}
		written, err := copier.Run(ctx, sources...)
		tx.Add(written...)
		return err
	})
}
