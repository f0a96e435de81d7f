// Package draft writes a job file from the files themselves.
package draft

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"runtime"

	"github.com/factkey/factkey/formats/source"
)

// Options adjust a draft. The zero value is the default.
type Options struct {
	// Dir is the folder that the job file will be saved in; by default the working directory.
	Dir string
	// Threads is about how many cores to use; by default all, up to 16. It never changes the result.
	Threads int
}

// Job writes a job that converts the facts.
func Job(ctx context.Context, w io.Writer, facts string, dimensions []string, o Options) error {
	files, err := source.NewFinder(".").Find(ctx, []string{facts})
	if err != nil {
		return err
	}
	t := &table{files: files, limit: factLimit, threads: cmp.Or(o.Threads, runtime.GOMAXPROCS(0))}
	if err := t.load(ctx); err != nil {
		return withoutJob(err)
	}
	_, err = fmt.Fprintf(w, "facts:\n  facts:\n    source: %q\n", facts)
	return err
}
