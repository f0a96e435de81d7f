package status

import (
	"context"

	"github.com/factkey/factkey/convert"
	"github.com/factkey/factkey/convert/internal/humanize"
	"github.com/factkey/factkey/convert/internal/rewrite"
	"github.com/factkey/factkey/convert/internal/txlog"
)

// Compaction pays once it would spare the readers of one table this many files.
const worthSparing = 30

// Compaction is what `compact` would do.
type Compaction struct {
	// SmallFiles counts the published files that it would merge.
	SmallFiles int `json:"small_files"`
	// WouldPay says that some table has enough of them to slow its readers.
	WouldPay bool `json:"would_pay"`
}

func (s *Status) findSmallFiles(ctx context.Context, w *convert.Workspace) error {
	stretches, _, err := rewrite.Mergeable(ctx, w.Output)
	spared := map[string]int{}
	for _, stretch := range stretches {
		if table := txlog.TableOf(stretch[0].Path); txlog.IsPublished(stretch[0].Path) {
			spared[table] += len(stretch) - 1
			s.Compaction.SmallFiles += len(stretch)
			s.Compaction.WouldPay = s.Compaction.WouldPay || spared[table] >= worthSparing
		}
	}
	return err
}

func (c Compaction) String() string {
	return "`factkey compact` would merge " + humanize.Count(c.SmallFiles, "small file") + ", so that the tables are quicker to read."
}
