package hint

import (
	"bytes"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/factkey/factkey/convert/dimension"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/value"
	"github.com/factkey/factkey/lookup"
)

// near is a row of the extract that a key would match, and how.
type near struct {
	key int
	row int32
	how string
}

const butForWhere = "but for the dimension's `where`"

// trialKeys is how many respelled keys may all miss before their way is given up. It bounds the
// probes, each of which may read a page of an index that is kept on disk.
const trialKeys = 128

// finder looks for the near matches of some keys.
type finder struct {
	*dimension.Dimension
	keys    [][]string
	settled []bool // by key: it is known, or has a near match
	found   []near
	probe
}

// findNear lists near matches; of those of one key, the likeliest comes first.
func findNear(d *dimension.Dimension, keys [][]string, scan bool) []near {
	f := &finder{Dimension: d, keys: keys, settled: make([]bool, len(keys)), probe: newProbe(d)}
	for i, key := range keys {
		f.settled[i] = slices.ContainsFunc(key, func(part string) bool { return len(part) > longestKey })
	}
	if d.Index.HasHistory() {
		// A key whose versions have ended misses, though it is spelled rightly.
		f.addAll(keys)
		for i, row := range f.members() {
			f.settled[i] = f.settled[i] || row >= 0
		}
	}
	for part, column := range d.Index.Key {
		for _, way := range respellings(column, d.Index.Rules()) {
			f.try(part, way)
		}
	}
	if scan && slices.Contains(f.settled, false) {
		f.scan()
	}
	return f.found
}

func (f *finder) try(part int, way respelling) {
	var tried []int
	var mended []byte
	before, where := len(f.found), ""
	if len(f.Index.Key) > 1 {
		where = " in " + f.NaturalKey[part]
	}
	// The stride is prime, so the trial is spread over the keys, which are sorted.
	const stride = 7919
	for n := range f.keys {
		if i := n * stride % len(f.keys); !f.settled[i] {
			if mended = way.mend(mended[:0], f.keys[i][part]); len(mended) > 0 && string(mended) != f.keys[i][part] {
				tried = append(tried, i)
				f.add(f.keys[i], part, mended)
			}
		}
		if len(tried) == 0 || len(tried) < trialKeys && n < len(f.keys)-1 {
			continue
		}
		for at, row := range f.members() {
			if i := tried[at]; row >= 0 {
				f.settled[i], f.found = true, append(f.found, near{i, row, way.how(f.keys[i][part]) + where})
			}
		}
		if tried = tried[:0]; len(f.found) == before {
			return
		}
	}
}

// scan compares every row of the extract with the unsettled keys, overlooking all that slack can.
func (f *finder) scan() {
	if len(f.Where) == 0 && !slices.ContainsFunc(f.Index.Key, func(c *formats.Column) bool { return c.Type.Kind == formats.String }) {
		return
	}
	f.addAll(f.keys)
	keys := f.cast(value.Settings{})
	var form []byte
	alike := make(map[uint64]int, len(f.keys))
	next := make([]int, len(f.keys)) // chains the keys with one loose form, counting from 1
	for i := range f.keys {
		if !f.settled[i] && !f.Index.Rules().IsBlank(keys, i) {
			form = looseKey(form, anything, keys, i)
			hash := xxh3.Hash(form)
			next[i], alike[hash] = alike[hash], i+1
		}
	}
	check, before := newProbe(f.Dimension), len(f.found)
	for row := range f.Index.Key[0].Len {
		form = looseKey(form, anything, f.Index.Key, row)
		for at := alike[xxh3.Hash(form)]; at > 0 && len(f.found)-before < smallExtract; at = next[at-1] {
			differences := f.differences(keys, at-1, row)
			switch member := check.memberAt(row); {
			case f.Index.Rules().IsBlank(f.Index.Key, row):
			case member >= 0 && differences != 0:
				f.found = append(f.found, near{at - 1, member, differences.String()})
			case member < 0 && differences == 0 && len(f.Where) > 0:
				f.found = append(f.found, near{at - 1, int32(row), butForWhere})
			}
		}
	}
}

// differences returns the least that must be overlooked, beyond the dimension's own rules, for a key to equal a row.
func (f *finder) differences(keys []*formats.Column, key, row int) slack {
	var ours, theirs []byte
	needed, free := anything, slack(0)
	if !f.Index.Rules().ExactCase {
		free |= letterCase
	}
	if !f.Index.Rules().KeepLeading {
		free |= outerSpaces
	}
	for s := leadingZeros; s > 0; s >>= 1 {
		without := needed&^s | free
		if ours, theirs = looseKey(ours, without, keys, key), looseKey(theirs, without, f.Index.Key, row); bytes.Equal(ours, theirs) {
			needed &^= s
		}
	}
	return needed
}

// looseKey returns a key without what the slack overlooks in its text parts, in the memory of form.
func looseKey(form []byte, s slack, key []*formats.Column, row int) []byte {
	form = form[:0]
	for _, part := range key {
		if part.Type.Kind == formats.String {
			text := part.Bytes(row)
			form = s.appendLoose(form, string(text[:min(len(text), 2*longestKey)]))
		} else {
			form = value.AppendText(form, part, row)
		}
		form = append(form, 0xFF)
	}
	return form
}

// probe looks up keys that are given as text.
type probe struct {
	index       *lookup.Index
	text, typed []*formats.Column
	matches     lookup.Matches
	invalid     []int32
}

func newProbe(d *dimension.Dimension) probe {
	p := probe{index: d.Index}
	for range d.Index.Key {
		p.text, p.typed = append(p.text, &formats.Column{}), append(p.typed, &formats.Column{})
	}
	return p
}

// add adds a key, with one of its parts replaced unless that is -1.
func (p *probe) add(key []string, part int, replacement []byte) {
	for i, column := range p.text {
		if i == part {
			column.AppendBytes(replacement)
		} else {
			column.AppendString(key[i])
		}
	}
}

func (p *probe) addAll(keys [][]string) {
	for _, key := range keys {
		p.add(key, -1, nil)
	}
}

// cast takes the keys that were added, and returns them in the dimension's types until the next is added.
func (p *probe) cast(settings value.Settings) []*formats.Column {
	p.invalid = p.invalid[:0]
	for i, column := range p.text {
		if to := p.index.Key[i].Type; to.Kind == formats.String {
			p.text[i], p.typed[i] = p.typed[i], column
		} else {
			p.invalid = value.CastKey(p.typed[i], column, to, settings, p.invalid)
		}
		p.text[i].Reset(formats.Of(formats.String))
	}
	return p.typed
}

// members takes the keys that were added, and returns a row for each that has a member at any time.
func (p *probe) members() []int32 { return p.match(p.cast(value.Settings{})) }

// memberAt returns the member that has the key of a row, which is negative if the row is excluded.
func (p *probe) memberAt(row int) int32 {
	for i, column := range p.index.Key {
		p.typed[i].Gather(column, []int32{int32(row)})
	}
	return p.match(p.typed)[0]
}

func (p *probe) match(key []*formats.Column) []int32 {
	p.index.Match(key, lookup.When{Now: lookup.Forever - 1}, &p.matches)
	for i, row := range p.matches.Rows {
		if row == lookup.NoVersion || row == lookup.Ended {
			if versions := p.index.VersionsOf(key, i); len(versions) > 0 {
				p.matches.Rows[i] = versions[len(versions)-1].Row
			}
		}
	}
	return p.matches.Rows
}
