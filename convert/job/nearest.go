package job

import (
	"strings"
	"unicode"
)

// longestCompared bounds the work of one comparison.
const longestCompared = 64

// Nearest returns the candidate that word is most likely a slip for, or "" if none is near.
// Case, spaces, hyphens and underscores do not count. Of equally near candidates the first wins.
func Nearest(word string, candidates []string) string {
	typed := letters(word)
	best, bestScore := "", longestCompared
	for _, candidate := range candidates {
		wanted := letters(candidate)
		shorter, longer := typed, wanted
		if len(shorter) > len(longer) {
			shorter, longer = longer, shorter
		}
		allowed := min(len(longer)/3, 3)
		score := editDistance(typed, wanted)
		if score > allowed {
			// One inside the other, as "key" in "natural_key", is a weaker likeness than any slip.
			if len(shorter) < 3 || !strings.Contains(string(longer), string(shorter)) {
				continue
			}
			score += 3
		}
		if score < bestScore {
			best, bestScore = candidate, score
		}
	}
	return best
}

func letters(word string) []rune {
	var kept []rune
	for _, r := range word {
		if r != '_' && r != '-' && !unicode.IsSpace(r) && len(kept) < longestCompared {
			kept = append(kept, unicode.ToLower(r))
		}
	}
	return kept
}

// editDistance counts insertions, deletions, substitutions and swaps of neighbours.
func editDistance(a, b []rune) int {
	var older, previous, row [longestCompared + 1]int
	for k := range row {
		row[k] = k
	}
	for i := range a {
		older, previous = previous, row
		row[0] = i + 1
		for k := range b {
			best := previous[k]
			if a[i] != b[k] {
				best = 1 + min(best, previous[k+1], row[k])
			}
			if i > 0 && k > 0 && a[i] == b[k-1] && a[i-1] == b[k] {
				best = min(best, older[k-1]+1)
			}
			row[k+1] = best
		}
	}
	return row[len(b)]
}
