package parquet

import "encoding/binary"

// The kinds of element in a Snappy block, by the low bits of their tag.
const (
	snappyLiteral = iota
	snappyCopy1
	snappyCopy2
	snappyCopy4
)

// snappyElement parses the element at the start of src. It takes up size bytes, and gives length
// bytes, which for a literal are its own last. A size beyond len(src) means that it is cut short.
func snappyElement(src []byte) (size, length, offset int, isCopy bool) {
	word := loadPartial(src)
	tag, rest := int(word&0xff), word>>8
	switch tag & 3 {
	case snappyCopy1:
		return 2, 4 + tag>>2&7, tag>>5<<8 | int(rest&0xff), true
	case snappyCopy2:
		return 3, 1 + tag>>2, int(rest & 0xffff), true
	case snappyCopy4:
		return 5, 1 + tag>>2, int(rest & 0xffffffff), true
	}
	extra := tag>>2 - 59
	if extra <= 0 {
		return 2 + tag>>2, 1 + tag>>2, 0, false
	}
	length = 1 + int(rest&(1<<(8*extra)-1))
	return 1 + extra + length, length, 0, false
}

// isRareTag reports whether a tag is that of a long literal, or of a copy from afar.
func isRareTag(tag int) bool { return tag&3 == snappyCopy4 || tag&3 == snappyLiteral && tag>>2 >= 60 }

// A snappyPlace is a position in a block in its low half, and the bytes given so far in its high half.
type snappyPlace uint64

func (p snappyPlace) at() int   { return int(uint32(p)) }
func (p snappyPlace) done() int { return int(p >> 32) }

// snappyTags holds what snappyElement makes of each tag, so that a walk need not branch on its kind.
// All is zero for the rare tags.
var snappyTags = func() (tags struct {
	step [256]snappyPlace
	// offset masks the offset in an element's first four bytes. For a literal it masks the lowest bit, which a walk flips to 1.
	offset [256]uint32
},
) {
	for tag := range tags.step {
		if isRareTag(tag) {
			continue
		}
		size, length, _, _ := snappyElement([]byte{byte(tag)})
		tags.step[tag] = snappyPlace(size | length<<32)
		tags.offset[tag] = [...]uint32{snappyLiteral: 1, snappyCopy1: 0xffe0, snappyCopy2: 0xffff00}[tag&3]
	}
	return tags
}()

const (
	// snappyReach is further than any but a rare copy reaches back.
	snappyReach = 1 << 16
	// A round walks so many lanes at once. A lane's guessed start counts after so many elements.
	snappyLanes, snappyLaneBytes, snappySettling = 4, 4 << 10, 24
	snappyRoundBytes                             = snappyLanes * snappyLaneBytes
	snappyWindowBytes                            = snappyRoundBytes + 64 // for the last element
)

// snappyIsSound reports whether the elements of a block expand to size bytes. It copies nothing.
func snappyIsSound(src []byte, size int) bool {
	w := snappyWalk{src: src, isSound: true}
	for w.isSound && w.at+snappyWindowBytes <= len(src) {
		if w.done < snappyReach {
			w.walkTo(w.at + 1<<10)
		} else {
			w.round()
		}
	}
	w.walkTo(len(src))
	return w.isSound && w.at == len(src) && w.done == size
}

type snappyWalk struct {
	src      []byte
	at, done int
	isSound  bool
}

// walkTo passes over the elements that start before end.
func (w *snappyWalk) walkTo(end int) {
	src, at, done := w.src, w.at, w.done
	for at < end {
		if at+4 <= len(src) {
			word := binary.LittleEndian.Uint32(src[at : at+4])
			step, bits := snappyTags.step[byte(word)], (word^1)&snappyTags.offset[byte(word)]
			// Of an offset's bits, those in the tag are the highest.
			if bits != 0 && int(bits>>8+bits&0xe0<<3) <= done {
				at, done = at+step.at(), done+step.done()
				continue
			}
		}
		size, length, offset, isCopy := snappyElement(src[at:])
		if isCopy && (offset == 0 || offset > done) {
			w.isSound = false
			return
		}
		at, done = at+size, done+length
	}
	w.at, w.done = at, done
}

// round passes over the next snappyRoundBytes. Each element says where the next starts, so one walk
// mostly waits for memory, and several can run at once. The later lanes start at a guess, and soon fall
// into step with the true elements. A lane counts only if the one before it arrives at its very start.
func (w *snappyWalk) round() {
	base := w.at
	window := (*[snappyWindowBytes]byte)(w.src[base:])
	var starts [snappyLanes + 1]int
	for lane := 1; lane < snappyLanes; lane++ {
		at := lane * snappyLaneBytes
		for range snappySettling {
			at += max(1, snappyTags.step[window[at]].at())
		}
		starts[lane] = at
	}
	starts[snappyLanes] = snappyRoundBytes
	for lane, reached := range walkLanes(window, &starts) {
		if w.at == base+starts[lane] {
			w.at, w.done = base+reached.at(), w.done+reached.done()
		}
		w.walkTo(base + starts[lane+1])
	}
}

// walkLanes steps all lanes until one comes to the next one's start, a rare tag or an offset of zero.
func walkLanes(window *[snappyWindowBytes]byte, starts *[snappyLanes + 1]int) [snappyLanes]snappyPlace {
	head := func(p snappyPlace) uint32 {
		at := p % snappyRoundBytes // no lane goes beyond that, and it spares a bounds check
		return binary.LittleEndian.Uint32(window[at : at+4])
	}
	tags := &snappyTags
	isCommon := func(word uint32) bool { return (word^1)&tags.offset[byte(word)] != 0 }
	a, b, c, d := snappyPlace(starts[0]), snappyPlace(starts[1]), snappyPlace(starts[2]), snappyPlace(starts[3])
	for a.at() < starts[1] && b.at() < starts[2] && c.at() < starts[3] && d.at() < snappyRoundBytes {
		wordA, wordB, wordC, wordD := head(a), head(b), head(c), head(d)
		if !isCommon(wordA) || !isCommon(wordB) || !isCommon(wordC) || !isCommon(wordD) {
			break
		}
		a, b, c, d = a+tags.step[byte(wordA)], b+tags.step[byte(wordB)], c+tags.step[byte(wordC)], d+tags.step[byte(wordD)]
	}
	return [...]snappyPlace{a, b, c, d}
}

// snappyHead fills dst with the first bytes that the elements of a sound block expand to.
func snappyHead(dst, src []byte) {
	for done := 0; done < len(dst); {
		size, length, offset, _ := snappyElement(src)
		end := min(done+length, len(dst))
		applyElement(dst[:end], done, src[:size], offset)
		src, done = src[size:], end
	}
}
