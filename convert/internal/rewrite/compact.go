package rewrite

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/factkey/factkey/convert/internal/humanize"
	"github.com/factkey/factkey/convert/internal/table"
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/flow"
)

// mergedAreas leaves out the files of `unique`, which keep the columns of their own time and outlast their loads.
var mergedAreas = []txlog.Area{txlog.Facts, txlog.Inferred, txlog.Held, txlog.Rejected, txlog.Exceptions, txlog.WholeHeld, txlog.WholeRejected}

// Stretch is two or more small files that follow one another in a folder. A merge never reaches
// across another file, so the folder's rows keep their order.
type Stretch []txlog.File

// stretchesOf finds the stretches among files that are sorted by folder and name.
func stretchesOf(files []txlog.File, canMerge func(i int) bool, canFollow func(i int) bool) (stretches []Stretch) {
	start := 0
	for i := range len(files) + 1 {
		if i > start && i < len(files) && canMerge(i) && canFollow(i) {
			continue
		}
		if i-start > 1 {
			stretches = append(stretches, files[start:i])
		}
		start = i
		if i < len(files) && !canMerge(i) {
			start++
		}
	}
	return stretches
}

// smallStretches returns the stretches of those files that are small and pass a test.
func smallStretches(files []txlog.File, passes func(txlog.File) bool) (stretches []Stretch) {
	// Sorting moves each many times, and a File is large.
	folders := map[string][]*txlog.File{}
	for i := range files {
		file := &files[i]
		if !file.Outdated && slices.ContainsFunc(mergedAreas, func(area txlog.Area) bool { return area.Holds(file.Path) }) {
			folder, _ := path.Split(file.Path)
			folders[folder] = append(folders[folder], file)
		}
	}
	for _, folder := range slices.Sorted(maps.Keys(folders)) {
		slices.SortFunc(folders[folder], func(a, b *txlog.File) int { return strings.Compare(a.Path, b.Path) })
		files := make([]txlog.File, len(folders[folder]))
		for i, file := range folders[folder] {
			files[i] = *file
		}
		isSmall := func(i int) bool { return files[i].Size < table.SmallBytes && passes(files[i]) }
		stretches = append(stretches, stretchesOf(files, isSmall, func(int) bool { return true })...)
	}
	return stretches
}

// Mergeable returns the stretches of an output, as far as its files' sizes tell.
func Mergeable(ctx context.Context, out *txlog.Snapshot) (stretches []Stretch, away []txlog.File, err error) {
	all := slices.AppendSeq(make([]txlog.File, 0, len(out.State.Files)), maps.Values(out.State.Files))
	for _, stretch := range smallStretches(all, func(txlog.File) bool { return true }) {
		isAway := make([]bool, len(stretch))
		err := flow.Each(ctx, storeCalls, len(stretch), func(i int) error {
			if out.WasListed(stretch[i]) {
				return nil
			}
			found, err := out.Source(ctx, stretch[i])
			isAway[i] = errors.Is(err, fs.ErrNotExist)
			if isAway[i] {
				return nil
			}
			if stretch[i].Digest == "" {
				stretch[i].Size = found.Info.Size
			}
			return err
		})
		if err != nil {
			return nil, nil, err
		}
		for i, file := range stretch {
			if isAway[i] {
				away = append(away, file)
			}
		}
		isThere := func(i int) bool { return !isAway[i] && stretch[i].Size < table.SmallBytes }
		stretches = append(stretches, stretchesOf(stretch, isThere, func(int) bool { return true })...)
	}
	return stretches, away, nil
}

// storeCalls is how many calls to wait for together.
const storeCalls = 16

// Compact merges the small files of every table.
func (r Rewriter) Compact(ctx context.Context) error {
	tx, notices := r.Transaction, r.Workspace.Notices
	stretches, away, err := Mergeable(ctx, r.Workspace.Output)
	if err != nil {
		return err
	}
	merged, unfit, err := r.merge(ctx, stretches)
	if err != nil {
		return err
	}
	for _, m := range merged {
		// Members sort by batch, and are sought in the first file that is not older than they are.
		namesake := m.Sources[0]
		if txlog.Inferred.Holds(namesake.Path) {
			namesake, m.File.FirstBatch = m.Sources[len(m.Sources)-1], namesake.EarliestBatch()
		}
		m.File.Path = r.ownPath(namesake)
		tx.Remove(m.Sources...)
		tx.Add(m.File)
	}
	if len(away) > 0 {
		notices.Add("passed over %s moved away earlier, such as %s", humanize.Count(len(away), "small file"), away[0].Path)
	}
	if len(unfit) > 0 {
		notices.Add("passed over %s whose bytes are no longer those that were published, such as %s; `factkey verify` tells more",
			humanize.Count(len(unfit), "small file"), unfit[0].Path)
	}
	return nil
}

// ShareRetried merges the small files that the batch's retries have staged. Each load's held rows are
// retried on their own, so a member that many inputs wait for would otherwise leave a file for each.
func (r Rewriter) ShareRetried(ctx context.Context) error {
	tx := r.Transaction
	staged, isRetry := tx.Loaded()
	if len(isRetry) < 2 {
		return nil
	}
	stretches := smallStretches(staged, func(file txlog.File) bool { return isRetry[file.Load()] })
	var merged []table.Merged
	if tx.Work.IsDry() {
		for _, stretch := range stretches { // it has kept no bytes to merge
			merged = append(merged, table.Merged{File: txlog.File{Rows: txlog.RowsIn(stretch), Segments: txlog.SegmentsOf(stretch)}, Sources: stretch})
		}
	} else {
		var err error
		if merged, _, err = r.merge(ctx, stretches); err != nil {
			return err
		}
	}
	var replaced []txlog.File
	for _, m := range merged {
		replaced = append(replaced, m.Sources...)
	}
	tx.TakeBack(replaced)
	for _, m := range merged {
		m.File.Path = m.Sources[0].Path
		tx.Add(m.File)
	}
	return nil
}

// merge stages the merged files of some stretches, and returns the files that had been changed.
func (r Rewriter) merge(ctx context.Context, stretches []Stretch) (merged []table.Merged, unfit []txlog.File, err error) {
	w := r.Workspace
	done, passedOver := make([][]table.Merged, len(stretches)), make([][]txlog.File, len(stretches))
	// Short stretches get a thread each, and long ones get all the threads in turn.
	for _, areShort := range []bool{true, false} {
		atOnce, m := 1, table.Merge{From: w.Output, Work: r.Transaction.Work, Compression: w.Job.Compression, Threads: w.Threads}
		if areShort {
			atOnce, m.Threads = 2*w.Threads, 1
		}
		err := flow.Each(ctx, atOnce, len(stretches), func(i int) (err error) {
			if table.IsSmallMerge(stretches[i]) == areShort {
				done[i], passedOver[i], err = mergeStretch(ctx, m, stretches[i])
			}
			return err
		})
		if err != nil {
			return nil, nil, err
		}
	}
	return slices.Concat(done...), slices.Concat(passedOver...), nil
}

// mergeStretch reads each file only once, unless one proves unfit. It then merges on either side of all such.
func mergeStretch(ctx context.Context, m table.Merge, stretch Stretch) (merged []table.Merged, unfit []txlog.File, err error) {
	merged, err = m.Run(ctx, stretch)
	if !errors.Is(err, table.ErrUnfit) {
		return merged, nil, err
	}
	columns := make([][]formats.Field, len(stretch))
	err = flow.Each(ctx, m.Threads, len(stretch), func(i int) error {
		opened, err := m.Open(ctx, stretch[i])
		if err == nil {
			columns[i] = opened.Fields()
		} else if !errors.Is(err, table.ErrUnfit) {
			return err
		}
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	for i, file := range stretch {
		if columns[i] == nil {
			unfit = append(unfit, file)
		}
	}
	merged = nil
	isFit := func(i int) bool { return columns[i] != nil }
	for _, fit := range stretchesOf(stretch, isFit, func(i int) bool { return formats.SameShape(columns[i-1], columns[i]) }) {
		more, err := m.Run(ctx, fit)
		if err != nil {
			return nil, nil, err
		}
		merged = append(merged, more...)
	}
	return merged, unfit, nil
}
