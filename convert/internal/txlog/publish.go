package txlog

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/factkey/factkey/convert/internal/sealed"
	"github.com/factkey/factkey/formats/flow"
	"github.com/factkey/factkey/formats/store"
)

const checkpointEvery = 16

// move takes a file from one name to another; with no other, it deletes the file.
type move struct{ from, to string }

// attempt says whether a publication may have been under way before.
type attempt bool

const firstAttempt, laterAttempt attempt = false, true

// publish makes the folders what a committed record says. Every step can be repeated.
func publish(ctx context.Context, s store.Store, record *Record, after *State, which attempt) error {
	if err := s.Sync(ctx, recordFolder); err != nil {
		return err
	}
	if err := publishTables(ctx, s, record, after, which); errors.Is(err, errFinishedByRival) {
		return nil
	} else if err != nil {
		return err
	}
	if err := writeCheckpoint(ctx, s, record, after); err != nil {
		return err
	}
	return clearWork(ctx, s, record.Batch)
}

func publishTables(ctx context.Context, s store.Store, record *Record, after *State, which attempt) error {
	filled := record.filledFolders()
	if err := deleteLogs(ctx, s, record, filled); err != nil {
		return err
	}
	for _, moves := range record.steps(after) {
		if err := moveAll(ctx, s, record.Batch, moves, filled, which); err != nil {
			return err
		}
	}
	if err := commitLogs(ctx, s, record, after); err != nil {
		return err
	}
	return moveAll(ctx, s, record.Batch, record.deletions(after), filled, which)
}

// steps orders the moves. Every visible fact has its member throughout, and no row is seen beside its replacement.
func (r *Record) steps(after *State) [][]move {
	var newMembers, oldRows, newRows, oldMembers []move
	for _, file := range r.Added {
		switch {
		case file.Staged == file.Path: // a restore has found it in its Delta table
		case Inferred.Holds(file.Path):
			newMembers = append(newMembers, move{file.Staged, file.Path})
		default:
			newRows = append(newRows, move{file.Staged, file.Path})
		}
	}
	for _, name := range r.Removed {
		away := move{from: name}
		if !sortedHas(r.Expired, name) {
			away.to = removedName(name)
		}
		switch {
		case sortedHas(r.Missing, name) || after.HasLog(name):
		case Inferred.Holds(name):
			oldMembers = append(oldMembers, away)
		default:
			oldRows = append(oldRows, away)
		}
	}
	// In a plain folder, the files that a Delta table has kept would be read as rows.
	if r.endsAnyLog() {
		for _, name := range slices.Sorted(maps.Keys(after.Kept)) {
			if r.endsLogOf(name) && !r.Removes(name) {
				oldRows = append(oldRows, move{name, removedName(name)})
			}
		}
	}
	return [][]move{newMembers, oldRows, newRows, oldMembers}
}

func (r *Record) endsAnyLog() bool { return slices.Contains(slices.Collect(maps.Values(r.Logs)), nil) }

func (r *Record) endsLogOf(path string) bool {
	commit, found := r.Logs[TableOf(path)]
	return found && commit == nil
}

// deletions lists the expired files wherever they may be, now that no log lists them.
func (r *Record) deletions(after *State) (expired []move) {
	for _, name := range r.Expired {
		if !r.Removes(name) {
			expired = append(expired, move{from: removedName(name)})
		}
		if after.HasLog(name) || r.endsLogOf(name) && !r.Removes(name) {
			expired = append(expired, move{from: name})
		}
	}
	return expired
}

// filledFolders returns the folders that the batch adds files to, at any depth.
func (r *Record) filledFolders() map[string]bool {
	filled := map[string]bool{}
	for _, file := range r.Added {
		for folder := path.Dir(file.Path); !filled[folder]; folder = path.Dir(folder) {
			filled[folder] = true
		}
	}
	return filled
}

func sortedHas(sorted []string, name string) bool {
	_, found := slices.BinarySearch(sorted, name)
	return found
}

// moveAll makes some moves, and makes them durable.
func moveAll(ctx context.Context, s store.Store, batch int, moves []move, filled map[string]bool, which attempt) error {
	if err := whileLatest(ctx, s, batch, moves, func(m move) error { return m.make(ctx, s) }); err != nil {
		return err
	}
	var newNames, oldNames []string
	emptied := map[string]string{} // a name that each folder has lost
	for _, m := range moves {
		if m.to != "" {
			newNames = append(newNames, m.to)
		}
		switch {
		case Area(workFolder).Holds(m.from): // that is swept
		case m.to == "" || which == laterAttempt:
			// An old name that outlived a crash would be read as rows, or be kept for ever.
			oldNames = append(oldNames, m.from)
		default:
			emptied[path.Dir(m.from)] = m.from
		}
	}
	oldNames = append(oldNames, slices.Sorted(maps.Values(emptied))...)
	// The new names come first, or a power cut could leave a file with neither.
	if err := syncFoldersOf(ctx, s, newNames); err != nil {
		return err
	}
	// After a move this only clears away the emptied folders, which readers would take for partitions.
	// One that is about to be filled again stays, with its permissions and whatever has mounted it.
	if err := whileLatest(ctx, s, batch, oldNames, func(name string) error { return store.RemoveSparing(ctx, s, name, filled) }); err != nil {
		return err
	}
	return syncFoldersOf(ctx, s, oldNames)
}

var errFinishedByRival = errors.New("another run has finished this publication")

// whileLatest does something for each item, and gives up once there is a later batch. Without a lock,
// another run may have finished this publication, and a restore gone on to bring its files back.
func whileLatest[T any](ctx context.Context, s store.Store, batch int, items []T, do func(T) error) error {
	atOnce := storeCalls
	if store.MovesInTurn(s) {
		atOnce = 1
	}
	for some := range slices.Chunk(items, 8*storeCalls) {
		if err := checkLatest(ctx, s, batch); err != nil {
			return err
		}
		if err := flow.Each(ctx, atOnce, len(some), func(i int) error { return do(some[i]) }); err != nil {
			return err
		}
	}
	return nil
}

func checkLatest(ctx context.Context, s store.Store, batch int) error {
	if overtaken, err := exists(ctx, s, recordName(batch+1)); err != nil || !overtaken {
		return err
	}
	return errFinishedByRival
}

func (m move) make(ctx context.Context, s store.Store) error {
	if m.to == "" {
		return nil
	}
	err := s.Move(ctx, m.from, m.to)
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// Only a source that is gone shows that an earlier attempt moved it.
	if found, statErr := exists(ctx, s, m.from); statErr != nil || found {
		return errors.Join(err, statErr)
	}
	return nil
}

func syncFoldersOf(ctx context.Context, s store.Store, names []string) error {
	if len(names) == 0 {
		return nil
	}
	folders := make([]string, len(names))
	for i, name := range names {
		folders[i] = path.Dir(name)
	}
	slices.Sort(folders)
	return s.Sync(ctx, slices.Compact(folders)...)
}

// writeCheckpoint also follows a migration, after which the records before it need not be translated again.
func writeCheckpoint(ctx context.Context, s store.Store, record *Record, after *State) error {
	isDue := record.Batch%checkpointEvery == 0 || len(record.Amended) > 0
	if !isDue || !after.isMigrated() {
		return nil
	}
	data, err := sealed.Marshal(after)
	if err != nil {
		return err
	}
	return s.Put(ctx, checkpointName, data)
}

// clearWork removes what is left of this and earlier batches, the marker last.
func clearWork(ctx context.Context, s store.Store, batch int) error {
	files, err := s.List(ctx, workFolder)
	if err != nil {
		return err
	}
	var stale []string
	for _, file := range files {
		folder, _, _ := strings.Cut(strings.TrimPrefix(file.Name, workFolder+"/"), "/")
		if folder <= Name(batch) && file.Name != markerName(batch) {
			stale = append(stale, file.Name)
		}
	}
	if err := removeAll(ctx, s, stale); err != nil {
		return err
	}
	return s.Remove(ctx, markerName(batch))
}

func removeAll(ctx context.Context, s store.Store, names []string) error {
	return flow.Each(ctx, storeCalls, len(names), func(i int) error { return s.Remove(ctx, names[i]) })
}
