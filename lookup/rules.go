// Package lookup matches natural keys to the members of a dimension, a slice at a time, and
// issues keys for the members that are missing. It knows no file formats and starts no goroutines.
//
// It converts no values. Columns of the wrong number, type or length are refused with ErrColumns.
// The methods that look for one key return no error: they find nothing, and Index.Check says why.
// Package convert/keys looks up plain Go values by a job's rules.
package lookup

import (
	"bytes"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/value"
)

// Rules say which text keys are one key. The zero value ignores case and outer white space.
type Rules struct {
	ExactCase    bool
	KeepLeading  bool
	KeepTrailing bool

	keepFormula bool
}

// exact is the rules of everything that is not text.
var exact = Rules{ExactCase: true, KeepLeading: true, KeepTrailing: true, keepFormula: true}

func (r Rules) of(t formats.Type) Rules {
	if t.Kind == formats.String {
		return r
	}
	return exact
}

// mayBeSpace reports whether a byte can start or end a white-space character.
func mayBeSpace(b byte) bool { return b <= ' ' || b >= utf8.RuneSelf }

// Trim removes the outer white space that the rules ignore, and the formula around a code such as ="007".
func (r Rules) Trim(text []byte) []byte {
	for isFormula := true; isFormula; {
		text = r.trimSpace(text)
		if r.keepFormula {
			break
		}
		text, isFormula = value.CutFormula(text)
	}
	return text
}

func (r Rules) trimSpace(text []byte) []byte {
	if !r.KeepTrailing {
		for len(text) > 0 && text[len(text)-1] == ' ' {
			text = text[:len(text)-1]
		}
		if len(text) > 0 && mayBeSpace(text[len(text)-1]) {
			text = bytes.TrimRightFunc(text, value.IsSpace)
		}
	}
	if !r.KeepLeading && len(text) > 0 && mayBeSpace(text[0]) {
		text = bytes.TrimLeftFunc(text, value.IsSpace)
	}
	return text
}

// AppendFolded appends the form of text that all its equal keys share.
func (r Rules) AppendFolded(dst, text []byte) []byte {
	text = r.Trim(text)
	if r.ExactCase {
		return append(dst, text...)
	}
	if folded, ok := appendCaseFolded(dst, text, false); ok {
		return folded
	}
	dst, _ = appendCaseFolded(dst, norm.NFC.Bytes(text), true)
	return dst
}

// appendCaseFolded gives up on text that NFC might change, unless it is known to be normalised.
func appendCaseFolded(dst, text []byte, normalised bool) (_ []byte, ok bool) {
	var table *[tabledRunes]uint16
	for i := 0; i < len(text); {
		b := text[i]
		if b < utf8.RuneSelf {
			if b-'a' < 26 {
				b -= 'a' - 'A'
			}
			dst = append(dst, b)
			i++
			continue
		}
		if table == nil {
			table = foldTable()
		}
		char, size := utf8.DecodeRune(text[i:])
		switch {
		case char < tabledRunes && table[char] != 0:
			dst = utf8.AppendRune(dst, rune(table[char]))
		case !normalised && !norm.NFC.IsNormal(text):
			return nil, false
		case size == 1 || char >= firstCaseless && char <= lastCaseless:
			dst, normalised = append(dst, text[i:i+size]...), true
		default:
			dst, normalised = utf8.AppendRune(dst, foldRune(char)), true
		}
		i += size
	}
	return dst, true
}

const (
	tabledRunes = 0x800 // those of two bytes: Latin, Greek, Cyrillic, Hebrew, Arabic
	// Kana and the common Han characters have no case.
	firstCaseless, lastCaseless = 0x3000, 0xA63F
)

// foldTable holds the folded form of each rune that NFC leaves alone wherever it stands among
// other such runes, and zero for the rest.
var foldTable = sync.OnceValue(func() *[tabledRunes]uint16 {
	var table [tabledRunes]uint16
	for char := rune(utf8.RuneSelf); char < tabledRunes; char++ {
		text := string(char)
		if norm.NFC.PropertiesString(text).BoundaryBefore() && norm.NFC.IsNormalString(text) {
			table[char] = uint16(foldRune(char))
		}
	}
	return &table
})

// foldRune returns the lowest of the runes that differ from char only in case.
func foldRune(char rune) rune {
	lowest := char
	for other := unicode.SimpleFold(char); other != char; other = unicode.SimpleFold(other) {
		lowest = min(lowest, other)
	}
	return lowest
}

// comparer compares and hashes keys under some rules. It holds scratch memory, so each goroutine has its own.
type comparer struct {
	rules       Rules
	left, right []byte
}

// sameKey reports whether two non-blank keys are equal, and whether it took the rules to make them so.
func (c *comparer) sameKey(a []*formats.Column, aRow int, b []*formats.Column, bRow int) (same, folded bool) {
	for i, part := range a {
		if !part.Type.InBytes() {
			if part.Int(aRow) != b[i].Int(bRow) {
				return false, false
			}
			continue
		}
		left, right := part.Bytes(aRow), b[i].Bytes(bRow)
		if string(left) == string(right) {
			continue
		}
		if !c.sameText(part.Type, left, right) {
			return false, false
		}
		folded = true
	}
	return true, folded
}

func (c *comparer) sameText(t formats.Type, a, b []byte) bool {
	rules := c.rules.of(t)
	a, b = rules.Trim(a), rules.Trim(b)
	if string(a) == string(b) {
		return true
	}
	c.left, c.right = rules.AppendFolded(c.left[:0], a), rules.AppendFolded(c.right[:0], b)
	return string(c.left) == string(c.right)
}

// IsRounded reports whether a text part of a key is a number that a spreadsheet has rounded.
func IsRounded(key []*formats.Column, row int) bool {
	for _, part := range key {
		if part.Type.Kind == formats.String && value.IsRounded(part.Bytes(row)) {
			return true
		}
	}
	return false
}

// IsBlank reports whether a key has a part that is NULL or empty.
func (r Rules) IsBlank(key []*formats.Column, row int) bool {
	for _, part := range key {
		if part.IsNull(row) || part.Type.InBytes() && len(r.of(part.Type).Trim(part.Bytes(row))) == 0 {
			return true
		}
	}
	return false
}
