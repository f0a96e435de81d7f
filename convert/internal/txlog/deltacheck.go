package txlog

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"

	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats/delta"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/flow"
	"github.com/factkey/factkey/formats/store"
)

// deltaApp is the application whose transaction versions, in a log, are batch numbers.
const deltaApp = "factkey"

// logHead is the latest version of a table: -1 if it has no log. The rest is nil unless the log was replayed.
type logHead struct {
	version int64
	log     *delta.Log
	table   *delta.Snapshot
}

func replayLog(ctx context.Context, s store.Store, folder string) (head logHead, err error) {
	if head.log, err = delta.OpenLog(ctx, s, folder, folder); err != nil {
		return head, err
	}
	head.version = head.log.Latest()
	if head.version < 0 {
		return head, nil
	}
	head.table, err = head.log.Snapshot(ctx, head.version)
	if err != nil && fault.From(err).Class == fault.Data {
		return head, fault.From(err).Fix("put the log back from a backup; or %s", newLogRemedy(folder))
	}
	return head, err
}

func newLogRemedy(folder string) string {
	return fmt.Sprintf("move %s/%s and any other writer's files out of the output, and `factkey run` starts a new log", folder, delta.LogFolder)
}

// isCommitOf reports whether a batch made a version of a table. factkey's commits say so in their first two lines.
func isCommitOf(ctx context.Context, s store.Store, folder string, version int64, batch int) (bool, error) {
	const headBytes = 1024
	file, err := s.Open(ctx, folder+"/"+delta.CommitName(version))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer file.Close()
	head := make([]byte, min(headBytes, file.Info().Size))
	if _, err := file.ReadAt(head, 0); err != nil && !errors.Is(err, io.EOF) {
		return false, err
	}
	actions, _ := delta.ParseActions("", head[:bytes.LastIndexByte(head, '\n')+1]) // a damaged one is nobody's
	return slices.ContainsFunc(actions, func(action delta.Action) bool { return isTxnOf(action.Txn, batch) }), nil
}

func isTxnOf(txn *delta.Txn, batch int) bool {
	return txn != nil && txn.AppID == deltaApp && txn.Version == int64(batch)
}

// checkLog refuses a log that does not list exactly some files. It is replayed only if another writer has had the last word.
func (s *Snapshot) checkLog(ctx context.Context, folder string, listed map[string]int64) (logHead, error) {
	known, isKnown := s.State.Logs[folder]
	if isKnown {
		isOurs, err := isCommitOf(ctx, s.store, folder, known.Version, known.Batch)
		if err != nil {
			return logHead{}, err
		}
		isFollowed, err := exists(ctx, s.store, folder+"/"+delta.CommitName(known.Version+1))
		if err != nil || isOurs && !isFollowed {
			return logHead{version: known.Version}, err
		}
	}
	head, err := replayLog(ctx, s.store, folder)
	if err == nil {
		err = head.expect(ctx, s.store, folder, listed, known.Batch)
	}
	if err != nil {
		return head, cmp.Or(s.CheckOvertaken(ctx), err)
	}
	return head, nil
}

// difference says how a table differs from some files, or is "".
func (h logHead) difference(folder string, files map[string]int64) string {
	if h.table == nil {
		return ""
	}
	rest := maps.Clone(files)
	for _, file := range h.table.Files {
		path := folder + "/" + file.ID().Path
		if _, isOurs := rest[path]; !isOurs {
			return "it has " + fault.Printable(file.ID().Path)
		} else if file.DeletionVector != nil {
			return "rows of " + fault.Printable(path) + " are deleted"
		}
		delete(rest, path)
	}
	if len(rest) > 0 {
		return "it lacks " + fault.Printable(slices.Min(slices.Collect(maps.Keys(rest))))
	}
	return ""
}

// expect refuses a table that has other files than a batch left it with.
func (h logHead) expect(ctx context.Context, s store.Store, folder string, files map[string]int64, batch int) error {
	difference := h.difference(folder, files)
	if difference == "" {
		return nil
	}
	refusal := fault.New(fault.Data, "version %d of this Delta table has other files than factkey published: %s", h.version, difference).In(folder)
	if h.table.Txns[deltaApp].Version > int64(batch) {
		return refusal.Fix("%s/ is older than the table, so "+olderStateRemedy+
			"move each %s and then the unknown files out of the output, and use `run --full-refresh`", stateFolder, delta.LogFolder)
	}
	const reload = ". If files of factkey's have been vacuumed, use `run --full-refresh` for that"
	for version := h.version; batch > 0 && version >= h.log.Oldest(); version-- {
		if isOurs, err := isCommitOf(ctx, s, folder, version, batch); err != nil {
			return err
		} else if isOurs {
			return refusal.Fix("copy any rows that you want of the other writer's, and RESTORE the table to version %d; `factkey compact` and `withdraw` then do the work of OPTIMIZE and DELETE. Or %s%s",
				version, newLogRemedy(folder), reload)
		}
	}
	return refusal.Fix("%s%s", newLogRemedy(folder), reload)
}

// checkLogs refuses an output whose Delta tables, present or to be, another writer has changed.
func (s *Snapshot) checkLogs(ctx context.Context, j *job.Job, inventory *Inventory) error {
	// A log may be on either side of a batch that is being published.
	if s.pending != nil {
		return nil
	}
	folders := slices.DeleteFunc(slices.Sorted(maps.Keys(inventory.hasLog)), func(folder string) bool {
		return !s.State.HasLog(folder+"/") && j.TableFormat != job.DeltaTables || !inventory.tables[folder]
	})
	listed := s.State.listedByTable()
	return flow.Each(ctx, storeCalls, len(folders), func(i int) error {
		_, err := s.checkLog(ctx, folders[i], listed[folders[i]])
		return err
	})
}

// withoutTombstones drops the files that another writer has added to a table and removed again. No reader sees those.
func (s *Snapshot) withoutTombstones(ctx context.Context, paths []string) ([]string, error) {
	isRead, isRemoved := map[string]bool{}, map[string]bool{}
	for _, path := range paths {
		folder := TableOf(path)
		if isRead[folder] || !s.State.HasLog(path) {
			continue
		}
		isRead[folder] = true
		head, err := replayLog(ctx, s.store, folder)
		if err != nil {
			return nil, err
		} else if head.table == nil {
			continue
		}
		for _, file := range head.table.Tombstones {
			isRemoved[folder+"/"+file.ID().Path] = true
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool { return isRemoved[path] && !s.State.Files[path].Outdated }), nil
}

// DeltaTable returns the latest version of one of State.Logs. It is nil if the log is gone, or may be that of another batch.
func (s *Snapshot) DeltaTable(ctx context.Context, folder string) (*delta.Snapshot, error) {
	if s.pending != nil {
		return nil, nil
	}
	head, err := replayLog(ctx, s.store, folder)
	if rival := checkLatest(ctx, s.store, s.State.Batch); errors.Is(rival, errFinishedByRival) {
		return nil, nil
	} else if rival != nil {
		return nil, rival
	}
	return head.table, err
}
