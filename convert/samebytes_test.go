package convert_test

import (
	"flag"
	"fmt"
	"testing"

	"github.com/factkey/factkey/convert"
	"github.com/factkey/factkey/fixtures"
	"github.com/factkey/factkey/formats"
)

var starRows = flag.Int("star-rows", 60_000, "the rows of the star whose bytes are compared")

// This test is not parallel, since it turns the assembly off for the whole process.
func TestBytesDependOnNeitherThreadsNorProcessor(t *testing.T) {
	hasAssembly := formats.UseAssembly
	defer func() { formats.UseAssembly = hasAssembly }()
	for _, format := range []string{fixtures.CSV, fixtures.Parquet} {
		p, star := newProject(t), fixtures.DefaultOptions()
		star.Rows, star.Format = *starRows, format
		p.must(fixtures.Generate(p.dir, star))
		p.setJob(p.read("job.yaml"))
		publish := func(threads int, useAssembly bool) files {
			other := p.onDisk()
			other.options.Threads, formats.UseAssembly = threads, useAssembly
			other.do(convert.Run)
			return other.published()
		}
		want := publish(1, hasAssembly)
		if len(want) == 0 {
			t.Fatal("nothing was published")
		}
		for _, threads := range []int{2, 5} {
			p.equalFiles(publish(threads, hasAssembly), want, fmt.Sprintf("%s with %d threads", format, threads))
		}
		p.equalFiles(publish(2, false), want, format+" without assembly")
	}
}
