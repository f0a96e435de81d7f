package source

import (
	"io"
	"sync"
)

const (
	blockBytes  = 256 << 10 // stays in a core's cache between being filled and being used
	blocksAhead = 16
)

var blocks = sync.Pool{New: func() any { return new([blockBytes]byte) }}

// aheadReader reads from its source in a goroutine of its own, because the calls of Reader.Next,
// which would otherwise decompress, never overlap.
type aheadReader struct {
	source  io.ReadCloser
	filled  chan []byte
	stop    chan struct{}
	err     error // why filled was closed
	current []byte
	offset  int
}

func readAhead(source io.ReadCloser) *aheadReader {
	a := &aheadReader{source: source, filled: make(chan []byte, blocksAhead), stop: make(chan struct{})}
	go a.fill()
	return a
}

func (a *aheadReader) fill() {
	defer close(a.filled)
	for a.err == nil {
		select {
		case <-a.stop:
			a.err = io.ErrClosedPipe
			return
		default:
		}
		block, size := blocks.Get().(*[blockBytes]byte), 0
		for size < blockBytes && a.err == nil {
			var n int
			n, a.err = a.source.Read(block[size:])
			size += n
		}
		a.filled <- block[:size]
	}
}

func (a *aheadReader) Read(p []byte) (int, error) {
	for a.offset == len(a.current) {
		if !a.advance() {
			return 0, a.err
		}
	}
	n := copy(p, a.current[a.offset:])
	a.offset += n
	return n, nil
}

func (a *aheadReader) advance() (more bool) {
	if a.current != nil {
		blocks.Put((*[blockBytes]byte)(a.current[:blockBytes]))
	}
	a.offset = 0
	a.current, more = <-a.filled
	return more
}

// Close waits for the goroutine to end.
func (a *aheadReader) Close() error {
	select {
	case <-a.stop:
		return nil
	default:
		close(a.stop)
	}
	for more := true; more; {
		more = a.advance()
	}
	return a.source.Close()
}
