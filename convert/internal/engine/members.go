package engine

import (
	"context"
	"slices"

	"github.com/factkey/factkey/convert/internal/dimension"
	"github.com/factkey/factkey/convert/internal/humanize"
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/formats/fault"
)

// countUsage brings the remembered members up to the facts that a batch leaves.
func (c *command) countUsage(ctx context.Context, tx *txlog.Transaction, b batch) error {
	if tx.Work.IsDry() {
		return nil // its files were not kept, and nor will the members be
	}
	if b.repairsAll {
		return b.dimensions.RecountAll(ctx, tx.Preview())
	}
	// Loads that this process converted have said which keys they use.
	var unseen []txlog.File
	if b.loads != nil {
		unseen = b.loads.ReusedFacts()
	}
	mayLose := !b.plan.Refresh && tx.RemovesFrom(txlog.Facts)
	if len(unseen) == 0 && !mayLose {
		return nil
	}
	preview := tx.Preview()
	if b.kind == txlog.KindRekey {
		unseen = factsOnlyIn(preview.State, tx.Base.State)
	}
	var lost []txlog.File
	if mayLose {
		lost = lostFacts(tx.Base.State, preview.State)
	}
	return b.dimensions.Recount(ctx, unseen, lost, preview)
}

func factsOnlyIn(state, other *txlog.State) (files []txlog.File) {
	for path, file := range state.Files {
		if _, isShared := other.Files[path]; !isShared && txlog.Facts.Holds(path) {
			files = append(files, file)
		}
	}
	slices.SortFunc(files, txlog.CompareLoads)
	return files
}

// lostFacts returns the parts of removed files whose rows are gone or have other keys, unlike those that were only widened.
func lostFacts(before, after *txlog.State) []txlog.File {
	return slices.DeleteFunc(txlog.PartsOf(factsOnlyIn(before, after)), func(file txlog.File) bool {
		load := after.Loads[file.Load()]
		return load == nil || !load.Withdrawn && load.Rekeyed != after.Batch
	})
}

// forgetWithdrawn notes which members a withdrawal leaves unused. A withdrawal must work on a night
// when an extract is wrong, and then they simply go on counting as used.
func (c *command) forgetWithdrawn(ctx context.Context, tx *txlog.Transaction) error {
	if tx.Work.IsDry() {
		return nil
	}
	dimensions, err := dimension.Load(ctx, c.workspace, dimension.Options{KeepCache: true})
	if err != nil {
		if class := fault.From(err).Class; class == fault.Data || class == fault.Usage {
			return nil
		}
		return err
	}
	defer dimensions.Close()
	if slices.ContainsFunc(dimensions.All, func(d *dimension.Dimension) bool { return d.DroppedPlaceholders() != nil }) {
		return nil // only a batch that rewrites inferred/ may give up a key
	}
	preview := tx.Preview()
	if err := dimensions.Recount(ctx, nil, lostFacts(tx.Base.State, preview.State), preview); err != nil {
		return err
	}
	return dimensions.StageMembers(ctx, tx)
}

// hasMemberNews reports whether the dimensions need a batch even if no row changes.
func (b batch) hasMemberNews() bool {
	return slices.ContainsFunc(b.dimensions.All, func(d *dimension.Dimension) bool {
		return d.NeedsAcceptance || b.kind == txlog.KindRekey && d.Unrepaired() > 0 || b.repairsAll && d.NeedsBatch()
	})
}

// noteRepairs says what the batch leaves for `rekey` to do.
func (c *command) noteRepairs(b batch) {
	notices := c.workspace.Notices
	for _, d := range b.dimensions.All {
		if n := d.Unrepaired(); n > 0 && b.kind != txlog.KindRekey {
			notices.Add("%s: the extract now has %s under another key; `factkey rekey` repairs the facts that use the old keys",
				d.Name, humanize.Count(n, "inferred member"))
		}
		if n := d.Outdated(); n > 0 && !b.repairsAll {
			notices.Add("%s: other versions now cover times for which published facts have %s; `factkey rekey --all` moves those facts",
				d.Name, humanize.Count(n, "older key"))
		}
	}
}
