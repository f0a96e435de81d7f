package job

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/factkey/factkey/formats/fault"
)

// MaxFileSize is the most bytes that a job file may have.
const MaxFileSize = 1 << 20

// Load reads and validates a job file. Its errors are of type *fault.Error.
func Load(path string) (*Job, error) {
	data, err := readLimited(path)
	if err == nil {
		return Parse(data, path)
	}
	failure := fault.New(fault.Usage, "the job file does not exist")
	if stat, statErr := os.Stat(path); statErr == nil && stat.IsDir() {
		failure = fault.New(fault.Usage, "this is a folder, not a job file").Fix("name the file, such as %s", filepath.Join(path, "job.yaml"))
	} else if !errors.Is(err, fs.ErrNotExist) {
		failure = fault.New(fault.Usage, "the job file cannot be read: %v", errors.Unwrap(err))
	}
	failure.Cause = err
	return nil, failure.In(path)
}

func readLimited(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, MaxFileSize+1))
}

// Parse reads and validates the content of a job file. Messages name it as file, and its relative
// paths start from that file's folder.
func Parse(data []byte, file string) (*Job, error) {
	j := &Job{File: file, Dir: filepath.Dir(file), lines: map[string]int64{}}
	if err := j.decode(data); err != nil {
		return nil, err
	}
	root, err := j.parseYAML()
	if err != nil {
		return nil, err
	}
	if err := section(j.settings()).read(place{job: j}, root); err != nil {
		return nil, err
	}
	if len(j.Facts) == 0 {
		return nil, j.errNoFacts()
	}
	if err := j.Validate(); err != nil {
		return nil, err
	}
	return j, nil
}

func (j *Job) errNoFacts() error {
	return j.Errorf("facts", "the job has no facts").Fix("add `facts`, with a name and a `source` for each")
}

// decode sets j.text to the file as UTF-8 with plain line feeds.
func (j *Job) decode(data []byte) error {
	if len(data) > MaxFileSize {
		return j.errorAt(0, "the job file is larger than the limit of 1 MiB").Fix("check that this is the job file and not a data file")
	}
	data, _, err := transform.Bytes(encoding.BOMOverride(transform.Nop), data)
	if err != nil {
		return j.errorAt(0, "the job file cannot be decoded: %v", err)
	}
	j.text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(bytes.TrimRight(data, "\x1a")))
	bad := strings.IndexFunc(j.text, func(r rune) bool {
		return r == utf8.RuneError || r < utf8.RuneSelf && unicode.IsControl(r) && !unicode.IsSpace(r)
	})
	if bad >= 0 {
		line := int64(strings.Count(j.text[:bad], "\n") + 1)
		return j.errorAt(line, "the job file is not UTF-8 text").Fix("save it as UTF-8")
	}
	return nil
}
