package txlog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats/delta"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/flow"
	"github.com/factkey/factkey/formats/parquet"
	"github.com/factkey/factkey/formats/store"
)

// commitAttempts bounds how often a commit gives way to other writers.
const commitAttempts = 10

// commitLogs makes a record's Delta commits, whose files are in place. Members come before the facts that use them, and go after.
func commitLogs(ctx context.Context, s store.Store, record *Record, after *State) error {
	var newMembers, rows, oldMembers []string
	for _, folder := range slices.Sorted(maps.Keys(record.Logs)) {
		switch commit := record.Logs[folder]; {
		case commit == nil:
		case !Inferred.Holds(folder):
			rows = append(rows, folder)
		case len(commit.Add) > 0:
			newMembers = append(newMembers, folder)
		default:
			oldMembers = append(oldMembers, folder)
		}
	}
	for _, folders := range [][]string{newMembers, rows, oldMembers} {
		err := flow.Each(ctx, storeCalls, len(folders), func(i int) error {
			// The batch's columns were checked before it committed, so no job is needed to place an error.
			schema, err := after.schemaOf(&job.Job{}, folders[i])
			if err != nil {
				return err
			}
			p := logPublisher{store: s, record: record, after: after, folder: folders[i], commit: record.Logs[folders[i]], schema: schema}
			return p.publish(ctx)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// deleteLogs turns Delta tables back into plain folders.
func deleteLogs(ctx context.Context, s store.Store, record *Record, filled map[string]bool) error {
	for _, folder := range slices.Sorted(maps.Keys(record.Logs)) {
		if record.Logs[folder] != nil {
			continue
		}
		listed, err := s.List(ctx, folder+"/"+delta.LogFolder)
		if err != nil {
			return err
		}
		var deletions []move
		for _, info := range listed {
			deletions = append(deletions, move{from: info.Name})
		}
		if err := moveAll(ctx, s, record.Batch, deletions, filled, firstAttempt); err != nil {
			return err
		}
		// An earlier attempt may have deleted them, and not made that durable.
		if err := s.Sync(ctx, folder+"/"+delta.LogFolder); err != nil {
			return err
		}
	}
	return nil
}

// logPublisher makes one batch's commit to one table, unless that has been made.
type logPublisher struct {
	store  store.Store
	record *Record
	after  *State
	folder string
	commit *DeltaCommit
	schema deltaSchema
}

func (p *logPublisher) publish(ctx context.Context) error {
	head, err := p.plannedHead(ctx)
	for attempt := 1; err == nil; attempt++ {
		var version int64
		version, err = p.commitOn(ctx, head)
		if err == nil {
			return p.finish(ctx, version)
		}
		if errors.Is(err, fs.ErrExist) && attempt < commitAttempts {
			head, err = replayLog(ctx, p.store, p.folder)
		}
	}
	// What seems another writer's work may be that of later batches.
	if rival := checkLatest(ctx, p.store, p.record.Batch); rival != nil {
		return rival
	}
	return err
}

// plannedHead spares an ordinary commit the replay of its log.
func (p *logPublisher) plannedHead(ctx context.Context) (logHead, error) {
	if c := p.commit; !c.SetsSchema && !c.SetsRetention {
		isAsPlanned, err := isCommitOf(ctx, p.store, p.folder, c.After.Version-1, c.Follows)
		if err != nil || isAsPlanned {
			return logHead{version: c.After.Version - 1}, err
		}
	}
	return replayLog(ctx, p.store, p.folder)
}

// commitOn returns a version that has the batch. The error matches fs.ErrExist if the head is no longer the latest.
func (p *logPublisher) commitOn(ctx context.Context, head logHead) (int64, error) {
	add, remove := p.commit.Add, p.commit.Remove
	switch {
	case head.version < 0 && len(p.schema.columns) == 0:
		return head.version, nil // an emptied table has lost its log, and needs none
	case head.version < 0:
		add, remove = p.listedAfter(), nil
	case head.table != nil:
		before := lacking(p.listedAfter(), add)
		maps.Copy(before, remove)
		// With the files of before, the transaction is from a lost history, or its commit was undone.
		isUndone := len(add)+len(remove) > 0 && head.difference(p.folder, before) == "" && head.difference(p.folder, p.listedAfter()) != ""
		if txn := head.table.Txns[deltaApp]; isTxnOf(&txn, p.record.Batch) && !isUndone {
			return head.version, nil
		}
		if err := head.expect(ctx, p.store, p.folder, before, p.commit.Follows); err != nil {
			return 0, err
		}
	}
	data, err := p.marshal(ctx, head, add, remove)
	if err != nil {
		return 0, err
	}
	if err := checkLatest(ctx, p.store, p.record.Batch); err != nil {
		return 0, err
	}
	return head.version + 1, p.store.PutOnce(ctx, p.folder+"/"+delta.CommitName(head.version+1), data)
}

func (p *logPublisher) listedAfter() map[string]int64 {
	listed := map[string]int64{}
	for path, size := range p.after.Listed {
		if Area(p.folder).Holds(path) {
			listed[path] = size
		}
	}
	return listed
}

func (p *logPublisher) marshal(ctx context.Context, head logHead, add, remove map[string]int64) ([]byte, error) {
	r, at := p.record, p.record.Time.UnixMilli()
	changesData := !p.commit.Rearranges || head.version < 0
	info := &delta.CommitInfo{
		Timestamp: at, Operation: operationOf(changesData, len(add), len(remove)), EngineInfo: deltaApp,
		OperationParameters: delta.Map{"batch": strconv.Itoa(r.Batch), "kind": string(r.Kind)},
	}
	description, err := p.describe(head)
	if err != nil {
		return nil, err
	}
	actions := append([]delta.Action{{CommitInfo: info}, {Txn: &delta.Txn{AppID: deltaApp, Version: int64(r.Batch), LastUpdated: at}}}, description...)
	for _, path := range slices.Sorted(maps.Keys(remove)) {
		if _, stays := add[path]; !stays {
			actions = append(actions, delta.Action{Remove: &delta.Remove{
				Path: p.uriOf(path), DeletionTimestamp: at, DataChange: changesData,
				ExtendedFileMetadata: true, PartitionValues: p.schema.partitionValues(path), Size: remove[path],
			}})
		}
	}
	paths := slices.SortedFunc(maps.Keys(add), func(a, b string) int { return CompareLoads(p.after.Files[a], p.after.Files[b]) })
	added := make([]delta.Action, len(paths))
	err = flow.Each(ctx, storeCalls, len(paths), func(i int) error {
		_, isResized := remove[paths[i]]
		added[i].Add = &delta.Add{
			Path: p.uriOf(paths[i]), PartitionValues: p.schema.partitionValues(paths[i]), Size: add[paths[i]], ModificationTime: at, DataChange: changesData && !isResized,
		}
		return p.readFooter(ctx, paths[i], added[i].Add)
	})
	if err != nil {
		return nil, err
	}
	return delta.MarshalActions(append(actions, added...))
}

// operationOf names a commit in the words that readers of a table's history know.
func operationOf(changesData bool, added, removed int) string {
	switch {
	case !changesData:
		return "OPTIMIZE"
	case removed == 0:
		return "WRITE"
	case added == 0:
		return "DELETE"
	}
	return "UPDATE"
}

func (p *logPublisher) uriOf(path string) string {
	return delta.EncodePath(strings.TrimPrefix(path, p.folder+"/"))
}

// describe returns the protocol and metadata that the commit changes. Other writers' properties stay.
func (p *logPublisher) describe(head logHead) (actions []delta.Action, err error) {
	isNew := head.version < 0
	if !isNew && !p.commit.SetsSchema && !p.commit.SetsRetention {
		return nil, nil
	}
	table := head.table
	if isNew {
		table = &delta.Snapshot{Metadata: delta.Metadata{ID: p.tableID(), Format: delta.Format{Provider: "parquet"}, CreatedTime: p.record.Time.UnixMilli()}}
	}
	metadata := table.Metadata
	metadata.Configuration = delta.Map{}
	maps.Copy(metadata.Configuration, table.Metadata.Configuration)
	if isNew || p.commit.SetsRetention {
		metadata.Configuration["delta.deletedFileRetentionDuration"] = fmt.Sprintf("interval %d days", p.commit.After.Retention)
	}
	if isNew || p.commit.SetsSchema {
		if metadata.SchemaString, err = delta.SchemaString(p.schema.columns); err != nil {
			return nil, err
		}
		metadata.PartitionColumns = p.schema.partitionBy
		delete(metadata.Configuration, delta.StatsProperty)
		if names := delta.StatsColumns(p.schema.stored()); names != "" {
			metadata.Configuration[delta.StatsProperty] = names
		}
		// factkey's files have the columns under their own names.
		maps.DeleteFunc(metadata.Configuration, func(key, _ string) bool { return strings.HasPrefix(key, "delta.columnMapping.") })
		if protocol, isRaised := table.Protocol.Holding(p.schema.columns); isRaised {
			actions = append(actions, delta.Action{Protocol: &protocol})
		}
	}
	return append(actions, delta.Action{Metadata: &metadata}), nil
}

// tableID is a UUID that is the same for every attempt, and for another run on the same input at the same time.
func (p *logPublisher) tableID() string {
	var hasher xxh3.Hasher
	fmt.Fprintln(&hasher, p.folder, p.record.Batch, p.record.Time.UnixMicro())
	for _, path := range slices.Sorted(maps.Keys(p.commit.Add)) {
		fmt.Fprintln(&hasher, p.after.Files[path].Digest)
	}
	id := hasher.Sum128().Bytes()
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
}

// readFooter gives an action its statistics. A file that has been moved away or damaged meanwhile has none.
func (p *logPublisher) readFooter(ctx context.Context, path string, action *delta.Add) error {
	file, err := p.store.Open(ctx, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	action.Size = file.Info().Size
	footer, err := parquet.Open(path, file, action.Size)
	if err != nil && fault.From(err).Class == fault.Data {
		return nil
	} else if err != nil {
		return err
	}
	action.Stats, err = delta.StatsOf(footer)
	return err
}

// finish makes the commit durable, and writes its checkpoint if one is due.
func (p *logPublisher) finish(ctx context.Context, version int64) error {
	if version < 0 {
		return nil
	}
	if err := p.store.Sync(ctx, p.folder+"/"+delta.LogFolder); err != nil || !p.commit.Checkpoints {
		return err
	}
	head, err := replayLog(ctx, p.store, p.folder)
	// Another writer may have gone on to what this checkpoint could not describe.
	if err != nil || head.table == nil || head.difference(p.folder, p.listedAfter()) != "" {
		return err
	}
	// A tombstone lasts as long as its file, which it keeps from being taken for a foreign one.
	var tombstones []*delta.Remove
	for _, file := range head.table.Tombstones {
		path := p.folder + "/" + file.ID().Path
		_, isThere := p.after.Kept[path]
		if !isThere && !sortedHas(p.record.Expired, path) && fs.ValidPath(path) {
			if isThere, err = exists(ctx, p.store, path); err != nil {
				return err
			}
		}
		if isThere {
			tombstones = append(tombstones, file)
		}
	}
	head.table.Tombstones = tombstones
	return delta.WriteCheckpoint(ctx, p.store, p.folder, head.table)
}
