package source

import (
	"bufio"
	"io"
	"runtime"

	"github.com/factkey/factkey/formats/store"
)

// plainFile implements csv.Plain for a file that is not compressed. Its digest still sees each byte once, in order.
type plainFile struct {
	*input
	digest *digest
	stream io.Closer
	rest   *bufio.Reader
}

// Overtake implements csv.Plain.
func (f *plainFile) Overtake(offset int64, data []byte) {
	if f.rest == nil {
		_ = f.stream.Close()
		f.rest = bufio.NewReaderSize(nil, blockBytes)
	}
	f.digest.add(data[f.digest.size-offset:])
	f.rest.Reset(io.NewSectionReader(f.input, f.digest.size, f.file.Info().Size-f.digest.size))
	f.digest.source = f.rest
}

// Ahead implements csv.Plain. Reading and cutting is about an eighth of the work.
func (f *plainFile) Ahead() int {
	const most = 8
	return min(most, store.ParallelReads(f.file)+runtime.GOMAXPROCS(0)/4)
}
