package csv

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	utf8Mark    = "\xef\xbb\xbf"
	replacement = string(utf8.RuneError)
)

// CheckEncoding returns an error unless files can be decoded from the encoding of that name.
func CheckEncoding(name string) error {
	_, err := FindEncoding(name)
	return err
}

// FindEncoding returns the encoding of a name. It knows IANA's names and the web's, which add such spellings as cp1252 and utf8.
func FindEncoding(name string) (encoding.Encoding, error) {
	if name == "" {
		return unicode.UTF8, nil
	}
	// Python's spellings differ from those in their hyphens: latin-1, utf_8, utf-16-le.
	joined := strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(name))
	for _, spelling := range []string{name, joined, strings.Replace(joined, "utf", "utf-", 1)} {
		if found, _ := ianaindex.IANA.Encoding(spelling); found != nil {
			return found, nil
		}
		if found, _ := htmlindex.Get(spelling); found != nil && found != encoding.Replacement {
			return found, nil
		}
	}
	return nil, fmt.Errorf("%q is not a known encoding; use a name such as utf-8, utf-16le, windows-1252, iso-8859-1 or shift_jis", name)
}

// byteOrderMark returns the encoding that the start of a file declares, and the length of its mark.
func byteOrderMark(head []byte) (name string, size int) {
	switch {
	case bytes.HasPrefix(head, []byte(utf8Mark)):
		return "UTF-8", len(utf8Mark)
	case bytes.HasPrefix(head, []byte("\xff\xfe")):
		return "UTF-16LE", 2
	case bytes.HasPrefix(head, []byte("\xfe\xff")):
		return "UTF-16BE", 2
	}
	return "", 0
}

// losesLineEnds reports whether decoding turns lines into one run of characters. The wrong kind of
// UTF-16 does that without any invalid sequence, and the file would pass for a header with no rows.
func losesLineEnds(from encoding.Encoding, head []byte) bool {
	decoded, _ := from.NewDecoder().Bytes(head)
	return bytes.ContainsAny(head, lineEnds) && !bytes.ContainsAny(decoded, lineEnds)
}

// strictDecoder turns the replacement characters that a decoder puts for undecodable bytes into
// invalid UTF-8, which the reader then reports with its line.
type strictDecoder struct {
	transform.Transformer
	genuine []byte // the replacement character in the file's own encoding, if that has it
}

func newStrictDecoder(from encoding.Encoding) strictDecoder {
	// The second of two copies is free of any byte order mark.
	one, _ := from.NewEncoder().Bytes([]byte(replacement))
	two, _ := from.NewEncoder().Bytes([]byte(replacement + replacement))
	return strictDecoder{Transformer: from.NewDecoder(), genuine: two[len(one):]}
}

// Transform implements transform.Transformer.
func (d strictDecoder) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	written, read, err = d.Transformer.Transform(dst, src, atEOF)
	at := bytes.Index(dst[:written], []byte(replacement))
	if at >= 0 && (len(d.genuine) == 0 || !bytes.Contains(src[:read], d.genuine)) {
		copy(dst[at:], "\xff??")
	}
	return written, read, err
}
