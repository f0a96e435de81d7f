package rules

import "github.com/factkey/factkey/formats"

// probeRun keys are sought together, a step at a time, so that their cache misses overlap. A byte numbers them.
const probeRun = 256

// probes is the search for a run of keys in a Set.
type probes struct {
	words   [probeRun]words
	hashes  [probeRun]uint32
	slots   [probeRun]uint64
	pending [probeRun]uint8
}

// start describes each key, and loads the first slot that it could be in.
func (p *probes) start(s *Set, data []byte, spans []formats.Span) {
	for _, i := range p.describeShort(data, spans) {
		p.words[i], p.hashes[i] = describe(data[spans[i].Start:spans[i].End])
	}
	slots, mask := s.slots, s.mask()
	for i, hash := range p.hashes[:len(spans)] {
		p.slots[i] = slots[uint64(hash)&mask]
	}
}

// describeShort does the work of describe without a call, and returns the keys for which it cannot.
func (p *probes) describeShort(data []byte, spans []formats.Span) []uint8 {
	left := 0
	for i, span := range spans {
		length := span.Len()
		if length > shortKey || !formats.HasWords(data, span.Start) {
			p.pending[uint8(left)] = uint8(i)
			left++
			continue
		}
		first, second := formats.Words(data, span.Start, length)
		w := words{first, second | uint64(length)<<lengthShift}
		p.words[uint8(i)], p.hashes[uint8(i)] = w, w.hash()
	}
	return p.pending[:left]
}

// skipOtherHashes moves each of n keys on to the first slot that is empty or has its hash. It lists those
// that must go further, since a branch would often be mispredicted.
func (p *probes) skipOtherHashes(slots []uint64, n int) {
	isOthers := func(slot uint64, hash uint32) int {
		return formats.Bit(slot != 0) & formats.Bit(uint32(slot>>32) != hash)
	}
	left, mask := 0, uint64(len(slots)-1)
	for i, slot := range p.slots[:n] {
		p.pending[uint8(left)] = uint8(i)
		left += isOthers(slot, p.hashes[i])
	}
	for step := uint64(1); left > 0; step++ {
		pending := p.pending[:left]
		left = 0
		for _, i := range pending {
			slot := slots[(uint64(p.hashes[i])+step)&mask]
			p.slots[i], p.pending[uint8(left)] = slot, i
			left += isOthers(slot, p.hashes[i])
		}
	}
}

// confirmShort gives each key the number in its slot, and returns those that the entry does not show to be right.
func (p *probes) confirmShort(entries []entry, numbers []int32) []uint8 {
	for i := range numbers {
		numbers[i] = int32(p.slots[uint8(i)]) - 1
	}
	formats.Prefetch(entries, numbers, 1)
	left := 0
	for i, number := range numbers {
		if number >= 0 && entries[number].words() != p.words[uint8(i)] {
			p.pending[uint8(left)] = uint8(i)
			left++
		}
	}
	return p.pending[:left]
}
