package txlog

import (
	"context"
	"crypto/rand"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/factkey/factkey/convert/internal/sealed"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/store"
)

const stagedSuffix = ".staged"

// Work is one process's part of the folder in which the next batch is prepared. Processes never
// share a staged name, so a staged file that a receipt or record names is never overwritten.
type Work struct {
	Batch int

	store  store.Store
	isDry  bool
	owner  string
	staged atomic.Int64
}

// NewWork returns the work area for the batch after a snapshot.
func NewWork(base *Snapshot) *Work {
	return &Work{Batch: base.State.Batch + 1, store: base.store, owner: strings.ToLower(rand.Text()[:12])}
}

// NewDryWork returns a work area that is empty, and forgets whatever is written to it.
func NewDryWork(base *Snapshot) *Work {
	return &Work{Batch: base.State.Batch + 1, store: store.Discard, isDry: true}
}

// IsDry reports whether staged files cannot be read back.
func (w *Work) IsDry() bool { return w.isDry }

func (w *Work) name(base string) string { return workFolderOf(w.Batch) + "/" + base }

// StagedFile is a file that is being written. One of Finish and Abort must end it.
type StagedFile struct {
	file   File
	writer store.Writer
	hasher xxh3.Hasher
}

// Stage starts a file that will be published at path.
func (w *Work) Stage(ctx context.Context, path string) (*StagedFile, error) {
	name := w.name(fmt.Sprintf("%s-%d%s", w.owner, w.staged.Add(1), stagedSuffix))
	writer, err := w.store.Create(ctx, name)
	if err != nil {
		return nil, err
	}
	return &StagedFile{file: File{Path: path, Staged: name}, writer: writer}, nil
}

// Write implements io.Writer.
func (f *StagedFile) Write(data []byte) (int, error) {
	f.count(data)
	return f.writer.Write(data)
}

// Take implements formats.Taker.
func (f *StagedFile) Take(data []byte, release func()) error {
	f.count(data)
	return formats.Give(f.writer, data, release)
}

func (f *StagedFile) count(data []byte) {
	_, _ = f.hasher.Write(data) // a hash never fails
	f.file.Size += int64(len(data))
}

// Finish makes the file durable, and describes it. load is empty for rows that come from none.
func (f *StagedFile) Finish(load string, rows int64) (File, error) {
	f.file.Rows = rows
	f.file.Digest = sealed.Hex(f.hasher.Sum128())
	if load != "" {
		f.file.Segments = []Segment{{Load: load, Rows: rows}}
	}
	return f.file, f.writer.Finish()
}

// Size returns the number of bytes written so far.
func (f *StagedFile) Size() int64 { return f.file.Size }

// Abort discards the file.
func (f *StagedFile) Abort() { f.writer.Abort() }

// PutNote keeps a struct in the work folder, whole or not at all, for another process to read.
func PutNote[T any](ctx context.Context, w *Work, name string, note *T) error {
	data, err := sealed.Marshal(note)
	if err != nil {
		return err
	}
	return w.store.Put(ctx, w.name(name), data)
}

// GetNote returns what PutNote kept. The error matches fs.ErrNotExist if there is no such note, or no sound one.
func GetNote[T any](ctx context.Context, w *Work, name string) (*T, error) {
	data, err := store.ReadAll(ctx, w.store, w.name(name))
	if err != nil {
		return nil, err
	}
	note := new(T)
	if sealed.Unmarshal(data, note) != nil {
		return nil, fmt.Errorf("%s is damaged: %w", w.name(name), fs.ErrNotExist)
	}
	return note, nil
}

// Names returns those of the notes and other files in the work folder.
func (w *Work) Names(ctx context.Context) (map[string]bool, error) {
	listed, err := w.store.List(ctx, workFolderOf(w.Batch))
	names := make(map[string]bool, len(listed))
	for _, info := range listed {
		names[path.Base(info.Name)] = true
	}
	return names, err
}

// RemoveNotes removes notes, in order.
func (w *Work) RemoveNotes(ctx context.Context, names ...string) error {
	for _, name := range names {
		if err := w.store.Remove(ctx, w.name(name)); err != nil {
			return err
		}
	}
	return nil
}

func writeUnsynced(ctx context.Context, s store.Store, name string, data []byte) error {
	writer, err := s.Create(ctx, name)
	if err != nil {
		return err
	}
	if _, err := writer.Write(data); err != nil {
		writer.Abort()
		return err
	}
	return writer.Close()
}
