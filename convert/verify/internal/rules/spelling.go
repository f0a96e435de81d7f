package rules

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/value"
	"github.com/factkey/factkey/internal/lazy"
)

func isUnseen(r rune) bool {
	return unicode.IsSpace(r) || r > unicode.MaxLatin1 && strings.ContainsRune("\u200b\u200c\u200d\u200e\u200f\u2060\ufeff", r)
}

// bare returns a text key without the ends that are trimmed, and without a formula such as ="007" around it.
func bare(text []byte, trim job.Trim) []byte {
	if n := len(text); n > 0 && text[0] > ' ' && text[0] <= '~' && text[n-1] > '"' && text[n-1] <= '~' {
		return text
	}
	switch trim {
	case job.TrimNone:
	case job.TrimRight:
		text = bytes.TrimRightFunc(text, isUnseen)
	default:
		text = bytes.TrimFunc(text, isUnseen)
	}
	inner, isOpened := bytes.CutPrefix(text, []byte(`="`))
	inner, isClosed := bytes.CutSuffix(inner, []byte(`"`))
	if isOpened && isClosed {
		return bare(inner, trim)
	}
	return text
}

// Verbatim returns the keyer of the batches that read keys as they were written, but for case and white space.
func (k Keyer) Verbatim() Keyer {
	k.Parts = slices.Clone(k.Parts)
	for i := range k.Parts {
		k.Parts[i].isVerbatim = true
	}
	return k
}

func (p Part) bare(text []byte, trim job.Trim) []byte {
	switch {
	case !p.isVerbatim:
		return bare(text, trim)
	case trim == job.TrimNone:
		return text
	case trim == job.TrimRight:
		return bytes.TrimRightFunc(text, unicode.IsSpace)
	}
	return bytes.TrimSpace(text)
}

var scientific = lazy.Regexp(`^-?\d(?:[.,](\d*))?([eE])\+(\d\d+)$`)

// isRounded reports whether bare text is a spreadsheet's short form of a number, which lacks its last digits.
func isRounded(text string) bool {
	if !strings.Contains(text, "+") {
		return false
	}
	parts := scientific().FindStringSubmatch(text)
	if parts == nil {
		return false
	}
	exponent, err := strconv.ParseUint(parts[3], 10, 16)
	return err == nil && int(exponent) > len(parts[1]) && (parts[2] == "E" || exponent >= 11)
}

// IsRounded reports whether a row has a rounded number in a part whose key is text.
func (k Keyer) IsRounded(parts []*formats.Column, row int) bool {
	for i, part := range k.Parts {
		if part.To.Kind != formats.String || part.isVerbatim {
			continue
		}
		text := value.Text(parts[i], row)
		if isRounded(string(bare([]byte(text), job.TrimBoth))) {
			return true
		}
	}
	return false
}

// isPlainKey refuses, for a key that is not text, the spellings of amounts and a rounded number that could be an integer.
func (p Part) isPlainKey(text string) bool {
	isAmount := strings.HasPrefix(text, "(") || strings.HasSuffix(text, "-") || strings.HasSuffix(text, "\u2212") ||
		strings.ContainsFunc(text, func(r rune) bool { return unicode.Is(unicode.Sc, r) })
	if isAmount || p.isVerbatim || !isRounded(text) {
		return !isAmount
	}
	size, _ := strconv.ParseFloat(strings.NewReplacer("-", "", ",", ".").Replace(text), 64)
	return p.To.IsFloat() && size > 1<<53
}

// IsTrimmed reports whether a text is another without the ends and the formula that keys lose.
func (k Keyer) IsTrimmed(text, other *formats.Column, row int) bool {
	return text.Type.Kind == formats.String && !text.IsNull(row) && !other.IsNull(row) && bytes.Equal(text.Bytes(row), bare(other.Bytes(row), k.Trim))
}
