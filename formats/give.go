package formats

import "io"

// DiskPage suits the direct writes of every common disk, as an alignment in memory and in the file.
const DiskPage = 4096

// Taker is a writer that can use bytes where they are, and later. It calls release once it has done with them, even after an error.
type Taker interface {
	Take(data []byte, release func()) error
}

// Give writes bytes that stay as they are until release is called. That can spare a copy, if they are whole disk pages.
func Give(w io.Writer, data []byte, release func()) error {
	if taker, takes := w.(Taker); takes {
		return taker.Take(data, release)
	}
	defer release()
	_, err := w.Write(data)
	return err
}
