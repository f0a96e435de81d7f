package verify

import "github.com/zeebo/xxh3"

// texts numbers distinct strings from 0, in a fraction of the memory of a map and with nothing for the collector to trace.
type texts struct {
	data  []byte
	ends  []int
	slots []int32 // a hash table of numbers plus one, at most half full
}

func (t *texts) len() int { return len(t.ends) }

func (t *texts) bytes(number int32) []byte {
	if number == 0 {
		return t.data[:t.ends[0]]
	}
	return t.data[t.ends[number-1]:t.ends[number]]
}

func (t *texts) text(number int32) string { return string(t.bytes(number)) }

// slot returns where a text is, or belongs.
func (t *texts) slot(text string) *int32 {
	mask := uint64(len(t.slots) - 1)
	for at := xxh3.HashString(text); ; at++ {
		if slot := &t.slots[at&mask]; *slot == 0 || string(t.bytes(*slot-1)) == text {
			return slot
		}
	}
}

// find returns the number of a text, or -1.
func (t *texts) find(text string) int32 {
	if len(t.slots) == 0 {
		return -1
	}
	return *t.slot(text) - 1
}

// add returns the number of a text, which is the next if it is new.
func (t *texts) add(text string) int32 {
	if 2*t.len() >= len(t.slots) {
		t.slots = make([]int32, max(16, 2*len(t.slots)))
		for number := range int32(t.len()) {
			*t.slot(t.text(number)) = number + 1
		}
	}
	slot := t.slot(text)
	if *slot == 0 {
		t.data = append(t.data, text...)
		t.ends = append(t.ends, len(t.data))
		*slot = int32(t.len())
	}
	return *slot - 1
}
