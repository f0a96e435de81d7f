package source

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/factkey/factkey/internal/lazy"
)

// JSON and Parquet text are UTF-8, and a file's name need not be. So a File.Name spells each stray
// byte as \xE9, and as \x5C a backslash that would be taken for the start of such an escape.
var escapedByte = lazy.Regexp(`\\x([89A-F][0-9A-F]|5C)`)

// spellName turns a path into a File.Name. No two paths get the same.
func spellName(path string) string {
	if strings.Contains(path, `\x`) {
		path = escapedByte().ReplaceAllString(path, `\x5Cx$1`)
	}
	if utf8.ValidString(path) {
		return path
	}
	var name strings.Builder
	for len(path) > 0 {
		r, size := utf8.DecodeRuneInString(path)
		if r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&name, `\x%02X`, path[0])
		} else {
			name.WriteString(path[:size])
		}
		path = path[size:]
	}
	return name.String()
}

// PathOf returns the path that a File.Name stands for.
func PathOf(name string) string {
	return escapedByte().ReplaceAllStringFunc(name, func(escape string) string {
		b, _ := strconv.ParseUint(escape[2:], 16, 8) // the pattern admits only hex digits
		return string([]byte{byte(b)})
	})
}

// NameOf returns a path that a person typed as a File.Name. Text may already be one, so it is left alone.
func NameOf(typed string) string {
	if utf8.ValidString(typed) {
		return typed
	}
	return spellName(typed)
}
