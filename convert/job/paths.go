package job

import (
	"os"
	"strings"
	"unicode"

	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/store"
	"github.com/factkey/factkey/internal/lazy"
)

// location is a path or an address.
type location struct{ text }

func locationOf(to *string, fallback string) location {
	return location{text{to: to, fallback: fallback, convert: readPath}}
}

func (l location) complete(at place, need need) error {
	if err := l.text.complete(at, need); err != nil {
		return err
	}
	err := invalid(at, store.CheckLocation(*l.to))
	if err == nil {
		return nil
	}
	// An address may hold a password.
	refusal := fault.From(err)
	refusal.Excerpt = ""
	return refusal
}

func readPath(written string) (string, error) {
	path, err := expand(written)
	if err != nil {
		return "", err
	}
	return slashed(path)
}

var variable = lazy.Regexp(`^\$\{([A-Za-z_][A-Za-z0-9_]*)(:-[^{}]*)?\}`)

// expand replaces each ${NAME} and ${NAME:-default}. It does not look into what it has put in.
func expand(written string) (string, error) {
	var path strings.Builder
	for {
		start := strings.Index(written, "${")
		if start < 0 {
			return path.String() + written, nil
		}
		path.WriteString(written[:start])
		match := variable().FindStringSubmatch(written[start:])
		if match == nil {
			return "", fault.New(fault.Usage, "a `${` does not start a variable").
				Fix("write ${NAME} or ${NAME:-default}, with no variable in the default; in a source, ?{ matches a plain ${")
		}
		text, err := valueOf(match[1], match[2], path.Len() == 0)
		if err != nil {
			return "", err
		}
		path.WriteString(text)
		written = written[start+len(match[0]):]
	}
}

// valueOf returns the text of a variable. Its fallback starts with ":-", or is empty if it has none.
func valueOf(name, fallback string, startsPath bool) (string, error) {
	text, isSet := os.LookupEnv(name)
	if text == "" && fallback != "" {
		text, isSet = fallback[len(":-"):], true
	}
	switch {
	case !isSet:
		return "", fault.New(fault.Usage, "the environment variable %s is not set", name).Fix("set it, or give a default, as in ${%s:-folder}", name)
	case text == "" && startsPath:
		// What follows would start from the root of the disk.
		return "", fault.New(fault.Usage, "the environment variable %s is empty, and the path starts with it", name).Fix("set it; a dot is the job file's folder")
	case strings.ContainsFunc(text, unicode.IsControl):
		return "", fault.New(fault.Usage, "the environment variable %s holds a control character, such as a line end", name).Fix("set it to the path alone")
	}
	return text, nil
}
