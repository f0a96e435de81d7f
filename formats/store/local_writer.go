package store

import (
	"cmp"
	"context"
	"os"
	"sync"
	"sync/atomic"
)

// writeBackStep is how many bytes gather in the page cache before they are sent on to the disk.
const writeBackStep = 4 << 20

type localWriter struct {
	store         *local
	name          string
	file          *os.File
	written, sent int64
	sending       atomic.Bool
	sender        sync.WaitGroup
}

// Write keeps the disk busy in the background, so that little is left for Finish to wait for.
func (w *localWriter) Write(data []byte) (int, error) {
	n, err := w.file.Write(data)
	w.written += int64(n)
	if w.written-w.sent >= writeBackStep && w.sending.CompareAndSwap(false, true) {
		// The last page is still being filled; sending it could stall the next write.
		from, to := w.sent, w.written&^(1<<16-1)
		w.sent = to
		w.sender.Go(func() {
			startWriteBack(w.file, from, to-from)
			w.sending.Store(false)
		})
	}
	return n, err
}

func (w *localWriter) Finish() error { return cmp.Or(w.file.Sync(), w.Close()) }

func (w *localWriter) Close() error {
	w.sender.Wait()
	return w.file.Close()
}

func (w *localWriter) Abort() {
	_ = w.Close()
	_ = w.store.Remove(context.Background(), w.name)
}
