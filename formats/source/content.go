package source

import (
	"bytes"
	"context"
	"encoding/hex"
	"io"

	"github.com/zeebo/xxh3"
)

// Content identifies the bytes of a file, after decompression.
type Content struct {
	Size int64  `json:"size"`
	Hash string `json:"hash"` // XXH3-128, in hex
}

// digest hashes what is read through it.
type digest struct {
	source io.Reader
	hasher xxh3.Hasher
	size   int64
}

func (d *digest) Read(p []byte) (int, error) {
	n, err := d.source.Read(p)
	d.add(p[:n])
	return n, err
}

func (d *digest) add(data []byte) {
	_, _ = d.hasher.Write(data) // a hash never fails
	d.size += int64(len(data))
}

// finish reads what is left of the source.
func (d *digest) finish() (Content, error) {
	block := blocks.Get().(*[blockBytes]byte)
	defer blocks.Put(block)
	// Hiding ReadFrom makes the copy use the block, rather than Discard's own small buffer.
	if _, err := io.CopyBuffer(struct{ io.Writer }{io.Discard}, d, block[:]); err != nil {
		return Content{}, err
	}
	sum := d.hasher.Sum128().Bytes()
	return Content{Size: d.size, Hash: hex.EncodeToString(sum[:])}, nil
}

// Hash reads a file to find its Content.
func Hash(ctx context.Context, f File) (Content, error) {
	stream, err := Bytes(ctx, f)
	if err != nil {
		return Content{}, err
	}
	defer stream.Close()
	content, err := (&digest{source: stream}).finish()
	return f.contentOf(content), err
}

// Growth says how a file relates to its earlier content.
type Growth int

// The ways that a file can have changed.
const (
	Rewritten      Growth = iota // the earlier bytes are not all there, or the file is Parquet
	Grown                        // the earlier records are intact, and any others follow them
	GrownMidRecord               // the earlier bytes are there, but their last record now goes on
)

// Grew compares a file with the content that it once had.
func Grew(ctx context.Context, f File, old Content) (Growth, error) {
	in, err := openInput(ctx, f)
	if err != nil {
		return Rewritten, err
	}
	defer in.file.Close()
	if in.isParquet() {
		return Rewritten, nil
	}
	stream := in.stream()
	defer stream.Close()
	var ends edges
	prefix, err := (&digest{source: io.TeeReader(io.LimitReader(stream, old.Size), &ends)}).finish()
	if err != nil || prefix != old {
		return Rewritten, err
	}
	tail, err := io.ReadAll(io.LimitReader(stream, 2))
	if err != nil {
		return Rewritten, err
	}
	if old.Size == 0 || len(tail) == 0 {
		return Grown, nil
	}
	for _, lineEnd := range lineEnds(ends.first) {
		whole := old.Size%int64(len(lineEnd)) == 0
		if whole && (bytes.HasSuffix(ends.last, []byte(lineEnd)) || bytes.HasPrefix(tail, []byte(lineEnd))) {
			return Grown, nil
		}
	}
	return GrownMidRecord, nil
}

// lineEnds spells LF and CR in the encoding that a file's first two bytes show.
func lineEnds(first []byte) []string {
	switch string(first) {
	case "\xff\xfe":
		return []string{"\n\x00", "\r\x00"}
	case "\xfe\xff":
		return []string{"\x00\n", "\x00\r"}
	}
	return []string{"\n", "\r"}
}

// edges keeps the first two and the last two bytes written to it.
type edges struct{ first, last []byte }

func (e *edges) Write(p []byte) (int, error) {
	e.first = append(e.first, p[:min(len(p), 2-len(e.first))]...)
	e.last = append(e.last, p[max(0, len(p)-2):]...)
	e.last = e.last[max(0, len(e.last)-2):]
	return len(p), nil
}
