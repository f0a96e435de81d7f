package txlog

import (
	"io/fs"
	"maps"
	"slices"
	"time"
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
