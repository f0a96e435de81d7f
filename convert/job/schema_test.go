package job_test

import (
	"flag"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/factkey/factkey/convert/job"
)

var update = flag.Bool("update", false, "rewrite docs/job.schema.json")

func readDoc(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile("../../docs/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

func TestPublishedSchemaIsCurrent(t *testing.T) {
	if *update {
		if err := os.WriteFile("../../docs/job.schema.json", job.Schema(), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if readDoc(t, "job.schema.json") != string(job.Schema()) {
		t.Error("docs/job.schema.json is stale; run: go test ./convert/job -update")
	}
}

func TestReferencePageHasEverySettingAndItsExamplesLoad(t *testing.T) {
	page := readDoc(t, "job-file.md")
	for _, setting := range regexp.MustCompile(`"(\w+)": \{\s+"description"`).FindAllSubmatch(job.Schema(), -1) {
		if !strings.Contains(page, "\n| `"+string(setting[1])+"` |") {
			t.Errorf("no row for %s", setting[1])
		}
	}
	for _, example := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(page, -1) {
		parse(t, example[1])
	}
}
