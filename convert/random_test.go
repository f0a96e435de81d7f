package convert_test

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"testing"

	"github.com/factkey/factkey/convert"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/store/storetest"
)

func TestRandomJobs(t *testing.T) {
	eachSeed(t, 80, func(w *world) {
		w.mayFail = true
		w.invent()
		for _, fact := range w.job.Facts {
			for range 1 + w.IntN(3) {
				w.addFile(fact.Name, w.IntN(25))
			}
		}
		if slices.ContainsFunc(slices.Collect(maps.Values(w.oracle.dimensions)), (*plainDimension).hasConflict) {
			w.refuses(convert.Run, convert.DataError, "duplicates: min")
			return
		}
		want := w.oracle.forecast(w.options.Time, func(f *forecast) { w.oracle.load(f, w.takeDrops()) })
		if want.stoppedAt != nil {
			w.stopsAt(want.stoppedAt)
			return
		}
		summary := w.do(convert.Run)
		w.checkSummary(summary, want)
		w.checkTables()
		w.verifies()

		other := w.on(storetest.NewMemory())
		if w.IntN(10) == 0 {
			other = w.onDisk()
		}
		other.options.Threads, other.options.DryRun = 1+w.IntN(8), true
		if dry := other.do(convert.Run); !reflect.DeepEqual(dry.Facts, summary.Facts) || !maps.Equal(dry.Inferred, summary.Inferred) || len(other.files()) > 0 {
			w.t.Fatalf("a dry run wrote %d files, and gave %+v for %+v", len(other.files()), dry, summary)
		}
		other.options.DryRun = false
		other.do(convert.Run)
		other.holds(w.published(), "with other threads")
	})
}

func (w *world) stopsAt(place row) {
	_, err := w.try(convert.Run)
	if err == nil {
		w.t.Fatalf("the run passes %q", place)
	}
	if e := fault.From(err); e.Class != convert.DataError || e.File != place["source_file"] || strconv.FormatInt(e.Record, 10) != place["record_id"] {
		w.t.Fatalf("the run should stop at %q, but stops at record %d: %v", place, e.Record, err)
	}
	w.holds(nil, "after the failure")
}

// Random jobs seldom have two filters of which a missing member fails only one.
func TestOnlyTheLookupBehindAFailedFilterIsLogged(t *testing.T) {
	p := newProject(t)
	p.setJob(`
dimensions:
  a: {source: a.csv, natural_key: code}
  b: {source: b.csv, natural_key: code, surrogate_key: key, defaults: {kind: k}}
facts:
  f:
    source: f.csv
    where: {a_kind: k, b_kind: k}
    lookups: [{dimension: a, take: {a_kind: kind}}, {dimension: b, take: {b_kind: kind}}]`)
	p.write("a.csv", "code,kind\nx,k\n")
	p.write("b.csv", "key,code,kind\n1,x,k\n")
	p.write("f.csv", "code\ny\n")
	p.do(convert.Run)
	p.hasColumn("exceptions", "dimension", "a")
	p.verifies()
}
