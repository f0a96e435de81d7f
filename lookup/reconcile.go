package lookup

import (
	"fmt"
	"slices"

	"github.com/factkey/factkey/formats"
)

// Surrogate is a surrogate key of either kind, for use in maps.
type Surrogate struct {
	Int  int64
	Text string
}

// SurrogateAt returns the key in a row that is not NULL.
func SurrogateAt(c *formats.Column, row int) Surrogate {
	if c.Type.InBytes() {
		return Surrogate{Text: string(c.Bytes(row))}
	}
	return Surrogate{Int: c.Int(row)}
}

// Collision is an issued key that belongs to another member too: to a row of the extract, or if
// Row is -1, to Other in the ledger.
type Collision struct{ Member, Row, Other int }

func (c *Collision) Error() string {
	return fmt.Sprintf("the key of inferred member %d is taken", c.Member+1)
}

// Members returns each member of the ledger by its surrogate key. A key given twice is a *Collision.
func (l *Ledger) Members() (map[Surrogate]int, error) {
	members := make(map[Surrogate]int, l.Len())
	for member := range l.Len() {
		key := SurrogateAt(l.Surrogate, member)
		if other, taken := members[key]; taken {
			if same, _ := l.comparer.sameKey(l.Key, member, l.Key, other); !same {
				return nil, &Collision{Member: member, Row: -1, Other: other}
			}
			continue
		}
		members[key] = member
	}
	return members, nil
}

// CheckAgainst returns a *Collision if the extract gives an issued key to another natural key.
func (l *Ledger) CheckAgainst(x *Index) error {
	lowest, highest := l.Range()
	integers := !l.Surrogate.Type.InBytes()
	if l.Len() == 0 || integers && (highest < x.LowestKey || lowest > x.HighestKey) {
		return nil
	}
	members, err := l.Members()
	if err != nil {
		return err
	}
	for row := range x.Surrogate.Len {
		if x.Surrogate.IsNull(row) || integers && (x.Surrogate.Ints[row] < lowest || x.Surrogate.Ints[row] > highest) {
			continue
		}
		member, issued := members[SurrogateAt(x.Surrogate, row)]
		if !issued {
			continue
		}
		if same, _ := l.comparer.sameKey(l.Key, member, x.Key, row); !same || l.comparer.rules.IsBlank(x.Key, row) {
			return &Collision{Member: member, Row: row}
		}
	}
	return nil
}

// Arrivals returns, for each member of the ledger, the row of the extract that is now that
// member, or a negative match if it is outstanding. With history it is the version with the
// issued key if there is one, and else the first that the member was inferred to cover.
func (l *Ledger) Arrivals(x *Index) []int32 {
	var m Matches
	x.table.probe(l.Key, &m)
	if !x.HasHistory() {
		return m.Rows
	}
	for member, leader := range m.Rows {
		if leader < 0 {
			continue
		}
		versions := x.versionsOf(leader)
		if len(x.Instants) > 0 { // they can serve as an inclusive end
			versions = x.VersionsOf(l.Key, member)
		}
		i := slices.IndexFunc(versions, func(v Version) bool { return l.Surrogate.SameValue(member, x.Surrogate, int(v.Row)) })
		if i < 0 {
			i = slices.IndexFunc(versions, func(v Version) bool { return v.To > l.Starts[member] })
		}
		if m.Rows[member] = NoVersion; i >= 0 {
			m.Rows[member] = versions[i].Row
		}
	}
	return m.Rows
}

// MemberOf returns the row of the extract that stands for all the rows with a key, whatever their
// times, or a negative match.
func (x *Index) MemberOf(key []*formats.Column, row int) int32 {
	return x.table.leaderOf(&comparer{rules: x.table.rules}, key, row)
}

// Aliases maps each surrogate key that is one of several for a member of the extract to its
// MemberOf. Those of earlier versions, of duplicates and of excluded rows count: they may have served once.
func (x *Index) Aliases(l *Ledger) map[Surrogate]int32 {
	aliases := map[Surrogate]int32{}
	var m Matches
	if x.HasHistory() || x.Duplicates > 0 || len(x.Excluded) > 0 {
		x.table.probe(x.Key, &m)
	}
	// An excluded row may have the key of another member, so the others have the last word.
	for _, excluded := range []bool{true, false} {
		for row, leader := range m.Rows {
			switch {
			case marked(x.Excluded, row) != excluded || x.Surrogate.IsNull(row):
			case leader >= 0 && !x.Surrogate.SameValue(row, x.Surrogate, int(leader)):
				aliases[SurrogateAt(x.Surrogate, row)] = leader
			case !excluded:
				delete(aliases, SurrogateAt(x.Surrogate, row))
			}
		}
	}
	x.table.probe(l.Key, &m)
	for member, leader := range m.Rows {
		if leader >= 0 && !l.Surrogate.SameValue(member, x.Surrogate, int(leader)) {
			aliases[SurrogateAt(l.Surrogate, member)] = leader
		}
	}
	return aliases
}
