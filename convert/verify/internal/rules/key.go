// Package rules states when two keys are equal, and which version serves a moment. It is the second
// opinion on package lookup, and shares no code with it.
package rules

import (
	"bytes"
	"encoding/binary"
	"math"
	"strconv"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/value"
)

// Part says how the values of one column become one part of a key.
type Part struct {
	From, To formats.Type   // of the column, and of the dimension's key
	Spelling value.Settings // of text that must become a number or date
	Location *time.Location // in which zoned times meet others; nil for UTC
	// isVerbatim keeps formulas and zero-width ends, and takes a rounded number as it stands.
	isVerbatim bool
}

// Keyer folds the parts of a key into bytes that are equal exactly for keys that match.
// The zero Case and Trim are the defaults.
type Keyer struct {
	Parts []Part
	Case  job.Case
	Trim  job.Trim
	// IsKeyless says that every value which is not blank is the one key of a dimension without a natural key.
	IsKeyless bool
}

// NewKeyer returns a keyer, with the default rules, for columns that have the key's own types.
func NewKeyer(types ...formats.Type) Keyer {
	var k Keyer
	for _, t := range types {
		k.Parts = append(k.Parts, Part{From: t, To: t})
	}
	return k
}

// partState says what one part makes of a key. The gravest counts.
type partState uint8

const (
	usable partState = iota
	invalid
	blank
)

// folder appends one part of the key of a row that is not NULL.
type folder func(key []byte, row int) ([]byte, partState)

func (k Keyer) folderOf(p Part, c *formats.Column) folder {
	from, to := p.From, p.To
	switch {
	case k.IsKeyless:
		return func(key []byte, row int) ([]byte, partState) {
			if from.Kind == formats.String && len(bytes.TrimSpace(c.Bytes(row))) == 0 {
				return key, blank
			}
			return appendInt(key, 0), usable
		}
	case from.Kind == formats.String && to.Kind == formats.String:
		return func(key []byte, row int) ([]byte, partState) { return k.appendText(p, key, c.Bytes(row)) }
	case to.Kind == formats.String && from.Kind != formats.Binary:
		var text []byte
		return func(key []byte, row int) ([]byte, partState) {
			text = value.AppendText(text[:0], c, row)
			return k.appendText(p, key, text)
		}
	case isSigned(from) && isSigned(to):
		limit := int64(math.MaxInt64) >> (64 - integerBits(to.Kind))
		return func(key []byte, row int) ([]byte, partState) {
			n := c.Int(row)
			if n >= -limit-1 && n <= limit {
				return appendInt(key, n), usable
			}
			return key, invalid
		}
	case from == formats.Of(formats.TimestampTZ) && to.Kind == formats.Date && !isUTC(p.Location):
		return func(key []byte, row int) ([]byte, partState) {
			local := reclock(time.UnixMicro(c.Int(row)), true, false, p.Location)
			return appendInt(key, floorDivide(local.UnixMicro(), formats.MicrosPerDay)), usable
		}
	case from.IsTime() && from.Unit == formats.Micros && from.Kind != formats.Date && to.Kind == formats.Date:
		return func(key []byte, row int) ([]byte, partState) {
			return appendInt(key, floorDivide(c.Int(row), formats.MicrosPerDay)), usable
		}
	}
	return k.convertingFolder(p, c)
}

// convertingFolder goes by way of canonical text, which is slow, and so converts each distinct value once.
func (k Keyer) convertingFolder(p Part, c *formats.Column) folder {
	type folded struct {
		key   []byte
		state partState
	}
	known := map[string]folded{}
	var text []byte
	return func(key []byte, row int) ([]byte, partState) {
		text = value.AppendText(text[:0], c, row)
		if p.To.Kind == formats.Int64 || p.To.Kind == formats.Int32 {
			if n, err := strconv.ParseUint(string(text), 10, 31); err == nil && p.From.Kind == formats.String {
				return appendInt(key, int64(n)), usable
			}
		}
		part, found := known[string(text)]
		if !found {
			part.key, part.state = k.convertText(p, text)
			known[string(text)] = part
		}
		return append(key, part.key...), part.state
	}
}

func (k Keyer) convertText(p Part, text []byte) ([]byte, partState) {
	if p.From.Kind == formats.String {
		text = p.bare(text, job.TrimBoth)
		if p.isVerbatim && len(bare(text, job.TrimBoth)) < len(text) {
			return nil, invalid
		}
	}
	if len(text) == 0 {
		return nil, blank
	}
	converted, fits := p.convert(string(text))
	switch {
	case !fits:
		return nil, invalid
	case p.To.Kind == formats.String:
		return k.appendText(p, nil, []byte(converted))
	case p.To.InBytes() || p.To.IsFloat():
		return []byte(converted), usable
	}
	typed, err := value.Literal(converted, p.To)
	if err != nil {
		return nil, invalid
	}
	return appendInt(nil, typed.Int(0)), usable
}

func appendInt(key []byte, n int64) []byte { return binary.LittleEndian.AppendUint64(key, uint64(n)) }

func floorDivide(n, by int64) int64 {
	if n%by < 0 {
		return n/by - 1
	}
	return n / by
}

func (k Keyer) appendText(p Part, key, text []byte) ([]byte, partState) {
	text = p.bare(text, k.Trim)
	if len(text) == 0 {
		return key, blank
	}
	start := len(key)
	key = append(key, text...)
	if k.Case == job.CaseExact {
		return key, usable
	}
	for i, c := range key[start:] {
		if c >= utf8.RuneSelf {
			return appendFolded(key[:start], norm.NFC.Bytes(text)), usable
		} else if c >= 'a' && c <= 'z' {
			key[start+i] = c - 'a' + 'A'
		}
	}
	return key, usable
}

// appendFolded replaces each character by the lowest that it equals under simple case folding.
func appendFolded(key, text []byte) []byte {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		lowest := r
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			lowest = min(lowest, other)
		}
		if lowest == r {
			key = append(key, text[:size]...) // keeps bytes that are not UTF-8
		} else {
			key = utf8.AppendRune(key, lowest)
		}
		text = text[size:]
	}
	return key
}
