package txlog

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/factkey/factkey/convert/internal/humanize"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats/csv"
	"github.com/factkey/factkey/formats/delta"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/source"
	"github.com/factkey/factkey/formats/store"
)

// Inventory is how the tables' folders differ from the state.
type Inventory struct {
	// Unknown lists the Parquet files that no batch put there. Any reader takes them for more rows.
	Unknown []string
	// Resized lists the known files whose size has changed.
	Resized []File

	tables map[string]bool  // the folders that were searched for unknown files
	hasLog map[string]bool  // the folders with a Delta log
	sizes  map[string]int64 // of the known files that are there
}

// TakeInventory lists the folders of the tables that the job or the state has.
func (s *Snapshot) TakeInventory(ctx context.Context, j *job.Job) (Inventory, error) {
	s = s.Committed()
	tables := s.tablesOf(j)
	inventory, err := s.takeInventory(ctx, func(path string) bool { return tables[TableOf(path)] })
	inventory.tables = tables
	if err == nil && j.TableFormat == job.DeltaTables {
		inventory.Unknown, err = s.withoutTombstones(ctx, inventory.Unknown)
	}
	return inventory, err
}

// checkedInventory returns that of RefuseForeign, so that a batch lists its folders once.
func (s *Snapshot) checkedInventory(ctx context.Context, j *job.Job) (*Inventory, error) {
	if s.checked.Load() == nil {
		if err := s.RefuseForeign(ctx, j); err != nil {
			return nil, err
		}
	}
	return s.checked.Load(), nil
}

// WasListed reports whether RefuseForeign found a file in place, with its recorded size.
func (s *Snapshot) WasListed(file File) bool {
	inventory := s.checked.Load()
	return inventory != nil && file.Size > 0 && inventory.sizes[file.Path] == file.Size
}

func (s *Snapshot) tablesOf(j *job.Job) map[string]bool {
	tables := map[string]bool{Exceptions.Folder(""): true}
	addFact := func(name string) {
		for _, area := range []Area{Facts, Held, Rejected} {
			tables[area.Folder(name)] = true
		}
	}
	for _, fact := range j.Facts {
		addFact(fact.Name)
	}
	for name := range s.State.Facts {
		addFact(name)
	}
	for _, dimension := range j.Dimensions {
		tables[Inferred.Folder(dimension.Name)] = true
	}
	for name := range s.State.Dimensions {
		tables[Inferred.Folder(name)] = true
	}
	return tables
}

func (s *Snapshot) takeInventory(ctx context.Context, inTable func(path string) bool) (Inventory, error) {
	inventory := Inventory{hasLog: map[string]bool{}, sizes: map[string]int64{}}
	for _, area := range publishedAreas {
		listed, err := s.store.List(ctx, string(area))
		if err != nil {
			return Inventory{}, err
		}
		for _, info := range listed {
			file, known := s.State.Files[info.Name]
			if known && !file.Outdated {
				inventory.sizes[info.Name] = info.Size
				if file.Size != info.Size && file.Digest != "" {
					inventory.Resized = append(inventory.Resized, file)
				}
				continue
			}
			if folder, _, isInLog := strings.Cut(info.Name, "/"+delta.LogFolder+"/"); isInLog && folder == TableOf(info.Name) {
				inventory.hasLog[folder] = true
			}
			if _, isKept := s.State.Kept[info.Name]; !inTable(info.Name) || isKept && !known && s.State.HasLog(info.Name) {
				continue
			}
			if isData, err := isTableData(ctx, s.store, info); err != nil {
				return Inventory{}, err
			} else if isData {
				inventory.Unknown = append(inventory.Unknown, info.Name)
			}
		}
	}
	if len(inventory.Unknown) == 0 {
		return inventory, nil
	}
	inTransit, err := s.pathsInTransit(ctx)
	inventory.Unknown = slices.DeleteFunc(inventory.Unknown, func(path string) bool { return inTransit[path] })
	return inventory, err
}

// pathsInTransit returns what a listing may show because other runs are publishing: the files
// that the latest batch is taking away, and those that later batches bring.
func (s *Snapshot) pathsInTransit(ctx context.Context) (map[string]bool, error) {
	paths := map[string]bool{}
	if s.pending != nil {
		for _, path := range slices.Concat(s.pending.Removed, s.pending.Expired) {
			paths[path] = true
		}
		for path := range s.State.Kept {
			paths[path] = paths[path] || s.pending.endsLogOf(path)
		}
	}
	later, err := s.laterRecords(ctx)
	for _, record := range later {
		for _, file := range record.Added {
			paths[file.Path] = true
		}
	}
	return paths, err
}

// isTableData reports whether readers would take a file for part of its table. Hive and Trino write
// Parquet files without an extension.
func isTableData(ctx context.Context, s store.Store, info store.Info) (bool, error) {
	folder, name := path.Split(info.Name)
	isHidden := func(part string) bool {
		return strings.HasPrefix(part, ".") || strings.HasPrefix(part, "_") && !strings.Contains(part, "=")
	}
	switch {
	case strings.HasPrefix(name, ".") || slices.ContainsFunc(strings.Split(folder, "/"), isHidden):
		return false, nil
	case strings.EqualFold(path.Ext(name), ".parquet"):
		return true, nil
	case isHidden(name):
		return false, nil
	}
	file, err := s.Open(ctx, info.Name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer file.Close()
	const magic = "PAR1"
	head, err := io.ReadAll(io.NewSectionReader(file, 0, int64(len(magic))))
	return string(head) == magic, err
}

// RefuseForeign returns an error if a table's folder holds rows that the state knows nothing of.
// A batch on top of those would double them, or issue their keys again.
func (s *Snapshot) RefuseForeign(ctx context.Context, j *job.Job) error {
	if s.committed != nil {
		return s.committed.RefuseForeign(ctx, j)
	}
	inventory, err := s.TakeInventory(ctx, j)
	if err != nil {
		return err
	}
	if err := s.checkLogs(ctx, j, &inventory); err != nil {
		return err
	}
	foreign := inventory.Unknown
	// Another tool may rewrite a file with the same rows, but not merge others into it.
	for _, file := range inventory.Resized {
		found, err := s.Source(ctx, file)
		if err != nil {
			return err
		}
		if sameRows, err := hasRows(ctx, found, file.Rows); err != nil {
			return err
		} else if !sameRows {
			foreign = append(foreign, file.Path)
		}
	}
	if len(foreign) == 0 {
		s.checked.Store(&inventory)
		return s.refuseUnrecordedKeys(ctx)
	}
	file, isKnown := s.State.Files[foreign[0]]
	switch {
	case file.Outdated:
		return fault.New(fault.Data, "this file was away while the columns or keys of its table changed, so it no longer fits the table").In(foreign[0]).
			Fix("move it out of the output again. To have its rows back, then %s", s.State.RefitRemedy(file))
	case isKnown:
		return fault.New(fault.Data, "this file is damaged or was overwritten: it no longer has the %s that factkey published", humanize.Count(file.Rows, "row")).In(file.Path).
			Fix("put the original back from a backup; if this is your own compaction, put back all the files that it replaced. "+
				"Failing that, move it out of the output, then %s", s.State.ReloadRemedy(file))
	}
	return errForeign(foreign)
}

// refuseUnrecordedKeys finds that the latest records are lost even where the published files have been moved away.
func (s *Snapshot) refuseUnrecordedKeys(ctx context.Context) error {
	listed, err := s.store.List(ctx, string(Keys))
	if err != nil {
		return err
	}
	// A file is named after its batch. One that the state has merged may have come back with a backup.
	isLater := func(info store.Info) bool {
		batch, err := strconv.Atoi(strings.TrimSuffix(path.Base(info.Name), ".parquet"))
		return err == nil && batch > s.State.Batch
	}
	at := slices.IndexFunc(listed, isLater)
	if at < 0 {
		return nil
	}
	if rivalHasIt, err := exists(ctx, s.store, recordName(s.State.Batch+1)); err != nil || rivalHasIt {
		return err
	}
	return errLostRecord(s.State.Batch+1, listed[at].Name)
}

// hasRows reports whether a file is Parquet with this many rows.
func hasRows(ctx context.Context, file source.File, rows int64) (bool, error) {
	table, err := source.Open(ctx, file, csv.Options{})
	if err != nil && fault.From(err).Class == fault.Data {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer table.Close()
	return table.Rows() == rows, nil
}

func errForeign(paths []string) error {
	others := ""
	if len(paths) > 1 {
		others = ", nor of " + humanize.Count(len(paths)-1, "other") + " such as " + paths[len(paths)-1]
	}
	return fault.New(fault.Data, "the state in %s/ has no record of writing this file%s, so a batch could double its rows", stateFolder, others).In(paths[0]).
		Fix("if it is your own, such as a compaction, move it out of the output, then put back the files that it replaced or use `run --full-refresh`. "+
			"If %s/ came from an older backup, "+olderStateRemedy+
			"move the unknown files out of the output, and use `run --full-refresh`", stateFolder)
}

// refuseLostState refuses an output that has data but no records: it could issue keys twice.
func (s *Snapshot) refuseLostState(ctx context.Context) error {
	inventory, err := s.takeInventory(ctx, func(string) bool { return true })
	if err != nil || len(inventory.Unknown) == 0 {
		return err
	}
	return errLostRecord(1, inventory.Unknown[0])
}
