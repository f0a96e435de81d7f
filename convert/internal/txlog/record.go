package txlog

import (
	"cmp"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/factkey/factkey/convert/internal/resend"
	"github.com/factkey/factkey/convert/summary"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/csv"
	"github.com/factkey/factkey/formats/source"
)

// Kind says which command made a batch.
type Kind string

// The kinds of batch.
const (
	KindCompact  Kind = "compact"
	KindLoad     Kind = "load"
	KindRefresh  Kind = "full_refresh"
	KindRekey    Kind = "rekey"
	KindRestore  Kind = "restore"
	KindWithdraw Kind = "withdraw"
)

// Header is what a record says of its batch, and a state of its latest.
type Header struct {
	Version   int       `json:"version"`
	Batch     int       `json:"batch"` // 0 before the first
	Kind      Kind      `json:"kind"`
	Time      time.Time `json:"time"`
	Job       string    `json:"job"` // see JobDigest
	LastLogID int64     `json:"last_log_id"`
}

// Record is what one batch changed, and no more. Writing it commits the batch.
type Record struct {
	Header
	// Previous is the digest of the record before, so that records of two outputs cannot be mixed.
	Previous string `json:"previous,omitempty"`
	// RestoredTo is the batch that a restore went back to.
	RestoredTo *int `json:"restored_to,omitempty"`
	// Inferred counts the new members of each dimension that has any.
	Inferred map[string]int64 `json:"inferred,omitempty"`

	// Names are the job's, if they have changed.
	Names *Names `json:"names,omitempty"`
	// Renamed and Carried explain entries below, which are complete without them. Carried gives the
	// new path of each removed file that has only followed its table to another name.
	Renamed Renaming          `json:"renamed,omitzero"`
	Carried map[string]string `json:"carried,omitempty"`

	// Dimensions, Facts and Loads replace their earlier selves. A nil entry is one that is gone.
	Dimensions map[string]*Dimension `json:"dimensions,omitempty"`
	Facts      map[string]*Fact      `json:"facts,omitempty"`
	Loads      []*Load               `json:"loads,omitempty"`
	// Holdings has those that have changed.
	Holdings Holdings `json:"holdings,omitempty"`
	// Forgotten are the loads that the state no longer knows.
	Forgotten []LoadRef `json:"forgotten,omitempty"`

	Added   []File   `json:"added,omitempty"`
	Removed []string `json:"removed,omitempty"`
	// Missing lists the removed files that had been moved away, and so are not kept.
	Missing []string `json:"missing,omitempty"`
	// Amended are files whose description changes while they stay where they are.
	Amended []File `json:"amended,omitempty"`
	// Expired lists the removed files, of this batch or earlier ones, that are deleted for good.
	Expired []string `json:"expired,omitempty"`

	// Logs has the commit to each Delta table that changes, by its folder. A nil entry is a log that is deleted.
	Logs map[string]*DeltaCommit `json:"logs,omitempty"`

	// digest is that of the record's stored bytes.
	digest string
}

// Removes reports whether the batch takes a file away.
func (r *Record) Removes(path string) bool { return sortedHas(r.Removed, path) }

// staysInside reports whether every path that publishing would touch lies within the output.
func (r *Record) staysInside() bool {
	paths := slices.Concat(r.Removed, r.Expired, PathsOf(r.Amended), slices.Collect(maps.Keys(r.Logs)))
	for _, file := range r.Added {
		paths = append(paths, file.Path, file.Staged)
	}
	return !slices.ContainsFunc(paths, func(path string) bool { return !fs.ValidPath(path) })
}

// Dimension is what is remembered of a dimension, apart from its issued keys.
type Dimension struct {
	// Columns are the extract's, as inferred members have them: with the flag. A record leaves
	// them out while they stay the same.
	Columns []formats.Field `json:"columns,omitempty"`
	Rules   KeyRules        `json:"rules"`
	// Bands says that `valid_from` and `valid_to` hold numbers, and no dates such as 20240131.
	Bands bool `json:"bands,omitempty"`
	// DerivedIn names the time zone of its derived columns, if any depends on one.
	DerivedIn string `json:"derived_in,omitempty"`
	// Filter spells the dimension's `where`.
	Filter  string  `json:"where,omitempty"`
	Extract []Input `json:"extract"`
	// Rows counts the extract's. It is nil until the members that facts use have been recorded.
	Rows *int64 `json:"rows,omitempty"`
	// Control is the ControlDigest of the setting that the extract was checked by.
	Control string `json:"control,omitempty"`
	// Aliases are the files of its `aliases`.
	Aliases []Input `json:"aliases,omitempty"`
	// KeySpace is the same for dimensions that have shared their issued keys.
	KeySpace string `json:"key_space,omitempty"`
	// Lowest and Highest bound every integer key ever issued, and zero.
	Lowest  int64 `json:"lowest_key"`
	Highest int64 `json:"highest_key"`
	// Special lists the unknown and blank keys whose members were written to inferred/.
	Special []string `json:"special_keys,omitempty"`
	// Repaired describes the superseded keys that published facts are known to be rid of.
	Repaired KeySet `json:"repaired,omitzero"`
}

// KeyRules are the settings of a dimension that only `rekey --all` or a full refresh may change.
type KeyRules struct {
	NaturalKey   []string `json:"natural_key"`
	SurrogateKey string   `json:"surrogate_key,omitempty"`
	Case         string   `json:"case"`
	Trim         string   `json:"trim"`
	UnknownKey   string   `json:"unknown_key"`
	BlankKey     string   `json:"blank_key"`
	InferredFlag string   `json:"inferred_flag"`
	ValidFrom    string   `json:"valid_from,omitempty"`
	ValidTo      string   `json:"valid_to,omitempty"`
	// Derived has a digest of each derived column's expression.
	Derived map[string]string `json:"derived,omitempty"`
}

// KeySet stands for a set of keys by its size and a sum of hashes.
type KeySet struct {
	Count  int64  `json:"count"`
	Digest uint64 `json:"digest,string"`
}

// Fact is the shape of a fact, which its first batch fixes.
type Fact struct {
	Source  []SourceColumn  `json:"source"`
	Derived []DerivedColumn `json:"derived,omitempty"`
	// Output includes the partition columns, which the files themselves leave out.
	Output      []OutputColumn `json:"output"`
	PartitionBy []string       `json:"partition_by,omitempty"`
	// Dropped names the columns that held/ and rejected/ leave out. With any, raw_record is NULL.
	Dropped []string `json:"dropped,omitempty"`
	// TimeZone is the job's.
	TimeZone string `json:"time_zone,omitempty"`
}

// Fields returns the source columns as plain fields.
func (f *Fact) Fields() []formats.Field {
	fields := make([]formats.Field, len(f.Source))
	for i, column := range f.Source {
		fields[i] = column.Field
	}
	return fields
}

// OutputFields returns the output columns as plain fields.
func (f *Fact) OutputFields() []formats.Field {
	fields := make([]formats.Field, len(f.Output))
	for i, column := range f.Output {
		fields[i] = column.Field
	}
	return fields
}

// SourceColumn is a column of a fact's input files.
type SourceColumn struct {
	formats.Field
	// Optional columns were added after the first file; a file without one gives NULL.
	Optional bool `json:"optional,omitempty"`
	// FormerNames are those that it was published under, oldest first. Samples of records and the reasons of rejected rows go by them.
	FormerNames []string `json:"former_names,omitempty"`
}

// FormerNamesOf returns those of a source column.
func (f *Fact) FormerNamesOf(name string) []string {
	for _, column := range f.Source {
		if len(column.FormerNames) > 0 && formats.NameKey(column.Name) == formats.NameKey(name) {
			return column.FormerNames
		}
	}
	return nil
}

// WithFormerNames adds to the names of some columns all that they have had.
func (f *Fact) WithFormerNames(names []string) []string {
	all := slices.Clip(names)
	for _, name := range names {
		all = append(all, f.FormerNamesOf(name)...)
	}
	return all
}

// OutputColumn is a column of a fact's published files.
type OutputColumn struct {
	formats.Field
	// Origin describes the lookup, `derive` or `audit` setting that gives the column. It is empty for a source column.
	Origin string `json:"origin,omitempty"`
}

const auditPrefix = "audit:" // a lookup's origin may start so too, but has brackets

// AuditOrigin returns the Origin of the column that a key of `audit` gives.
func AuditOrigin(setting string) string { return auditPrefix + setting }

// AuditSetting returns the key of `audit` that gives the column, or "".
func (c OutputColumn) AuditSetting() string {
	setting, isAudit := strings.CutPrefix(c.Origin, auditPrefix)
	if !isAudit || strings.Contains(setting, "(") {
		return ""
	}
	return setting
}

// Input is one file as it was read.
type Input struct {
	Name string `json:"name"`
	source.Content
	StoredSize int64 `json:"stored_size"`
	// Version is the store's, kept only if a later change was sure to alter it.
	Version string `json:"file_version,omitempty"`
}

// Load is one pass over one input file, or over rows of it that were held, rejected or skipped.
type Load struct {
	ID    string `json:"id"` // sorts in load order, and names the load's files
	Batch int    `json:"batch"`
	Fact  string `json:"fact"`
	Input Input  `json:"input"`
	// Delta is set for an input that was read as part of a Delta table.
	Delta *source.DeltaRef `json:"delta,omitempty"`
	// Upstream is set for an input that another job has published in a plain folder.
	Upstream *Upstream `json:"upstream,omitempty"`
	// Dialect is how a CSV input was read. Releases before state format 2 recorded none.
	Dialect *csv.Dialect `json:"dialect,omitempty"`
	// Body is the content of a CSV input above its trailer, if it has one.
	Body *source.Content `json:"body,omitempty"`
	// Rename is the fact's `rename` when the input was read.
	Rename formats.Renames `json:"rename,omitempty"`
	// MovedTo is the name under which the input has since been found.
	MovedTo string `json:"moved_to,omitempty"`
	// Skipped counts the records at the start of a grown file that earlier loads had read.
	Skipped int64 `json:"skipped,omitempty"`
	// RetryOf is the ID of the load whose set-aside rows this one read, and Origin of the one that first read them.
	RetryOf string `json:"retry_of,omitempty"`
	Origin  string `json:"origin,omitempty"`
	// RetryFrom is the area of the rows that it read from RetryOf, if they were not held: Rejected or Skips.
	RetryFrom Area `json:"retry_from,omitempty"`
	// Header names the fields of the raw records of its bad rows, if it has any.
	Header []string `json:"header,omitempty"`
	// Unique is the fact's `unique` when the load's file in Identities was written, and SkippedBy when its rows were skipped.
	Unique    []string `json:"unique,omitempty"`
	SkippedBy []string `json:"skipped_by,omitempty"`
	// SkippedIn lists the loads whose files in Skipped have the rows that this one skipped.
	SkippedIn []string `json:"skipped_in,omitempty"`
	// Sample stands for the records that it read from a CSV file.
	Sample resend.Sample `json:"sample,omitempty"`
	// Time is the batch time; Since is that of the batch which first read these rows.
	Time  time.Time `json:"time"`
	Since time.Time `json:"since"`
	// Rules and Extracts tell whether the load can still be recomputed: see RulesDigest and ExtractsDigest.
	Rules    string `json:"rules"`
	Extracts string `json:"extracts"`

	Counts     summary.Counts         `json:"counts"`
	Lookups    []summary.LookupCounts `json:"lookups,omitempty"`
	Exceptions int64                  `json:"exceptions"`
	// LoadedBack says that an extract had keys which factkey issued, so rows that matched may have them too.
	LoadedBack bool `json:"loaded_back,omitempty"`
	// Aliased says that a dimension had aliases when the rows were keyed or rekeyed, so a key may be that of another code.
	Aliased bool `json:"aliased,omitempty"`

	// Rekeyed is the last rekey batch that changed the load's facts, and RekeyedWith its ExtractsDigest.
	Rekeyed     int    `json:"rekeyed,omitempty"`
	RekeyedWith string `json:"rekeyed_with,omitempty"`
	// RekeyedAll is the last such batch that was `rekey --all`. The counts of Lookups then no longer describe the facts.
	RekeyedAll int `json:"rekeyed_all,omitempty"`
	// Withdrawn loads have no rows left but their exceptions.
	Withdrawn bool `json:"withdrawn,omitempty"`
}

// Name returns the name that the input goes by now.
func (l *Load) Name() string { return cmp.Or(l.MovedTo, l.Input.Name) }

// HasIdentities reports whether the load's file in Identities may have all the values of some columns.
// It has those of a lookup's inputs for only some rows, unless `unique` named them too.
func (l *Load) HasIdentities(columns []string) bool {
	return l.Unique == nil || !slices.ContainsFunc(columns, func(name string) bool { return formats.IndexOfName(l.Unique, name) < 0 })
}

// SameNames reports whether two lists name the same columns in the same order.
func SameNames(a, b []string) bool {
	return slices.EqualFunc(a, b, func(x, y string) bool { return formats.NameKey(x) == formats.NameKey(y) })
}

// Records returns the number of records that the input had.
func (l *Load) Records() int64 { return l.Skipped + l.Counts.Read }

// Prefix returns the content that the input still starts with once it has grown.
func (l *Load) Prefix() source.Content { return *cmp.Or(l.Body, &l.Input.Content) }

// First returns the ID of the load that the rows belong to: the one that read them from their input.
func (l *Load) First() string { return cmp.Or(l.Origin, l.ID) }

// FirstBatch returns the batch of the load that the rows belong to.
func (l *Load) FirstBatch() int {
	number, _, _ := strings.Cut(l.First(), "-")
	batch, _ := strconv.Atoi(number) // see LoadID
	return batch
}

// Ref returns what outlives the load once it is forgotten.
func (l *Load) Ref() LoadRef { return LoadRef{ID: l.ID, Fact: l.Fact, Origin: l.Origin} }

// LoadRef names a load, for those who follow the records to learn whose rows have changed.
type LoadRef struct {
	ID     string `json:"id"`
	Fact   string `json:"fact"`
	Origin string `json:"origin,omitempty"`
}
