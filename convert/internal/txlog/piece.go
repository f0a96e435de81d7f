package txlog

import (
	"fmt"

	"github.com/factkey/factkey/formats/csv"
	"github.com/factkey/factkey/formats/fault"
)

// Piece marks the receipt of a load that has read only a piece of a divided input. With the counts
// in the receipt's Load, it has all that the load needs to go on with the next.
type Piece struct {
	Number int        `json:"number"` // from 1
	Passed csv.Passed `json:"passed,omitzero"`
	// BadRows counts those so far, and FirstBad is the fault of the first.
	BadRows  int64       `json:"bad_rows,omitempty"`
	FirstBad fault.Error `json:"first_bad,omitzero"`
	// Witnesses stand for the records so far; see resend.Watch.
	Witnesses []uint64 `json:"witnesses,omitempty"`
}

// PieceName returns the name of a piece's receipt and of its files of facts.
func PieceName(load string, number int) string { return fmt.Sprintf("%s-%05d", load, number) }

// name returns the receipt's key among those of its batch.
func (r *Receipt) name() string {
	if r.Piece == nil {
		return r.Load.ID
	}
	return PieceName(r.Load.ID, r.Piece.Number)
}
