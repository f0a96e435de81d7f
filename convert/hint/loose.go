package hint

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// slack is a set of differences between two texts that are overlooked.
type slack uint8

const (
	invisible slack = 1 << iota
	outerSpaces
	letterCase
	accents
	punctuation // and inner spaces
	leadingZeros

	anything = leadingZeros<<1 - 1
)

var slackNames = [...]string{"an invisible character", "outer spaces", "case", "accents", "punctuation or spaces", "leading zeros"}

// String completes "would match".
func (s slack) String() string {
	var names []string
	for bit, name := range slackNames {
		if s&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	return "but for " + strings.Join(names, ", and ")
}

// appendLoose appends text without what the slack overlooks.
func (s slack) appendLoose(dst []byte, text string) []byte {
	if s&accents != 0 && !isASCII(text) {
		text = norm.NFD.String(text)
	}
	if s&outerSpaces != 0 {
		text = strings.TrimFunc(text, func(char rune) bool { return unicode.IsSpace(char) || s&invisible != 0 && isInvisible(char) })
	}
	start := len(dst)
	for _, char := range text {
		switch {
		case isDigit(char) || char >= 'A' && char <= 'Z':
			dst = append(dst, byte(char))
		case s&invisible != 0 && isInvisible(char):
		case s&accents != 0 && char >= utf8.RuneSelf && unicode.Is(unicode.Mn, char):
		case s&punctuation != 0 && (unicode.IsPunct(char) || unicode.IsSpace(char)):
		case s&letterCase != 0:
			dst = utf8.AppendRune(dst, unicode.ToUpper(char))
		default:
			dst = utf8.AppendRune(dst, char)
		}
	}
	if s&leadingZeros == 0 {
		return dst
	}
	if at := bytes.IndexFunc(dst[start:], isDigit); at >= 0 {
		at += start
		end := at
		for end+1 < len(dst) && dst[end] == '0' && isDigit(rune(dst[end+1])) {
			end++
		}
		dst = append(dst[:at], dst[end:]...)
	}
	return dst
}

func isDigit(char rune) bool { return char >= '0' && char <= '9' }

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(char rune) bool { return char >= utf8.RuneSelf })
}

func isInvisible(char rune) bool {
	if char < utf8.RuneSelf {
		return unicode.IsControl(char) && !unicode.IsSpace(char)
	}
	return unicode.In(char, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}
