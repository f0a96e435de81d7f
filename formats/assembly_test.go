package formats_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// The lines of the assembler's listing: first a function's instructions with their offsets, then its bytes.
var (
	instructionLine = regexp.MustCompile(`^\t0x[0-9a-f]+ (\d+) (\(.*)`)
	bytesLine       = regexp.MustCompile(`^\t0x[0-9a-f]+((?: [0-9a-f]{2})+)  `)
)

// The assembler silently encodes some forms of AVX2's instructions for AVX-512, such as a shift of an operand in memory.
// Every other test still passes on a processor that has both.
func TestKernelsNeedNoAVX512(t *testing.T) {
	const evexPrefix = "62"
	build := exec.CommandContext(t.Context(), "go", append([]string{"build", "-asmflags=-S"}, packagesWithAssembly(t)...)...)
	build.Env = append(os.Environ(), "GOARCH=amd64")
	listing, err := build.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, listing)
	}
	checked := 0
	for _, function := range strings.Split(string(listing), " STEXT ")[1:] {
		instructions, code := readListing(function)
		for offset, instruction := range instructions {
			checked++
			if code[offset] == evexPrefix {
				t.Errorf("needs AVX-512: %s", instruction)
			}
		}
	}
	if checked == 0 {
		t.Fatalf("the listing has no instruction:\n%s", listing)
	}
}

// packagesWithAssembly looks at each file too, so that `go test` caches no result across a change.
func packagesWithAssembly(t *testing.T) (folders []string) {
	for _, pattern := range []string{"../*/*_amd64.s", "../*/*/*_amd64.s"} {
		files, _ := filepath.Glob(pattern)
		for _, file := range files {
			if _, err := os.Stat(file); err != nil {
				t.Fatal(err)
			}
			folders = append(folders, filepath.Dir(file))
		}
	}
	return folders
}

// readListing returns a function's instructions by their offset, and its bytes in hexadecimal.
func readListing(function string) (instructions map[int]string, code []string) {
	instructions = map[int]string{}
	for line := range strings.Lines(function) {
		if match := instructionLine.FindStringSubmatch(line); match != nil {
			offset, _ := strconv.Atoi(match[1])
			instructions[offset] = match[2]
		} else if match := bytesLine.FindStringSubmatch(line); match != nil {
			code = append(code, strings.Fields(match[1])...)
		}
	}
	return instructions, code
}
