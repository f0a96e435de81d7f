package status

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strconv"

	"github.com/factkey/factkey/convert/internal/humanize"
	"github.com/factkey/factkey/convert/internal/table"
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/formats"
)

const (
	countedKeys = 50_000 // how many different keys are counted at once
	keptBytes   = 256    // of each key
	shownKeys   = 15
)

type missingKey struct{ dimension, key string }

type sightings struct {
	rows      int64
	lastBatch int
}

// misses finds the commonest missing keys in bounded memory. When it is full it forgets the rarer
// half, after which the counts are lower bounds.
type misses struct {
	keys   map[missingKey]sightings
	limit  int
	forgot bool
	moved  int // files of exceptions that are no longer there
}

func (m *misses) add(dimension, key []byte, batch int) {
	k := missingKey{string(dimension), string(key[:min(len(key), keptBytes)])}
	m.keys[k] = sightings{m.keys[k].rows + 1, batch}
	if len(m.keys) <= m.limit {
		return
	}
	counts := make([]int64, 0, len(m.keys))
	for _, seen := range m.keys {
		counts = append(counts, seen.rows)
	}
	slices.Sort(counts)
	maps.DeleteFunc(m.keys, func(_ missingKey, seen sightings) bool { return seen.rows <= counts[len(counts)/2] })
	m.forgot = true
}

// readMisses counts the keys in the exceptions of the batches from one on.
func readMisses(ctx context.Context, out *txlog.Snapshot, from int) (*misses, error) {
	m := &misses{keys: map[missingKey]sightings{}, limit: countedKeys}
	fields := slices.DeleteFunc(txlog.ExceptionFields(), func(field formats.Field) bool {
		return !slices.Contains([]string{"reason", "dimension", "natural_key"}, field.Name)
	})
	away := map[string]bool{}
	for _, file := range out.State.PartsIn(txlog.Exceptions, "") {
		load := out.State.Loads[file.Load()]
		if load == nil || load.Withdrawn || load.Batch < from {
			continue
		}
		input, err := out.Source(ctx, file)
		if errors.Is(err, fs.ErrNotExist) {
			away[file.Path] = true
			m.moved = len(away)
			continue
		} else if err != nil {
			return nil, err
		}
		err = table.Each(ctx, input, fields, func(columns table.Columns, rows int) error {
			m.addRows(columns, rows, load.Batch)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return m, nil
}

func (m *misses) addRows(columns table.Columns, rows, batch int) {
	for row := range rows {
		switch string(columns[0].Bytes(row)) {
		case "inferred", "not_found", "no_version", "invalid_key":
			m.add(columns[1].Bytes(row), columns[2].Bytes(row), batch)
		}
	}
}

func (m *misses) grid() grid {
	keys := slices.SortedFunc(maps.Keys(m.keys), func(a, b missingKey) int {
		return cmp.Or(cmp.Compare(m.keys[b].rows, m.keys[a].rows), cmp.Compare(a.dimension, b.dimension), cmp.Compare(a.key, b.key))
	})
	t := grid{"llrr", [][]string{{"dimension", "key", "rows", "last batch"}}}
	if m.forgot {
		t.Rows[0][2] = "rows, at least"
	}
	for _, k := range keys[:min(len(keys), shownKeys)] {
		t.Rows = append(t.Rows, []string{k.dimension, humanize.Key(k.key), humanize.Number(m.keys[k].rows), strconv.Itoa(m.keys[k].lastBatch)})
	}
	return t
}
