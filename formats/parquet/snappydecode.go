package parquet

import (
	"encoding/binary"

	"github.com/golang/snappy"

	"github.com/factkey/factkey/formats"
)

// The pages of distinct values are mostly elements of a few bytes, whose kinds a processor cannot
// predict. The library branches on each kind; the kernel here does not, and takes half the time.

// snappyForms holds what snappyElement makes of each tag. An offset is high plus the masked bytes after the tag.
// A literal is given its own length as one, and a rare tag zero, so that one test of the offset passes the usual elements.
type snappyForms struct {
	mask, high [256]uint32
	length     [256]uint8
}

var snappyFormsByTag = func() (forms snappyForms) {
	for tag := range forms.length {
		_, length, offset, isCopy := snappyElement([]byte{byte(tag)})
		forms.length[tag] = uint8(length)
		switch {
		case isRareTag(tag):
		case isCopy:
			forms.mask[tag], forms.high[tag] = 1<<(8*(tag&3))-1, uint32(offset)
		default:
			forms.high[tag] = uint32(length)
		}
	}
	return forms
}()

// expandSnappy fills dst with a block that claims that size. Arrow's decoder would also take the
// extensions of S2, and so let some damage pass.
func expandSnappy(dst, block []byte) error {
	if !formats.UseAssembly {
		_, err := snappy.Decode(dst, block)
		return err
	}
	_, at := binary.Uvarint(block)
	done := 0
	for at < len(block) {
		// The kernel always leaves the last element.
		done, at = expandUsualElements(dst, block, done, at, &snappyFormsByTag)
		size, length, offset, isCopy := snappyElement(block[at:])
		if size > len(block)-at || length > len(dst)-done || isCopy && (offset == 0 || offset > done) {
			return snappy.ErrCorrupt
		}
		applyElement(dst[:done+length], done, block[at:at+size], offset)
		done, at = done+length, at+size
	}
	if done != len(dst) {
		return snappy.ErrCorrupt
	}
	return nil
}

// applyElement fills dst from a place on with the start of what an element gives. A literal has the offset 0.
func applyElement(dst []byte, done int, element []byte, offset int) {
	if offset == 0 {
		_, length, _, _ := snappyElement(element)
		copy(dst[done:], element[len(element)-length:])
		return
	}
	// The two ranges may overlap.
	for from := done - offset; done < len(dst); {
		done += copy(dst[done:], dst[from:done])
	}
}
