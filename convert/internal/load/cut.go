package load

import (
	"io"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/flow"
)

// Much of the work on a small file is opening it, and on S3 much of the time. So the next few are opened ahead.
const smallFileBytes, openedAhead = 4 << 20, 4

// cutter hands out the splits of one file. It reads one ahead, to know the last.
type cutter struct {
	reader formats.Reader
	ahead  formats.Split
	err    error // of opening the file or of reading ahead; io.EOF at its end
}

func (c *cutter) readAhead() {
	c.ahead, c.err = c.reader.Next()
	if c.err != nil {
		c.ahead = nil
	}
}

// isAtEnd compares the error as the Reader gives it: only a bare io.EOF is the end.
func (c *cutter) isAtEnd() bool { return c.err == io.EOF } //nolint:errorlint

func (f *openFile) isSmall() bool {
	return f.load.input.Size <= smallFileBytes && !f.load.isRetry() && f.load.piece == nil
}

// start opens a file and reads its first split.
func (p *pipeline) start(f *openFile) {
	f.cutter.err = flow.Guard(func() (err error) {
		if f.cutter.reader, err = p.open(f); err != nil {
			return err
		}
		f.cutter.readAhead()
		return f.cutter.err
	})
}

// startAhead opens the small files that come next, in the background.
func (p *pipeline) startAhead() {
	threads := p.batch.workspace.Threads
	if threads == 1 {
		return
	}
	for _, f := range p.files[p.current+1 : min(p.current+1+openedAhead+threads/4, len(p.files))] {
		if f.isSmall() && !f.isStarted {
			f.isStarted = true
			f.starting.Go(func() { p.start(f) })
		}
	}
}

// cut gives a worker the next split.
func (p *pipeline) cut(w *worker) error {
	if p.current == len(p.files) || p.failed.Load() && !p.isWithinFile {
		return io.EOF
	}
	f := p.files[p.current]
	p.startAhead()
	if !f.isStarted {
		f.isStarted = true
		p.start(f)
	}
	f.starting.Wait()
	c := &f.cutter
	if c.err != nil && !c.isAtEnd() {
		return c.err
	}
	w.file, w.split = f, c.ahead
	if w.split != nil {
		c.readAhead()
	}
	w.isLast, p.isWithinFile = c.isAtEnd(), !c.isAtEnd()
	if w.isLast {
		c.reader = nil
		p.current++
	}
	return nil
}
