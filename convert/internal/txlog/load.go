package txlog

import (
	"cmp"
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
