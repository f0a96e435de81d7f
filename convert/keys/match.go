package keys

import (
	"strconv"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/value"
	"github.com/factkey/factkey/lookup"
)

// Outcome says what a lookup found.
type Outcome uint8

// The outcomes.
const (
	NotFound  Outcome = iota // a load would apply `on_missing`
	Matched                  // a member of the extract
	Inferred                 // the extract lacks the member, but an earlier batch has given it a key
	Blank                    // a part of the key is empty
	NoVersion                // the member has no version at that time, or no band has that number
	Invalid                  // the key's type cannot hold the value
)

var outcomeNames = [...]string{"not found", "matched", "inferred", "blank", "no version", "invalid"}

func (o Outcome) String() string {
	if int(o) >= len(outcomeNames) {
		return "outcome " + strconv.Itoa(int(o))
	}
	return outcomeNames[o]
}

func outcomeOf(match int32) Outcome {
	switch match {
	case lookup.NotFound, lookup.Ended:
		return NotFound
	case lookup.Blank:
		return Blank
	case lookup.NoVersion:
		return NoVersion
	case lookup.Invalid:
		return Invalid
	}
	return Matched
}

// Match is the answer for one natural key.
type Match struct {
	// Key is the surrogate key if those are integers, and Text if they are text. Where no member was
	// found they hold the dimension's `unknown_key`, or for Blank its `blank_key`. Without a
	// surrogate key both are zero.
	Key     int64
	Text    string
	row     int32 // of the extract
	Outcome Outcome
}

// Found reports whether the key is that of a member: Matched or Inferred.
func (m Match) Found() bool { return m.Outcome == Matched || m.Outcome == Inferred }

func (m *Match) setKey(keys *formats.Column, row int) {
	switch {
	case keys == nil:
	case keys.Type.InBytes():
		m.Text = value.Text(keys, row)
	default:
		m.Key = keys.Int(row)
	}
}
