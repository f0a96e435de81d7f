package convert_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/factkey/factkey/convert"
	"github.com/factkey/factkey/formats/fault"
)

// The page leaves out the checks of errors, and nothing else.
func TestLibraryPageShowsTheExamples(t *testing.T) {
	read := func(file string) string {
		return strings.ReplaceAll(string(fault.Must(os.ReadFile(file))), "\r\n", "\n")
	}
	squeeze := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	var examples string
	for _, file := range append(fault.Must(filepath.Glob("example*_test.go")), "job/example_test.go") {
		examples += strings.ReplaceAll(squeeze(read(file)), " if err != nil { log.Fatal(err) }", "")
	}
	blocks := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(read("../docs/library.md"), -1)
	if len(blocks) == 0 {
		t.Fatal("the page has no code")
	}
	for _, block := range blocks {
		if !strings.Contains(examples, squeeze(block[1])) {
			t.Errorf("no example has this code:\n%s", block[1])
		}
	}
}

func TestZeroSplitOptionsMakeOneTask(t *testing.T) {
	j := exampleJob()
	defer os.RemoveAll(j.Dir)
	put(j, "sales2.csv", "code,amount\nC4,7.00\n")
	if plan, err := convert.PlanTasks(t.Context(), j, convert.Options{}, convert.SplitOptions{}); err != nil || plan.Tasks != 1 || plan.Files != 2 {
		t.Errorf("got %+v, %v", plan, err)
	}
}
