package csv

import "slices"

// nullWords are the unquoted words that stand for NULL.
type nullWords struct {
	words   []string
	custom  bool
	initial [256]bool // the first bytes of the words
}

func newNullWords(custom []string) nullWords {
	n := nullWords{words: slices.Clone(custom), custom: custom != nil}
	if !n.custom {
		n.words = []string{"NULL", `\N`}
	}
	for _, word := range n.words {
		if word != "" {
			n.initial[word[0]] = true
		}
	}
	return n
}

// match reports whether the field with the content data[start:end] is NULL.
func (n *nullWords) match(data []byte, start, end uint32) bool {
	if isQuoted(data, start) {
		return false
	}
	if start == end {
		return true
	}
	if n.initial[data[start]] {
		for _, word := range n.words {
			if string(data[start:end]) == word {
				return true
			}
		}
	}
	return false
}

// isQuoted reports whether the content that starts at data[start] is that of a quoted field.
func isQuoted(data []byte, start uint32) bool { return start > 0 && data[start-1] == '"' }
