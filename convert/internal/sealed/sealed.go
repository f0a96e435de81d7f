// Package sealed writes JSON objects that carry their own checksum, so that damage shows even where
// it leaves valid JSON.
package sealed

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"

	quickjson "github.com/goccy/go-json"
	"github.com/zeebo/xxh3"
)

// ErrDamaged is returned for bytes that are not those which Marshal gave.
var ErrDamaged = errors.New("its checksum does not match")

// The checksum is the object's last member, and covers every byte before it.
const (
	beforeChecksum = ",\n \"checksum\": \""
	afterChecksum  = "\"\n}\n"
	trailerBytes   = len(beforeChecksum) + 32 + len(afterChecksum)
)

// Digest returns the XXH3-128 of some bytes, in hex.
func Digest(data []byte) string { return Hex(xxh3.Hash128(data)) }

// Hex spells a hash as Digest does.
func Hex(hash xxh3.Uint128) string {
	sum := hash.Bytes()
	return hex.EncodeToString(sum[:])
}

// Marshal encodes a struct that has at least one field.
func Marshal[T any](value *T) ([]byte, error) {
	data, err := json.Marshal(value)
	return seal(data), err
}

// MarshalIndent is Marshal with one field to a line, for files that people and scripts read.
func MarshalIndent[T any](value *T) ([]byte, error) {
	data, err := json.MarshalIndent(value, "", " ")
	return seal(data), err
}

func seal(object []byte) []byte {
	body := bytes.TrimRight(bytes.TrimSuffix(object, []byte("}")), "\n")
	return append(body, trailer(body)...)
}

func trailer(body []byte) string { return beforeChecksum + Digest(body) + afterChecksum }

// Unmarshal decodes what Marshal or MarshalIndent gave.
func Unmarshal[T any](data []byte, into *T) error {
	end := len(data) - trailerBytes
	if end < 0 || string(data[end:]) != trailer(data[:end]) {
		return ErrDamaged
	}
	return quickjson.Unmarshal(data, into) // every command waits for the state, and encoding/json takes several times as long
}
