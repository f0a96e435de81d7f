package txlog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/factkey/factkey/formats/fault"
)

// olderStateRemedy starts the remedy for a state that is older than the output. Each refusal adds what to move out.
const olderStateRemedy = "put the latest one back; if that is lost, load inferred/ into the warehouse, " +
	"with values that pass any `where` of the dimension, export the dimensions again, "

// ReloadRemedy says how to get back the rows of a published file that is lost.
// Where it can, it names a way that needs only that file's own inputs.
func (s *State) ReloadRemedy(file File) string {
	const refresh = "rebuild the output from all its inputs with `run --full-refresh`"
	const mostNamed = 10
	var commands []string
	for _, segment := range file.Whole().Segments {
		load := s.Loads[segment.Load]
		if load == nil || Exceptions.Holds(file.Path) || len(commands) > mostNamed {
			return refresh
		}
		command := fmt.Sprintf("`factkey withdraw JOB %s --batch %d`", fault.Printable(load.Name()), load.FirstBatch())
		if !slices.Contains(commands, command) {
			commands = append(commands, command)
		}
	}
	switch len(commands) {
	case 0:
		return refresh
	case 1:
		return fmt.Sprintf("run %s and load that input again under another name, or %s", commands[0], refresh)
	}
	return fmt.Sprintf("run %s and load those inputs again under other names, or %s", strings.Join(commands, ", "), refresh)
}

// RefitRemedy says how to get back the rows of a file that was away while its table was rewritten.
func (s *State) RefitRemedy(file File) string {
	return fmt.Sprintf("run `factkey restore JOB --to %d`, put the file back and do the later batches again; or %s", file.LastFit, s.ReloadRemedy(file))
}
