// Package heap paces the garbage collector for the command, unless GOGC is set, and has it abort
// when memory runs out.
//
// It imports next to nothing, so it is initialised before the libraries whose tables would
// otherwise set off several collections before main has started.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
)

const (
	// firstPercent puts the first collection at about 100 MB, which a small run never reaches.
	firstPercent = 2500
	// The heap of a conversion is a few long-lived buffers without pointers, so collecting is cheap,
	// and garbage is held to a fixed amount rather than to a share of them.
	garbageBytes = 48 << 20
	leastPercent = 5
	usualPercent = 100
)

var relaxed atomic.Bool

func init() {
	// A crash of the runtime would otherwise end with status 2, which means a wrong job. Now it aborts.
	debug.SetTraceback("crash")
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(firstPercent)
		afterCollection()
	}
}

// Relax goes back to Go's usual pace, for work that makes many small objects.
func Relax() { relaxed.Store(true) }

func afterCollection() {
	runtime.AddCleanup(new(*int), func(struct{}) {
		if relaxed.Load() {
			debug.SetGCPercent(usualPercent)
			return
		}
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		debug.SetGCPercent(int(max(leastPercent, min(usualPercent, 100*garbageBytes/(live[0].Value.Uint64()+1)))))
		afterCollection()
	}, struct{}{})
}
