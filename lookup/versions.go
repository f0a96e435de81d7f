package lookup

import (
	"container/heap"
	"slices"

	"github.com/factkey/factkey/formats"
)

// buildHistory turns the rows of each key into disjoint versions.
func (b *builder) buildHistory(repeats []repeat) {
	rows := b.Key[0].Len
	// A list through next joins each leader to its other rows; -1 ends it.
	next := make([]int32, rows)
	isLeader := make([]bool, rows)
	for row := range int32(rows) {
		isLeader[row], next[row] = !marked(b.Excluded, int(row)) && !b.IsBlank(row), -1
	}
	// Backwards, the lists are mostly in order of time already.
	for _, r := range slices.Backward(repeats) {
		next[r.row], next[r.leader] = next[r.leader], r.row
		isLeader[r.row] = false
	}
	b.Starts, b.Versions = formats.Allocate[uint32](rows+1), formats.Allocate[Version](rows)[:0]
	var versions []Version
	for leader := range int32(rows) {
		if isLeader[leader] {
			versions = versions[:0]
			for row := leader; row >= 0; row = next[row] {
				v := Version{From: timeOr(b.From, row, Always), To: timeOr(b.To, row, Forever), Row: row, Leader: leader}
				if v.To < v.From {
					b.Reversed++
				} else {
					versions = append(versions, v)
				}
			}
			b.addVersions(versions)
		}
		b.Starts[leader+1] = uint32(len(b.Versions))
	}
}

func timeOr(times *formats.Column, row int32, open int64) int64 {
	if times == nil || times.IsNull(int(row)) {
		return open
	}
	return times.Ints[row]
}

// addVersions takes the rows of one key.
func (b *builder) addVersions(versions []Version) {
	slices.SortFunc(versions, byTime)
	b.closeOpenEnds(versions)
	if b.options.Issued != nil && b.options.Issued.Len() > 0 && len(versions) > 1 {
		versions = b.withoutPlaceholders(versions)
	}
	var instants []Version
	lasting, disjoint := versions[:0], true
	for _, v := range versions {
		if v.From == v.To {
			instants = append(instants, v)
			continue
		}
		disjoint = disjoint && (len(lasting) == 0 || lasting[len(lasting)-1].To <= v.From)
		lasting = append(lasting, v)
	}
	if disjoint {
		b.Versions = append(b.Versions, lasting...)
	} else {
		b.addOverlapping(lasting)
		// A version that lost its last stretch can still serve at its end.
		for _, v := range lasting {
			v.From = v.To
			if v.To != Forever {
				instants = append(instants, v)
			}
		}
		slices.SortFunc(instants, byTime)
	}
	for _, v := range instants {
		b.addInstant(v)
	}
}

// closeOpenEnds supplies the end that a history with one column leaves to the neighbouring version.
func (b *builder) closeOpenEnds(versions []Version) {
	if b.To == nil {
		for i := len(versions) - 2; i >= 0; i-- {
			versions[i].To = versions[i+1].From
			if versions[i].From == versions[i+1].From {
				versions[i].To = versions[i+1].To
			}
		}
	}
	if b.From == nil {
		// The next version must not start within the day that such an end stands for.
		for i := 0; b.Bands == nil && i+1 < len(versions); i++ {
			midnight := b.midnight(versions[i].To, 1)
			if b.isInLastSecond(versions[i].To) && versions[i+1].To >= midnight && (i == 0 || versions[i-1].To != versions[i].To) {
				versions[i].To = midnight
			}
		}
		for i := 1; i < len(versions); i++ {
			versions[i].From = versions[i-1].To
			if versions[i].To == versions[i-1].To {
				versions[i].From = versions[i-1].From
			}
		}
	}
}

// withoutPlaceholders drops the placeholders that overlap a real version. One that the warehouse
// has closed is a version like any other.
func (b *builder) withoutPlaceholders(versions []Version) []Version {
	if !slices.ContainsFunc(versions, func(v Version) bool { return b.isPlaceholder(v.Row) }) {
		return versions
	}
	members := slices.DeleteFunc(slices.Clone(versions), func(v Version) bool { return b.isPlaceholder(v.Row) })
	return slices.DeleteFunc(versions, func(v Version) bool {
		overlaps := func(member Version) bool { return member.From < v.To && v.From < member.To }
		return b.isPlaceholder(v.Row) && slices.ContainsFunc(members, overlaps)
	})
}

func (b *builder) addInstant(v Version) {
	last := len(b.Instants) - 1
	if last < 0 || byLeaderAndEnd(b.Instants[last], v) != 0 {
		b.Instants = append(b.Instants, v)
	} else if b.preference(v.Row, b.Instants[last].Row) < 0 || b.options.Pick == PickNone {
		// Several changes within one day leave such versions. They cover nothing, so they do not
		// overlap, and without a pick the last one stands for the day.
		b.Instants[last] = v
	}
}

// addOverlapping sweeps through time and gives each stretch to the preferred version that covers it.
func (b *builder) addOverlapping(versions []Version) {
	open := &versionHeap{preference: b.preference}
	first := len(b.Versions)
	for t := int64(Always); len(versions) > 0 || open.Len() > 0; {
		if open.Len() == 0 {
			t = versions[0].From
		}
		for ; len(versions) > 0 && versions[0].From <= t; versions = versions[1:] {
			if open.Len() > 0 && !b.alike(open.versions[0].Row, versions[0].Row) {
				b.Duplicates++
				if b.options.Pick == PickNone {
					b.report(OverlappingVersions, open.versions[0].Row, versions[0].Row)
				}
			}
			heap.Push(open, versions[0])
		}
		stretch := open.versions[0]
		stretch.From = t
		if len(versions) > 0 {
			stretch.To = min(stretch.To, versions[0].From)
		}
		if last := len(b.Versions) - 1; last >= first && b.Versions[last].Row == stretch.Row && b.Versions[last].To == t {
			b.Versions[last].To = stretch.To
		} else {
			b.Versions = append(b.Versions, stretch)
		}
		for t = stretch.To; open.Len() > 0 && open.versions[0].To <= t; {
			heap.Pop(open)
		}
	}
}

// versionHeap keeps the preferred version on top.
type versionHeap struct {
	versions   []Version
	preference func(one, other int32) int
}

func (h *versionHeap) Len() int { return len(h.versions) }
func (h *versionHeap) Less(i, j int) bool {
	return h.preference(h.versions[i].Row, h.versions[j].Row) < 0
}
func (h *versionHeap) Swap(i, j int) { h.versions[i], h.versions[j] = h.versions[j], h.versions[i] }
func (h *versionHeap) Push(v any)    { h.versions = append(h.versions, v.(Version)) }
func (h *versionHeap) Pop() any {
	h.versions = h.versions[:len(h.versions)-1]
	return nil
}
