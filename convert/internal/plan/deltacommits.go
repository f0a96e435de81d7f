package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/factkey/factkey/formats/delta"
)

func infoOf(commit delta.Commit) delta.CommitInfo {
	for _, action := range commit.Actions {
		if action.CommitInfo != nil {
			return *action.CommitInfo
		}
	}
	return delta.CommitInfo{}
}

func isRestore(info delta.CommitInfo) bool { return strings.EqualFold(info.Operation, "RESTORE") }

// onlyDeletes reports whether a commit says that the files which it adds hold nothing but the surviving rows.
func onlyDeletes(info delta.CommitInfo) bool {
	updated, hasUpdated := info.OperationMetrics.Count("numTargetRowsUpdated", "num_target_rows_updated")
	inserted, hasInserted := info.OperationMetrics.Count("numTargetRowsInserted", "num_target_rows_inserted")
	return strings.EqualFold(info.Operation, "DELETE") || hasUpdated && hasInserted && updated == 0 && inserted == 0
}

// withoutUndone leaves out each RESTORE to a version from start on, and the commits that it undid.
func withoutUndone(commits []delta.Commit, start int64) (kept []delta.Commit) {
	after := map[int64][]delta.Commit{start: nil} // the commits that lead to each version
	for _, commit := range commits {
		info := infoOf(commit)
		target, isGiven := info.OperationParameters.Count("version")
		if earlier, isKnown := after[target]; isGiven && isKnown && isRestore(info) {
			kept = slices.Clip(earlier)
		} else {
			kept = append(kept, commit)
		}
		after[commit.Version] = kept
	}
	return kept
}

// filesBefore undoes some commits, given the files that they led to.
func filesBefore(files []*delta.Add, commits []delta.Commit) []*delta.Add {
	live := map[string]*delta.Add{}
	for _, add := range files {
		live[add.ID().Path] = add
	}
	for _, commit := range slices.Backward(commits) {
		removes := slices.ContainsFunc(commit.Actions, func(a delta.Action) bool { return a.Remove != nil })
		for _, action := range commit.Actions {
			// Without a removal, a file that changes no data was there before.
			if add := action.Add; add != nil && (add.DataChange || removes) {
				delete(live, add.ID().Path)
			}
		}
		for _, action := range commit.Actions {
			if r := action.Remove; r != nil {
				live[r.ID().Path] = &delta.Add{Path: r.Path, PartitionValues: r.PartitionValues, Size: r.Size, DeletionVector: r.DeletionVector}
			}
		}
	}
	return slices.SortedFunc(maps.Values(live), func(a, b *delta.Add) int {
		return cmp.Or(cmp.Compare(a.ModificationTime, b.ModificationTime), strings.Compare(a.Path, b.Path))
	})
}
