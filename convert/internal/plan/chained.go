package plan

import (
	"path"
	"slices"
	"strings"

	"github.com/factkey/factkey/convert/internal/humanize"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/internal/lazy"
)

// publishedName matches the name of an output file: its load, the batch that moved its rows to
// another partition, any numbers such as that of its piece, and the batch that last rewrote it.
var publishedName = lazy.Regexp(`^(\d{8}-\d{7})(?:-(\d{8})-\d{7})?(?:-\d+)*(?:_(\d{8}))?\.parquet$`)

// loadSpan bounds the loads whose rows a file of another job's output may have. A rewritten file may
// be a merge, and so may have those of any load from its own up to the batch that rewrote it.
type loadSpan struct {
	table       string
	first, last string
}

func spanOf(file string) (span loadSpan, isPublished bool) {
	parts := publishedName().FindStringSubmatch(path.Base(file))
	if parts == nil {
		return span, false
	}
	table := path.Dir(file)
	for strings.Contains(path.Base(table), "=") {
		table = path.Dir(table)
	}
	return loadSpan{table, parts[1], max(parts[1], parts[2], parts[3])}, true
}

// spanSet has the disjoint spans of each table, in order.
type spanSet map[string][]loadSpan

func unionOf(spans []loadSpan) spanSet {
	slices.SortFunc(spans, func(a, b loadSpan) int { return strings.Compare(a.first, b.first) })
	set := spanSet{}
	for _, span := range spans {
		earlier := set[span.table]
		if n := len(earlier); n > 0 && span.first <= earlier[n-1].last {
			earlier[n-1].last = max(earlier[n-1].last, span.last)
		} else {
			set[span.table] = append(earlier, span)
		}
	}
	return set
}

func (set spanSet) overlaps(span loadSpan) bool {
	spans := set[span.table]
	at, _ := slices.BinarySearchFunc(spans, span.first, func(s loadSpan, load string) int { return strings.Compare(s.last, load) })
	return at < len(spans) && spans[at].first <= span.last
}

// refuseRewritten guards a source that has the files of another job's output without its state. A compaction
// or a rekey there gives loaded rows a new name and new bytes, so no other check knows them again.
func (s *selector) refuseRewritten() error {
	if s.fact.Settings.RepeatedFiles == job.RepeatedLoad || len(s.fact.Settings.Unique) > 0 {
		return nil
	}
	var spans []loadSpan
	for _, input := range s.fact.Inputs {
		if span, isPublished := spanOf(input.Name); isPublished && input.Upstream == nil {
			spans = append(spans, span)
		}
	}
	if len(spans) == 0 {
		return nil
	}
	arriving, present := unionOf(spans), map[string]bool{}
	for _, file := range s.found {
		present[file.Name] = true
	}
	var gone []string
	var table string
	for _, v := range s.history.versions {
		name := v.last.Name()
		if _, isMoved := s.fact.Moved[name]; isMoved || present[name] || !v.hasRows() || s.followed[v.last.ID] {
			continue
		}
		if span, isPublished := spanOf(name); isPublished && arriving.overlaps(span) {
			gone, table = append(gone, name), span.table
		}
	}
	if len(gone) == 0 {
		return nil
	}
	return fault.New(fault.Data, "the job that writes this folder has merged or rewritten its files, so new ones may repeat the rows of %s now gone from it",
		humanize.Count(len(gone), "loaded file")).In(table).
		Fix("%s. Leave out any file that was only moved away, and then run once with `repeated_files: load`. "+
			"With `table_format: delta` in that job, this one follows such changes through the log", withdrawFirst(gone))
}
