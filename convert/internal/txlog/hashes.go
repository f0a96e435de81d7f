package txlog

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/factkey/factkey/convert/internal/sealed"
	"github.com/factkey/factkey/formats/flow"
	"github.com/factkey/factkey/formats/source"
	"github.com/factkey/factkey/formats/store"
)

// clockTick is the coarsest file time in use. A file modified within it of being read could
// change again without its version changing.
const clockTick = 2 * time.Second

// hashCache is the content of hashes.json.
type hashCache struct {
	Inputs map[string]Input `json:"inputs"` // by name and version
	// Skipped lists, by fact, the repeated files that the latest run passed over.
	Skipped  map[string][]Input  `json:"skipped"`
	Followed map[string]followed `json:"followed,omitempty"` // by fact
}

// Hashes knows the content of input files without reading those whose version it has seen.
// It is safe for concurrent use.
type Hashes struct {
	opened time.Time

	mu       sync.Mutex
	recorded func() map[string]Input // from the state, by name and version
	cached   map[string]Input        // from the cache file
	hashed   map[string]Input        // read by this run
	keep     map[string]Input        // the cache file to come

	skippedBefore, skipped   map[string][]Input
	followedBefore, followed map[string]followed
}

// Hashes loads what the state and its cache know of input files.
func (s *Snapshot) Hashes(ctx context.Context) (*Hashes, error) {
	h := &Hashes{opened: time.Now(), recorded: sync.OnceValue(s.State.inputsByVersion), cached: map[string]Input{}, hashed: map[string]Input{}, keep: map[string]Input{}, skipped: map[string][]Input{}}
	h.followedBefore, h.followed = map[string]followed{}, map[string]followed{}
	data, err := store.ReadAll(ctx, s.store, hashesName)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if cache := (hashCache{}); sealed.Unmarshal(data, &cache) == nil {
		h.cached = cache.Inputs
		h.skippedBefore = cache.Skipped
		maps.Copy(h.skipped, cache.Skipped)
		maps.Copy(h.followedBefore, cache.Followed)
		maps.Copy(h.followed, cache.Followed)
	}
	return h, nil
}

func (s *State) inputsByVersion() map[string]Input {
	inputs := make(map[string]Input, len(s.Loads))
	for _, load := range s.Loads {
		inputs[versionKey(load.Input.Name, load.Input.Version)] = load.Input
	}
	for _, dimension := range s.Dimensions {
		for _, input := range dimension.Extract {
			inputs[versionKey(input.Name, input.Version)] = input
		}
	}
	return inputs
}

func versionKey(name, version string) string { return name + " " + version }

// Input describes a file whose content was hashed since Hashes was loaded.
func (h *Hashes) Input(file source.File, content source.Content) Input {
	input := Input{Name: file.Name, Content: content, StoredSize: file.Info.Size}
	if file.Info.Modified.Before(h.opened.Add(-clockTick)) {
		input.Version = file.Info.Version
	}
	return input
}

// Remember adds an input that finished work has recorded.
func (h *Hashes) Remember(input Input) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.recorded()[versionKey(input.Name, input.Version)] = input
}

// Of describes a file, reading it only if its version is new.
func (h *Hashes) Of(ctx context.Context, file source.File) (Input, error) {
	key := versionKey(file.Name, file.Info.Version)
	if input, known := h.known(key); known && file.Info.Version != "" {
		return input, nil
	}
	content, err := source.Hash(ctx, file)
	if err != nil {
		return Input{}, err
	}
	input := h.Input(file, content)
	h.Learn(file, input)
	return input, nil
}

// OfEach describes some files, in parallel.
func (h *Hashes) OfEach(ctx context.Context, threads int, files []source.File) ([]Input, error) {
	inputs := make([]Input, len(files))
	return inputs, flow.Each(ctx, threads, len(files), func(i int) (err error) {
		inputs[i], err = h.Of(ctx, files[i])
		return err
	})
}

// Learn adds a file that this run has read.
func (h *Hashes) Learn(file source.File, input Input) {
	key := versionKey(file.Name, file.Info.Version)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.hashed[key] = input
	if input.Version != "" {
		h.keep[key] = input
	}
}

// Knows reports whether Of would answer without reading the file.
func (h *Hashes) Knows(file source.File) bool {
	_, known := h.known(versionKey(file.Name, file.Info.Version))
	return known
}

func (h *Hashes) known(key string) (Input, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if input, ok := h.recorded()[key]; ok {
		return input, true
	}
	if input, ok := h.cached[key]; ok {
		h.keep[key] = input
		return input, true
	}
	input, ok := h.hashed[key]
	return input, ok
}

// WasSkipped reports whether the run before this one skipped a file as a repeat.
func (h *Hashes) WasSkipped(fact string, input Input) bool {
	at, found := slices.BinarySearchFunc(h.skippedBefore[fact], input.Name, func(skipped Input, name string) int { return strings.Compare(skipped.Name, name) })
	return found && h.skippedBefore[fact][at].Content == input.Content
}

// SetSkipped notes the files of a fact that this run skips as repeats, in name order.
func (h *Hashes) SetSkipped(fact string, inputs []Input) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.skipped[fact] = inputs
	if len(inputs) == 0 {
		delete(h.skipped, fact)
	}
}

// SaveHashes writes the cache, if this run learned anything.
func (l *Log) SaveHashes(ctx context.Context, h *Hashes) error {
	if maps.Equal(h.keep, h.cached) && maps.EqualFunc(h.skipped, h.skippedBefore, slices.Equal) && reflect.DeepEqual(h.followed, h.followedBefore) {
		return nil
	}
	data, err := sealed.Marshal(&hashCache{h.keep, h.skipped, h.followed})
	if err != nil {
		return err
	}
	return writeUnsynced(ctx, l.store, hashesName, data)
}
