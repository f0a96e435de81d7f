package txlog

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"

	"github.com/factkey/factkey/convert/internal/sealed"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/store"
)

// readState returns the state after the latest batch, and that batch's record if there is one.
func readState(ctx context.Context, s store.Store) (*State, *Record, error) {
	state, latest, err := readCheckpoint(ctx, s)
	if err != nil {
		return nil, nil, err
	}
	for {
		record, err := readNext(ctx, s, state)
		if errors.Is(err, fs.ErrNotExist) {
			record, err = readPastGap(ctx, s, state)
		}
		if err != nil || record == nil {
			return state, latest, err
		}
		state.apply(record)
		latest = record
	}
}

// readPastGap makes sure that the records end where they seem to. A later one means that the next
// is lost, unless other runs have only just committed both.
func readPastGap(ctx context.Context, s store.Store, state *State) (*Record, error) {
	later := recordName(state.Batch + 2)
	if found, err := exists(ctx, s, later); err != nil || !found {
		return nil, err
	}
	record, err := readNext(ctx, s, state)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errLostRecord(state.Batch+1, later)
	}
	return record, err
}

func errLostRecord(batch int, evidence string) error {
	return fault.New(fault.Data, "the output holds this file, but %s, the record of what was loaded and which keys were issued, is missing", recordName(batch)).
		In(evidence).Fix("restore %s from a backup, or choose an empty folder as `output`", stateFolder)
}

// readCheckpoint returns an empty state if there is no checkpoint that belongs to these records.
// The records alone then give the same result.
func readCheckpoint(ctx context.Context, s store.Store) (*State, *Record, error) {
	data, err := store.ReadAll(ctx, s, checkpointName)
	if errors.Is(err, fs.ErrNotExist) {
		return newState(), nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	state := newState()
	if sealed.Unmarshal(data, state) != nil || state.Version != FormatVersion {
		return newState(), nil, refuseNewer(checkpointName, versionOf(data))
	}
	record, err := readRecord(ctx, s, state.Batch, state)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil, errLostRecord(state.Batch, checkpointName)
	case err != nil:
		return nil, nil, err
	case record.digest != state.Head:
		return newState(), nil, nil
	}
	return state, record, nil
}

// readNext reads the record that follows a state.
func readNext(ctx context.Context, s store.Store, state *State) (*Record, error) {
	data, err := store.ReadAll(ctx, s, recordName(state.Batch+1))
	if err != nil {
		return nil, err
	}
	return decodeNext(data, state)
}

func decodeNext(data []byte, state *State) (*Record, error) {
	record, err := decodeRecord(data, state.Batch+1, state)
	if err != nil {
		return nil, err
	}
	if record.Previous != state.Head {
		return nil, fault.New(fault.Data, "this record does not follow %s, so one of the two is damaged or comes from another output", recordName(state.Batch)).
			In(recordName(record.Batch)).Fix("restore %s from a backup", recordFolder)
	}
	return record, nil
}

func readRecord(ctx context.Context, s store.Store, batch int, before *State) (*Record, error) {
	data, err := store.ReadAll(ctx, s, recordName(batch))
	if err != nil {
		return nil, err
	}
	return decodeRecord(data, batch, before)
}

// decodeRecord reads a record of any format. An older format leaves out what the state before it implies.
func decodeRecord(data []byte, batch int, before *State) (*Record, error) {
	name, record := recordName(batch), &Record{}
	err := sealed.Unmarshal(data, record)
	if err != nil || record.Version != FormatVersion {
		version := versionOf(data)
		if err := refuseNewer(name, version); err != nil {
			return nil, err
		}
		record, err = migrateRecord(version, data, before)
	}
	switch {
	case err != nil:
		return nil, errDamaged(name, err)
	case record.Batch != batch:
		return nil, errDamaged(name, errors.New("it describes another batch"))
	case !record.staysInside():
		return nil, errDamaged(name, errors.New("it names a file outside the output"))
	}
	record.digest = sealed.Digest(data)
	return record, nil
}

// versionOf reads the version alone, since another format may not parse as this one. It is 0 if there is none.
func versionOf(data []byte) int {
	var header struct{ Version int }
	_ = json.Unmarshal(data, &header)
	return header.Version
}

func refuseNewer(name string, version int) error {
	if version <= FormatVersion {
		return nil
	}
	return fault.New(fault.Data, "a newer factkey wrote this state: it has format version %d, and this one reads up to %d", version, FormatVersion).
		In(name).Fix("upgrade factkey")
}

func errDamaged(name string, cause error) error {
	return fault.New(fault.Data, "this state file is damaged: %v", cause).In(name).Fix("restore it from a backup")
}

func exists(ctx context.Context, s store.Store, name string) (bool, error) {
	_, err := s.Stat(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}
