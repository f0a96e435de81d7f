package delta

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/parquet"
	"github.com/factkey/factkey/formats/store"
)

// checkpointColumns are the actions that a snapshot needs.
var checkpointColumns = []string{"protocol", "metaData", "txn", "add", "remove", "sidecar"}

// readCheckpoint gives each action of a checkpoint, and of its sidecars, to a function.
func (l *Log) readCheckpoint(ctx context.Context, c checkpoint, use func(Action)) error {
	var sidecars []string
	for _, name := range c.files {
		err := l.readActions(ctx, name, func(action Action) {
			if action.Sidecar != nil {
				// However the path is spelled, a sidecar must lie in this folder.
				sidecars = append(sidecars, LogFolder+"/_sidecars/"+path.Base(decodePath(action.Sidecar.Path)))
			}
			use(action)
		})
		if err != nil {
			return err
		}
	}
	for _, name := range sidecars {
		err := l.readActions(ctx, name, use)
		if errors.Is(err, fs.ErrNotExist) {
			return damaged(l.shown(name), "this part of checkpoint %d is missing", c.version)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (l *Log) readActions(ctx context.Context, name string, use func(Action)) error {
	if strings.HasSuffix(name, ".json") {
		data, err := store.ReadAll(ctx, l.store, store.Join(l.root, name))
		if err != nil {
			return err
		}
		actions, err := ParseActions(l.shown(name), data)
		for _, action := range actions {
			use(action)
		}
		return err
	}
	file, err := l.store.Open(ctx, store.Join(l.root, name))
	if err != nil {
		return err
	}
	defer file.Close()
	return parseCheckpoint(l.shown(name), file, file.Info().Size, use)
}

// parseCheckpoint reads the actions of a Parquet file by way of their JSON, so that commits and checkpoints have one decoder.
func parseCheckpoint(name string, r io.ReaderAt, size int64, use func(Action)) error {
	file, err := parquet.Open(name, r, size)
	if err != nil {
		return err
	}
	var columns []int
	var kinds []string
	for i, field := range file.Fields() {
		if field.Type.Kind == formats.Opaque && slices.Contains(checkpointColumns, field.Name) {
			columns, kinds = append(columns, i), append(kinds, field.Name)
		}
	}
	if len(columns) == 0 {
		return damaged(name, "the checkpoint holds no actions")
	}
	for reader := file.Read(columns, formats.Demand{}); ; {
		split, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		err = parseSplit(name, split, kinds, use)
		split.Release()
		if err != nil {
			return err
		}
	}
}

func parseSplit(name string, split formats.Split, kinds []string, use func(Action)) error {
	rows, err := split.Decode()
	if err != nil {
		return err
	}
	var text formats.Column
	for i, kind := range kinds {
		column, err := split.Column(i)
		if err != nil {
			return err
		}
		if err := parquet.OpaqueText(&text, column); err != nil {
			return damaged(name, "its column %s cannot be read", kind)
		}
		for row := range rows {
			if text.IsNull(row) {
				continue
			}
			var action Action
			err := json.Unmarshal(slices.Concat([]byte(`{"`+kind+`":`), text.Bytes(row), []byte("}")), &action)
			if err == nil {
				err = action.check()
			}
			if err != nil {
				return damaged(name, "%v", err)
			}
			use(action)
		}
	}
	return nil
}
