package load

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/factkey/factkey/convert/internal/hint"
	"github.com/factkey/factkey/convert/internal/plan"
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/convert/summary"
	"github.com/factkey/factkey/formats"
)

const (
	// sampledKeys is how many different missing keys of a lookup the summary looks at.
	sampledKeys = 2000
	// shownKeys is how many of them it lists.
	shownKeys = 5
)

// check adds up a fact's finished loads, and applies the rules that need all of them.
func (b *Batch) check(ctx context.Context, f *factLoads, into *summary.Summary) (Outcome, error) {
	if f.plan.Fault != nil {
		return Outcome{}, f.plan.Fault
	}
	records := make([]*txlog.Load, len(f.loads))
	receipts := make([]*txlog.Receipt, len(f.loads))
	for i, l := range f.loads {
		records[i], receipts[i] = l.receipt.Load, &l.receipt
	}
	if name := f.plan.MissedRepeat(b.workspace.Output.State, records); name != "" {
		b.learnContents(f)
		return Outcome{Failed: plan.CompareSizes, Where: name}, nil
	}
	if err := b.checkControlFiles(ctx, f); err != nil {
		return Outcome{}, err
	}
	if err := f.plan.CheckResends(b.workspace.Output.State, receipts); err != nil {
		return Outcome{}, err
	}
	b.summarise(f, into)
	for i, lookup := range into.Fact(f.plan.Name).Lookups {
		if err := f.plan.Keying.CheckMissing(i, lookup); err != nil {
			return Outcome{}, err
		}
	}
	return Outcome{}, nil
}

// learnContents spares the next plan from reading the files again.
func (b *Batch) learnContents(f *factLoads) {
	for _, l := range f.loads {
		if !l.isRetry() {
			b.workspace.Hashes.Learn(l.input.File, l.receipt.Load.Input)
		}
	}
}

func (b *Batch) summarise(f *factLoads, into *summary.Summary) {
	fact, totals := into.Fact(f.plan.Name), f.plan.Keying.NewCounts()
	for _, l := range f.loads {
		record := l.receipt.Load
		fact.Add(record.Counts)
		switch record.RetryFrom {
		case txlog.Rejected:
			fact.RetriedRejected += record.Counts.Retried
		case txlog.Skips:
			fact.RetriedSkipped += record.Counts.Retried
		}
		into.Exceptions += record.Exceptions
		if !l.isRetry() {
			fact.Files++
			fact.Reused += formats.Bit(l.isReused)
		}
		if record.Dialect != nil {
			fact.PassedOver += record.Dialect.PassedOver
		}
		for i := range totals {
			totals[i].Add(record.Lookups[i])
		}
	}
	for i, counts := range totals {
		misses := f.misses[i]
		use := hint.Use{Fact: f.plan.Settings, Lookup: &f.plan.Settings.Lookups[i], Source: formats.Names(f.plan.Keying.Shape.Fields())}
		lookup := summary.Lookup{LookupCounts: counts, TopMissing: commonest(misses), Hints: hint.For(b.dimensions.Named(counts.Dimension), use, misses)}
		for _, rows := range misses {
			lookup.Sampled += rows
		}
		fact.Lookups = append(fact.Lookups, lookup)
	}
}

// takeNewMisses returns what the sample has gained since the last receipt, or nil.
func (f *factLoads) takeNewMisses() (gained []map[string]int64) {
	for i, news := range f.newMisses {
		if len(news) == 0 {
			continue
		}
		for len(gained) < i {
			gained = append(gained, map[string]int64{})
		}
		gained, f.newMisses[i] = append(gained, news), map[string]int64{}
	}
	return gained
}

// addMisses puts those of a receipt back into the sample.
func (f *factLoads) addMisses(gained []map[string]int64) {
	for i, sample := range gained {
		for _, key := range slices.Sorted(maps.Keys(sample)) {
			if len(f.misses[i]) < sampledKeys || f.misses[i][key] > 0 {
				f.misses[i][key] += sample[key]
			}
		}
	}
}

// commonest returns the keys with the most rows.
func commonest(rows map[string]int64) []summary.KeyCount {
	keys := slices.SortedFunc(maps.Keys(rows), func(a, b string) int { return cmp.Or(cmp.Compare(rows[b], rows[a]), cmp.Compare(a, b)) })
	top := []summary.KeyCount{}
	for _, key := range keys[:min(shownKeys, len(keys))] {
		top = append(top, summary.KeyCount{Key: key, Rows: rows[key]})
	}
	return top
}
