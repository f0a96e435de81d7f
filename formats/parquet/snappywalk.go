package parquet

import (
	"math"

	"github.com/factkey/factkey/formats"
)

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

// snappyIsSound reports whether the elements of a block expand to size bytes. It copies nothing.
func snappyIsSound(src []byte, size int) bool {
	w := snappyWalk{src: src, isSound: true}
	var leaps snappyLeaps
	for formats.UseAssembly && w.isSound && w.at+snappyTile+snappyLookAhead <= len(src) {
		measureLeaps(&leaps, src[w.at:])
		w.leap(&leaps)
	}
	for w.isSound && w.at < len(src) {
		w.step()
	}
	return w.isSound && w.at == len(src) && w.done == size
}

type snappyWalk struct {
	src      []byte
	at, done int
	isSound  bool
}

// step passes over one element.
func (w *snappyWalk) step() {
	size, length, offset, isCopy := snappyElement(w.src[w.at:])
	w.isSound = !isCopy || offset != 0 && offset <= w.done
	w.at, w.done = w.at+size, w.done+length
}

// The leaps are measured for a tile of bytes at a time, and need the offset that may follow its last.
const snappyTile, snappyLookAhead = 512, 2

// snappyLeaps sums up, for each byte that might be a tag, the elements that would start from there
// to the next multiple of 16 bytes. Each element says where the next starts, so a walk by single
// elements mostly waits for memory.
type snappyLeaps struct {
	size [snappyTile]uint8
	// length is at its largest if it overflows, or if the leap has a rare tag or an offset of zero.
	length [snappyTile]uint8
	// reach is the largest high byte of the offsets.
	reach [snappyTile]uint8
}

// leap passes over the elements that start in the tile.
func (w *snappyWalk) leap(leaps *snappyLeaps) {
	base, done := w.at, w.done
	at := uint(0)
	for at < snappyTile {
		length := int(leaps.length[at])
		if length != math.MaxUint8 && int(leaps.reach[at])<<8|0xff <= done {
			at, done = at+uint(leaps.size[at]), done+length
			continue
		}
		w.at, w.done = base+int(at), done
		if w.step(); !w.isSound {
			return
		}
		at, done = uint(w.at-base), w.done
	}
	w.at, w.done = base+int(at), done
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
