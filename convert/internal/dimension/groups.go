package dimension

import (
	"slices"

	"github.com/factkey/factkey/convert/internal/workspace"
)

// Groups parts the names of a job's dimensions into those that must be loaded together, since they share issued keys.
func Groups(w *workspace.Workspace) (groups [][]string) {
	bySpace := map[string]int{}
	for _, d := range w.Job.Dimensions {
		var space string
		if earlier := w.Output.State.Dimensions[d.Name]; earlier != nil {
			space = earlier.KeySpace
		}
		if at, isKnown := bySpace[space]; isKnown && space != "" {
			groups[at] = append(groups[at], d.Name)
			continue
		}
		bySpace[space] = len(groups)
		groups = append(groups, []string{d.Name})
	}
	return groups
}

func (o Options) leavesOut(name string) bool { return o.Only != nil && !slices.Contains(o.Only, name) }
