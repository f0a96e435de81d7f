package storetest

import (
	"bytes"
	"io"
	"io/fs"

	"github.com/factkey/factkey/formats/store"
)

// handle is what open files and writers share.
type handle struct {
	memory *Memory
	name   string
	boot   int
	closed bool
}

func (h *handle) call(op string, run func()) error {
	return h.memory.call(op, h.name, func(string) error {
		if h.closed || h.boot != h.memory.boot {
			return fs.ErrClosed
		}
		run()
		return nil
	})
}

func (h *handle) Close() error { return h.call("close", func() { h.closed = true }) }

type memoryFile struct {
	handle
	data []byte
	info store.Info
}

func (f *memoryFile) Info() store.Info { return f.info }

func (f *memoryFile) ReadAt(buffer []byte, offset int64) (int, error) {
	if err := f.call("read", func() {}); err != nil {
		return 0, err
	}
	return bytes.NewReader(f.data).ReadAt(buffer, offset)
}

func (f *memoryFile) Stream() io.ReadCloser {
	return io.NopCloser(io.NewSectionReader(f, 0, f.info.Size))
}

type memoryWriter struct {
	handle
	file *content
}

func (w *memoryWriter) Write(data []byte) (n int, err error) {
	err = w.call("write", func() {
		w.file.data, w.file.version, n = append(w.file.data, data...), w.memory.nextVersion(), len(data)
	})
	return n, err
}

func (w *memoryWriter) Finish() error {
	return w.call("finish", func() { w.file.finished, w.closed = true, true })
}

func (w *memoryWriter) Abort() {
	_ = w.call("abort", func() {
		w.closed = true
		w.memory.record(change{from: w.name})
	})
}
