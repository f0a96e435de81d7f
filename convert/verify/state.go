package verify

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"reflect"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/convert/summary"
	"github.com/factkey/factkey/convert/verify/internal/rows"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/csv"
	"github.com/factkey/factkey/formats/source"
)

// This file and history.go are all that the checks know of package txlog.

type (
	area           = txlog.Area
	factShape      = txlog.Fact
	dimensionState = txlog.Dimension
	counts         = summary.Counts
)

const (
	factsArea         = txlog.Facts
	heldArea          = txlog.Held
	rejectedArea      = txlog.Rejected
	exceptionsArea    = txlog.Exceptions
	inferredArea      = txlog.Inferred
	keysArea          = txlog.Keys
	membersArea       = txlog.Members
	codesArea         = txlog.Codes
	identitiesArea    = txlog.Identities
	wholeHeldArea     = txlog.WholeHeld
	wholeRejectedArea = txlog.WholeRejected
)

// loadAreas are the folders in which a load publishes rows.
var loadAreas = []area{factsArea, heldArea, rejectedArea, exceptionsArea}

// state is what the output says of itself.
type state struct {
	batch      int
	isRekey    bool
	isRekeyAll bool
	facts      map[string]*factShape
	dimensions map[string]*dimensionState
	loads      map[string]*load   // by ID
	files      map[string][]*file // by the folder of their table, in load order
	// foreign lists, by the folder of a table, the Parquet files that no batch put there.
	foreign map[string][]string

	ctx     context.Context
	job     *job.Job
	out     *txlog.Snapshot
	hashes  *txlog.Hashes
	ordered []*load
	past    []pastBatch // by number
	// firstLogIDs has the number of each load's first exception.
	firstLogIDs map[string]int64
}

// load is one pass over an input, with what it left in the output.
type load struct {
	id, fact  string
	batch     int
	time      time.Time
	input     string
	inputNow  string // its name since it was moved
	inputSize int64
	content   source.Content
	prefix    source.Content // what the input still starts with once it has grown
	dialect   *csv.Dialect
	delta     *source.DeltaRef
	rename    formats.Renames
	unique    []string // the columns of its file of identities
	// first and firstBatch name the load that read its rows from their input.
	first      string
	firstBatch int
	skipped    int64 // the records at the start of a grown file that earlier loads had read
	retryOf    string
	// retryFrom is the folder whose rows a retry read. retried has those whose rows a later load took over.
	retryFrom area
	retried   map[area]bool
	rekeyed   int
	// rekeyedAll is the last `rekey --all` that changed it.
	rekeyedAll int
	withdrawn  bool
	rules      string

	counts     counts
	exceptions int64
	files      map[area][]*file
}

// file is a Parquet file that a batch wrote, or one load's part of a shared one, and what the checks have found out about it.
type file struct {
	path  string
	rows  int64
	batch int // the one that it is named after

	inspected bool
	source    source.File
	footer    rows.Footer
	gone      bool
	damage    error // why it cannot be read
	changed   bool  // its bytes are not those that were committed
	// recomputed files had every value compared with what it should be.
	recomputed bool

	recorded txlog.File
	whole    *wholeFile
}

// wholeFile is what the parts of a file have in common.
type wholeFile struct {
	rows int64

	read   sync.Once
	footer rows.Footer
	err    error

	hashed  sync.Once
	intact  bool
	hashErr error

	isReported bool // for its bytes
}

func readState(ctx context.Context, j *job.Job, out *txlog.Snapshot) (*state, error) {
	hashes, err := out.Hashes(ctx)
	if err != nil {
		return nil, err
	}
	s := &state{
		batch: out.State.Batch, isRekey: out.State.Kind == txlog.KindRekey, facts: out.State.Facts, dimensions: out.State.Dimensions,
		loads: map[string]*load{}, files: map[string][]*file{}, ctx: ctx, job: j, out: out, hashes: hashes,
	}
	for _, id := range slices.Sorted(maps.Keys(out.State.Loads)) {
		l := newLoad(out.State.Loads[id])
		s.isRekeyAll = s.isRekeyAll || l.rekeyedAll == s.batch
		earlier := s.loads[l.retryOf]
		if earlier != nil {
			earlier.retried[l.retryFrom] = true
		}
		s.loads[id], s.ordered = l, append(s.ordered, l)
	}
	for _, name := range slices.Sorted(maps.Keys(out.State.Files)) {
		for _, f := range newFiles(out.State.Files[name]) {
			s.addFile(f)
		}
	}
	return s, nil
}

func newLoad(l *txlog.Load) *load {
	return &load{
		id: l.ID, fact: l.Fact, batch: l.Batch, time: l.Time, input: l.Input.Name, inputSize: l.Input.StoredSize, content: l.Input.Content, prefix: l.Prefix(),
		inputNow: l.Name(), dialect: l.Dialect, skipped: l.Skipped, retryOf: l.RetryOf, rekeyed: l.Rekeyed, withdrawn: l.Withdrawn, rules: l.Rules,
		rename: l.Rename, unique: l.Unique, first: l.First(), firstBatch: l.FirstBatch(), counts: l.Counts, exceptions: l.Exceptions, files: map[area][]*file{},
		retryFrom: cmp.Or(l.RetryFrom, heldArea), retried: map[area]bool{}, rekeyedAll: l.RekeyedAll, delta: l.Delta,
	}
}

// newFiles returns the parts of a file.
func newFiles(recorded txlog.File) (files []*file) {
	name := path.Base(recorded.Path)
	batch, _ := strconv.Atoi(name[:min(len(name), len(txlog.Name(0)))])
	whole := &wholeFile{rows: recorded.Rows}
	for _, part := range recorded.Parts() {
		files = append(files, &file{path: part.Path, rows: part.Rows, batch: batch, recorded: part, whole: whole})
	}
	return files
}

// hadSameJobThroughout is hadSameJob for every batch that wrote members of a file of inferred/.
func (s *state) hadSameJobThroughout(f *file) bool {
	for batch := f.recorded.EarliestBatch(); batch <= f.batch; batch++ {
		if !s.hadSameJob(batch) {
			return false
		}
	}
	return true
}

func (s *state) addFile(f *file) {
	folder := txlog.TableOf(f.path)
	s.files[folder] = append(s.files[folder], f)
	for _, a := range append([]area{identitiesArea, wholeRejectedArea}, loadAreas...) {
		l := s.loads[f.recorded.Load()]
		if l != nil && a.Holds(f.path) {
			l.files[a] = append(l.files[a], f)
		}
	}
}

// loadsOf returns the loads of a fact that were not withdrawn, in load order.
func (s *state) loadsOf(fact string) []*load {
	return slices.DeleteFunc(slices.Clone(s.ordered), func(l *load) bool { return l.fact != fact || l.withdrawn })
}

// followedTables returns the Delta sources of a fact, by name.
func (s *state) followedTables(fact string) map[string]*followedTable {
	tables, holdings := map[string]*followedTable{}, s.out.State.HoldingsOf(fact)
	for id, holding := range holdings {
		name := cmp.Or(holdings[holding.With], holding).Table
		tables[name] = cmp.Or(tables[name], &followedTable{})
		table, l := tables[name], s.loads[id]
		table.read += l.counts.Read
		table.differs = table.differs || holding.Purged || l.withdrawn
		if seen := holding.Seen; seen.TableID != "" {
			table.id, table.version, table.commit = seen.TableID, seen.Version, seen.Commit
		}
	}
	for _, l := range s.loadsOf(fact) {
		// A load that the holdings have lost track of still has its rows in the output.
		if l.delta != nil && holdings[l.id] == nil && tables[l.delta.Table] != nil {
			tables[l.delta.Table].read += l.counts.Read
		}
	}
	return tables
}

// firstWithdrawal returns the earliest batch with facts that have been withdrawn since, or 0.
func (s *state) firstWithdrawal(fact string) int {
	at := slices.IndexFunc(s.ordered, func(l *load) bool { return l.fact == fact && l.withdrawn && l.counts.Written > 0 })
	if at < 0 {
		return 0
	}
	return s.ordered[at].batch
}

// identitiesOfGone returns the `unique` values of the loads that were withdrawn or restored away.
func (s *state) identitiesOfGone(fact string) []*file {
	return slices.DeleteFunc(slices.Clone(s.files[identitiesArea.Folder(fact)]), func(f *file) bool { return s.out.State.IsLive(f.recorded.Load()) })
}

// publishedFiles returns the files of every table.
func (s *state) publishedFiles() (files []*file) {
	for _, folder := range slices.Sorted(maps.Keys(s.files)) {
		if txlog.IsPublished(folder) {
			files = append(files, s.files[folder]...)
		}
	}
	return files
}

// locate finds where a file is now, or that it was moved away.
func (s *state) locate(f *file) (err error) {
	f.source, err = s.out.Source(s.ctx, f.recorded)
	f.gone = errors.Is(err, fs.ErrNotExist)
	if f.gone {
		return nil
	}
	return err
}

// isIntact reports whether a file that was located has the bytes that were committed, as far as those are known.
func (s *state) isIntact(f *file) (bool, error) { return txlog.IsIntact(s.ctx, f.source, f.recorded) }

func (s *state) findForeignFiles() error {
	inventory, err := s.out.TakeInventory(s.ctx, s.job)
	s.foreign = map[string][]string{}
	for _, name := range inventory.Unknown {
		s.foreign[txlog.TableOf(name)] = append(s.foreign[txlog.TableOf(name)], name)
	}
	return err
}

// contentOf returns the content of an input, without reading a file that is known to be unchanged.
func (s *state) contentOf(file source.File) (source.Content, error) {
	input, err := s.hashes.Of(s.ctx, file)
	return input.Content, err
}

// rulesOf returns what a load records of the settings that decide what becomes of its rows.
func (s *state) rulesOf(fact *job.Fact) string { return txlog.RulesDigest(s.job, fact) }

// wasKeyedBy reports whether a fact's published keys came from a lookup, and key rules, as the job has them now.
func (s *state) wasKeyedBy(shape *factShape, settings job.Lookup) bool {
	at := formats.IndexOfField(shape.OutputFields(), settings.As)
	return shape.Output[at].Origin == txlog.LookupOrigin(settings) && !slices.ContainsFunc(settings.Attempts(), func(l job.Lookup) bool {
		return !reflect.DeepEqual(s.dimensions[l.Dimension].Rules, txlog.RulesOf(s.job.Dimension(l.Dimension)))
	})
}

// fieldsIn returns the columns of one of a fact's folders.
func fieldsIn(a area, shape *factShape) []formats.Field {
	switch a {
	case heldArea:
		return shape.HeldFields()
	case rejectedArea:
		return shape.RejectedFields()
	case exceptionsArea:
		return txlog.ExceptionFields()
	}
	return shape.OutputFields()
}

// keylessField stands in for the natural key in the state of a dimension that has none.
func keylessField() formats.Field { return txlog.KeylessField() }

// issuedFields returns the columns of a file of issued keys: the natural key, the key, its start, its batch,
// and whether its member kept it on leaving the extract.
func issuedFields(naturalKey []formats.Field, surrogate formats.Type) []formats.Field {
	return txlog.KeyFields(naturalKey, surrogate)
}

// memberFields returns the columns of the log of members: the natural key, the key, its state and the batch
// that lost it. A history adds the version's start, and the first and last time for which facts have the key.
func memberFields(naturalKey []formats.Field, surrogate formats.Type, hasHistory bool) []formats.Field {
	fields := txlog.MemberFields(naturalKey, surrogate, hasHistory)
	return fields[:min(len(fields), len(naturalKey)+6)]
}

// codeFields returns the columns of the log of codes: a natural key, the one that it was corrected to, and a revoked key.
func codeFields(naturalKey []formats.Field, surrogate formats.Type) []formats.Field {
	return txlog.CodeFields(naturalKey, surrogate)
}
