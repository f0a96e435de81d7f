package store

import (
	"errors"
	"io/fs"
)

var errIrregular = errors.New("not a regular file")

// pathError says which file an error concerns, unless it already does.
func pathError(op, name string, err error) error {
	if _, named := errors.AsType[*fs.PathError](err); named || err == nil {
		return err
	}
	return &fs.PathError{Op: op, Path: name, Err: err}
}

// isMissing also covers a name that no file can have.
func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, errImpossibleName)
}
