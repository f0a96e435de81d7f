package fault

import (
	"fmt"
	"strings"
	"unicode"
)

// PrintableJSON escapes the control characters from DEL on, which encoding/json leaves as they are
// and terminals obey. The JSON keeps its meaning.
func PrintableJSON(encoded string) string {
	var out strings.Builder
	for _, r := range encoded {
		if r > '~' && unicode.IsControl(r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
