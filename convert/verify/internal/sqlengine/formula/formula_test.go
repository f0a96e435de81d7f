package formula_test

import (
	"sync"
	"testing"
	"time"

	"github.com/factkey/factkey/convert/verify/internal/sqlengine"
	"github.com/factkey/factkey/convert/verify/internal/sqlengine/formula"
)

// The race detector is the judge, and only while no test before this one has started an engine.
func TestCompilesWhileTheFirstEngineStarts(t *testing.T) {
	var starting sync.WaitGroup
	defer starting.Wait()
	starting.Go(func() { sqlengine.New(nil) })
	if _, err := formula.Compile("UPPER('a')", nil, time.UTC, ""); err != nil {
		t.Error(err)
	}
}
