package store

import (
	"cmp"
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"unsafe"

	"golang.org/x/sync/semaphore"

	"github.com/factkey/factkey/formats"
)

const (
	blockBytes = 2 << 20
	alignment  = formats.DiskPage
	// Below directBytes, a direct write saves less than it costs.
	directBytes = 128 << 10
	// queuedBytes lets the work go on while the disk pauses for a sync.
	queuedBytes = 16 << 20
	// syncBytes is how much is written between syncs. A disk with a cache of its own would otherwise
	// do much of its work only at the end, while the cores are idle.
	syncBytes = 16 << 20
)

// blocks holds empty aligned blocks. Only the part of one that was used takes memory.
var blocks formats.Pool[[]byte]

// queued counts the bytes that wait for the disk, over all files, so that a slow disk does not cost more memory.
var queued = semaphore.NewWeighted(queuedBytes)

func newBlock() []byte {
	if block := *blocks.Get(); block != nil {
		return block
	}
	memory := make([]byte, blockBytes+alignment)
	skip := -int(uintptr(unsafe.Pointer(&memory[0]))) & (alignment - 1)
	return memory[skip : skip : skip+blockBytes]
}

// pending is bytes on their way to the disk.
type pending struct {
	data    []byte
	release func()
}

func (p pending) weight() int64 { return min(int64(len(p.data)), queuedBytes) }

// localWriter fills one block while those before it go to the disk. Where the system allows,
// blocks go past the page cache: the file must be synced anyway, and filling the cache with it
// costs more than encoding it does.
type localWriter struct {
	store *local
	name  string
	file  *os.File
	block []byte
	size  int64 // so far

	// queue is nil until a block is full.
	queue  chan pending
	sender sync.WaitGroup
	// failure is the first error of a write or a sync. A later sync would not report it again.
	failure atomic.Pointer[error]

	// These belong to the sender while it runs.
	offset, syncedTo int64
	direct, refused  bool
	syncer           sync.WaitGroup
	isSyncing        atomic.Bool
}

func (w *localWriter) Write(data []byte) (int, error) {
	if w.store.isUnsynced {
		return w.file.Write(data)
	}
	w.size += int64(len(data))
	for done := 0; done < len(data); {
		if w.block == nil {
			w.block = newBlock()
		}
		n := min(len(data)-done, blockBytes-len(w.block))
		w.block, done = append(w.block, data[done:done+n]...), done+n
		if len(w.block) < blockBytes {
			break
		}
		if err := w.err(); err != nil {
			return 0, err
		}
		w.enqueue(w.takeBlock())
	}
	return len(data), nil
}

// Take implements formats.Taker.
func (w *localWriter) Take(data []byte, release func()) error {
	isAligned := (uintptr(unsafe.Pointer(unsafe.SliceData(data)))|uintptr(len(data))|uintptr(w.size))%alignment == 0
	if w.store.isUnsynced || len(data) < directBytes || !isAligned {
		defer release()
		_, err := w.Write(data)
		return err
	}
	if w.block != nil {
		w.enqueue(w.takeBlock())
	}
	w.size += int64(len(data))
	w.enqueue(pending{data, release})
	return w.err()
}

func (w *localWriter) takeBlock() pending {
	block := w.block
	w.block = nil
	return pending{block, func() { blocks.Put(new(block[:0])) }}
}

func (w *localWriter) enqueue(p pending) {
	if w.queue == nil {
		w.queue = make(chan pending, queuedBytes/directBytes)
		w.sender.Go(w.sendQueue)
	}
	_ = queued.Acquire(context.Background(), p.weight()) // only a context can fail it
	w.queue <- p
}

func (w *localWriter) fail(err error) {
	if err != nil {
		w.failure.CompareAndSwap(nil, &err)
	}
}

func (w *localWriter) err() error {
	if failure := w.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

func (w *localWriter) sendQueue() {
	for p := range w.queue {
		w.send(p)
		queued.Release(p.weight())
		if w.offset-w.syncedTo >= syncBytes && w.isSyncing.CompareAndSwap(false, true) {
			w.syncedTo = w.offset
			w.syncer.Go(func() {
				w.fail(w.file.Sync())
				w.isSyncing.Store(false)
			})
		}
	}
}

// drain waits for the queued blocks.
func (w *localWriter) drain() {
	if w.queue != nil {
		close(w.queue)
		w.sender.Wait()
		w.queue = nil
	}
}

func (w *localWriter) send(p pending) {
	defer p.release()
	block, rest := p.data, p.data
	if whole := len(block) &^ (alignment - 1); w.err() == nil && whole >= directBytes && w.setDirect(true) {
		err := w.writeOut(block[:whole])
		if !errors.Is(err, syscall.EINVAL) {
			w.fail(err)
			rest = block[whole:]
		} else {
			w.refused = true // the file system takes the flag, but not this write
		}
	}
	if w.err() == nil && len(rest) > 0 {
		w.setDirect(false)
		w.fail(w.writeOut(rest))
	}
}

func (w *localWriter) writeOut(data []byte) error {
	_, err := w.file.WriteAt(data, w.offset)
	if err == nil {
		w.offset += int64(len(data))
	}
	return err
}

// setDirect reports whether writes are now direct.
func (w *localWriter) setDirect(on bool) bool {
	on = on && !w.refused
	if on != w.direct {
		w.direct = setDirect(w.file, on) && on
		w.refused = w.refused || on && !w.direct
	}
	return w.direct
}

func (w *localWriter) flush() error {
	w.drain()
	if w.block != nil {
		w.send(w.takeBlock())
	}
	w.syncer.Wait()
	return w.err()
}

func (w *localWriter) Finish() error {
	err := w.flush()
	if err == nil && !w.store.isUnsynced {
		err = w.file.Sync()
	}
	return cmp.Or(err, w.file.Close())
}

func (w *localWriter) Close() error { return cmp.Or(w.flush(), w.file.Close()) }

func (w *localWriter) Abort() {
	w.fail(os.ErrClosed) // so that the queued blocks are not written
	_ = w.flush()
	_ = w.file.Close()
	_ = w.store.Remove(context.Background(), w.name)
}
