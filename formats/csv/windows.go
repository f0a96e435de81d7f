package csv

import (
	"bytes"
	"errors"
	"io"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/flow"
)

// A large plain file is read and cut ahead, on several cores. Each split ends at the first record end
// from a multiple of the split size on, so a window of the file can guess its split's start: the
// first line end. The guess is wrong only within a quoted field, and the reader then cuts that window again.

// Plain gives the bytes of a File's reader in any order.
type Plain interface {
	io.ReaderAt
	// Overtake makes the reader go on behind some bytes, which start at an offset that it has reached.
	Overtake(offset int64, data []byte)
	// Ahead returns how many reads should be under way at once.
	Ahead() int
}

// windowSlack is read beyond a window's share, for the record that straddles its end.
const windowSlack = 32 << 10

// window is one split's share of a file, and the byte before it.
type window struct {
	offset int64
	memory *[]byte
	text   []byte
	err    error
	done   chan struct{}

	// The split that would start at guess, in text. Its size is 0 if it is not wholly there, or has a fault.
	guess, size, lines int
}

// windows holds the windows that are under way, in order.
type windows struct {
	plain   Plain
	plan    *plan
	stride  int64
	end     int64 // of the file
	maxRows int
	next    int64 // the start of the first share that is not under way
	queue   []*window
}

// shareEnd returns where the split that starts at a position has its fill.
func (w *windows) shareEnd(position int64) int64 { return (position/w.stride + 1) * w.stride }

// take returns the window that holds a position, unless it was taken before.
func (w *windows) take(position int64) *window {
	w.next = max(w.next, position-position%w.stride)
	for {
		w.start(position)
		if len(w.queue) == 0 || w.queue[0].offset >= position {
			return nil
		}
		first := w.queue[0]
		w.queue = w.queue[1:]
		w.start(position)
		<-first.done
		if position < w.shareEnd(first.offset+1) {
			return first
		}
		textPool.Put(first.memory)
	}
}

func (w *windows) start(position int64) {
	for ; len(w.queue) < w.plain.Ahead() && w.next < w.end; w.next = w.shareEnd(w.next) {
		// The first has a known start, which may lie behind a header.
		next := &window{offset: max(w.next, position) - 1, memory: textPool.Get(), done: make(chan struct{})}
		w.queue = append(w.queue, next)
		go func() {
			defer close(next.done)
			next.err = flow.Guard(func() error { return w.fill(next) })
		}()
	}
}

func (w *windows) fill(next *window) error {
	shareEnd := w.shareEnd(next.offset + 1)
	size := int(min(shareEnd+windowSlack, w.end) - next.offset)
	*next.memory = formats.Resize(*next.memory, withOvershoot(int(w.stride))+windowSlack+padding)
	memory := *next.memory
	n, err := w.plain.ReadAt(memory[:size], next.offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	next.text = memory[:n]
	clear(memory[n:][:chunkBytes])

	next.guess = pastLineEnd(next.text, bytes.IndexAny(next.text, lineEnds)+1)
	text := next.text[next.guess:]
	search := cutSearch{
		source: &source{text: text}, syntax: w.plan.syntax, fill: func(int) {},
		splitBytes: int(shareEnd-next.offset) - next.guess, maxRows: w.maxRows,
	}
	if search.splitBytes <= 0 {
		return nil
	}
	// What is near the end of the file may be a trailer. A fault is found again, once its line is known.
	cut, err := search.run()
	// Where too many lines end a split, its end depends on all of the last piece.
	isSettled := cut >= search.splitBytes || search.to < len(text)
	if err == nil && isSettled && cut+lookahead <= len(text) {
		next.size, next.lines = cut, search.linesBefore(cut)
	}
	return nil
}

// close waits for the reads that are under way.
func (w *windows) close() {
	for _, waiting := range w.queue {
		<-waiting.done
		textPool.Put(waiting.memory)
	}
	w.queue, w.next = nil, w.end
}
