// Package heap paces the garbage collector for the command, unless GOGC is set. Importing it is enough.
//
// It imports next to nothing, so it is initialised before the libraries whose tables would
// otherwise set off several collections before main has started.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
)

const (
	// firstPercent puts the first collection at about 100 MB, which a small run never reaches.
	firstPercent = 2500
	// The heap of a large run is a few long-lived buffers without pointers, so collecting often is cheap.
	laterPercent = 25
)

func init() {
	if os.Getenv("GOGC") != "" {
		return
	}
	debug.SetGCPercent(firstPercent)
	runtime.AddCleanup(new(*int), func(percent int) { debug.SetGCPercent(percent) }, laterPercent)
}
