package lookup

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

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

// surrogateOf returns an issued number as a column of some type holds it.
func surrogateOf(number int64, t formats.Type) Surrogate {
	if t.InBytes() {
		return Surrogate{Text: strconv.FormatInt(number, 10)}
	}
	return Surrogate{Int: number}
}

// Compare orders two keys of one kind.
func (s Surrogate) Compare(other Surrogate) int {
	return cmp.Or(cmp.Compare(s.Int, other.Int), cmp.Compare(s.Text, other.Text))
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

// CheckAgainst returns a *Collision if the extract gives an issued key to another natural key, unless
// excuse, which may be nil, accepts that.
func (l *Ledger) CheckAgainst(x *Index, excuse func(Collision) bool) error {
	if err := l.checkExtract(&x.Extract); err != nil {
		return err
	}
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
		collision := Collision{Member: member, Row: row}
		if !l.comparer.rules.Same(l.Key, member, x.Key, row) && (excuse == nil || !excuse(collision)) {
			return &collision
		}
	}
	return nil
}

// Arrivals returns, for each member of the ledger, the row of the extract that is now that
// member, or a negative match if it is outstanding. With history it is the version with the
// issued key if there is one, and else the first that the member was inferred to cover. key is the
// ledger's Key, or the natural keys that its members have come to stand for.
func (l *Ledger) Arrivals(x *Index, key []*formats.Column) ([]int32, error) {
	if err := cmp.Or(l.checkExtract(&x.Extract), checkKey(key, x.Key)); err != nil {
		return nil, err
	}
	if key[0].Len != l.Len() {
		return nil, refusal("there are %d keys for the ledger's %d members", key[0].Len, l.Len())
	}
	var m Matches
	x.table.probe(key, &m)
	if !x.HasHistory() {
		return m.Rows, nil
	}
	for member, leader := range m.Rows {
		if leader < 0 {
			continue
		}
		versions := x.versionsOf(leader)
		if len(x.Instants) > 0 { // they can serve as an inclusive end
			versions = x.VersionsOf(key, member)
		}
		i := slices.IndexFunc(versions, func(v Version) bool { return l.Surrogate.SameValue(member, x.Surrogate, int(v.Row)) })
		if i < 0 {
			i = slices.IndexFunc(versions, func(v Version) bool { return v.To > l.Starts[member] })
		}
		m.Rows[member] = NoVersion
		if i >= 0 {
			m.Rows[member] = versions[i].Row
		}
	}
	return m.Rows, nil
}

// MemberOf returns the row of the extract that stands for all the rows with a key, whatever their
// times, or a negative match.
func (x *Index) MemberOf(key []*formats.Column, row int) int32 {
	if !holdsKey(key, row, x.Key) {
		return Invalid
	}
	return x.table.leaderOf(&comparer{rules: x.table.rules}, key, row)
}

// OtherKeys maps each surrogate key that is one of several for a member of the extract to its
// MemberOf. Those of earlier versions, of duplicates and of excluded rows count: they may have served once.
func (x *Index) OtherKeys() map[Surrogate]int32 {
	others := map[Surrogate]int32{}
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
				others[SurrogateAt(x.Surrogate, row)] = leader
			case !excluded:
				delete(others, SurrogateAt(x.Surrogate, row))
			}
		}
	}
	return others
}
