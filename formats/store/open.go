package store

import (
	"context"
	"io"
	"strings"

	"github.com/factkey/factkey/formats/fault"
)

// Open returns the store at a location: a local folder or s3://bucket/prefix. It creates nothing.
func Open(ctx context.Context, location string) (Store, error) {
	if !IsRemote(location) {
		return Local(location), nil
	}
	scheme, address, _ := strings.Cut(location, "://")
	if strings.EqualFold(scheme, "s3") {
		return openBucket(ctx, address)
	}
	return nil, fault.New(fault.Usage, "%s:// addresses are not supported", scheme).Fix("use a local path or s3://bucket/prefix")
}

// IsRemote reports whether a location is an address with a scheme, such as s3://, rather than a path.
func IsRemote(location string) bool {
	scheme, _, found := strings.Cut(location, "://")
	// One letter is a Windows drive.
	return found && len(scheme) > 1 && !strings.ContainsAny(scheme, `/\`)
}

// ReadAll returns the content of a file.
func ReadAll(ctx context.Context, s Store, name string) ([]byte, error) {
	file, err := s.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data := make([]byte, file.Info().Size)
	if _, err := io.ReadFull(io.NewSectionReader(file, 0, int64(len(data))), data); err != nil {
		return nil, pathError("read", name, err)
	}
	return data, nil
}
