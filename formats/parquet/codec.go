package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"sync"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
)

// The most that a byte of input can expand to.
const (
	maxSnappyRatio = 22
	maxLZ4Ratio    = 255
)

var errWrongSize = errors.New("it does not have the size that its header claims")

// Arrow's own zstd decoder allocates whatever a frame claims. The options are valid, so there is no error.
var zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderConcurrency(0))
	return decoder
})

// plausibleSize reports whether src can expand to size bytes, as far as that shows without decompressing.
func plausibleSize(codec compress.Compression, src []byte, size int) bool {
	switch codec {
	case compress.Codecs.Uncompressed:
		return size == len(src)
	case compress.Codecs.Snappy:
		claimed, err := s2.DecodedLen(src)
		return err == nil && claimed == size && size <= maxSnappyRatio*len(src)
	case compress.Codecs.Lz4, compress.Codecs.Lz4Raw:
		return size <= maxLZ4Ratio*len(src)
	}
	return true
}

// decompress appends the size bytes that src expands to. The size is plausible.
func decompress(dst []byte, codec compress.Compression, src []byte, size int) ([]byte, error) {
	if codec == compress.Codecs.Uncompressed {
		return append(dst, src...), nil
	}
	hadoop := codec == compress.Codecs.Lz4
	if hadoop {
		codec = compress.Codecs.Lz4Raw
	}
	library, err := compress.GetCodec(codec)
	if err != nil {
		return nil, unsupported("it is compressed with %v, which is not supported", codec)
	}
	err = guard("a compressed page", func() (err error) {
		// A size that is both large and surprising must prove true before memory is spent on it.
		if size > 8<<20+maxLZ4Ratio*len(src) {
			if err := stream(io.Discard, library, src, size); err != nil {
				return err
			}
		}
		start := len(dst)
		// With bytes.MinRead to spare, a bytes.Buffer fills the target in place.
		grow(&dst, size+1+bytes.MinRead)
		dst = dst[:start+size]
		target := dst[start:]
		var result []byte
		switch codec {
		case compress.Codecs.Snappy:
			return expandSnappy(target, src)
		case compress.Codecs.Zstd:
			result, err = zstdDecoder().DecodeAll(src, target[:0:size+padding])
		case compress.Codecs.Gzip, compress.Codecs.Brotli:
			return stream(bytes.NewBuffer(target[:0]), library, src, size)
		default:
			if hadoop && decodeHadoopFrames(target, library, src) {
				return nil
			}
			result, err = compress.Decode(library, target, src)
		}
		if err == nil && len(result) != size {
			return errWrongSize
		}
		return err
	})
	return dst, err
}

// stream decompresses src, which must expand to size bytes, to w.
func stream(w io.Writer, library compress.Codec, src []byte, size int) error {
	reader := library.(compress.StreamingCodec).NewReader(bytes.NewReader(src))
	defer reader.Close()
	n, err := io.Copy(w, io.LimitReader(reader, int64(size)+1))
	if err == nil && n != int64(size) {
		return errWrongSize
	}
	return err
}

// decodeHadoopFrames fills dst if src is in Hadoop's LZ4 framing. Writers disagreed on whether the
// codec LZ4 has that framing, and nothing but success tells.
func decodeHadoopFrames(dst []byte, lz4 compress.Codec, src []byte) bool {
	for len(src) >= 8 {
		size, stored := int(binary.BigEndian.Uint32(src)), int(binary.BigEndian.Uint32(src[4:]))
		src = src[8:]
		if size > len(dst) || stored > len(src) {
			return false
		}
		if block, err := compress.Decode(lz4, dst[:size], src[:stored]); err != nil || len(block) != size {
			return false
		}
		dst, src = dst[size:], src[stored:]
	}
	return len(dst) == 0 && len(src) == 0
}

// compressor keeps the state of the output codecs between pages.
type compressor struct {
	zstd *zstd.Encoder
	gzip *gzip.Writer
}

// compress returns src compressed, in the memory of scratch if that is large enough.
func (c *compressor) compress(scratch []byte, codec compress.Compression, src []byte) []byte {
	switch codec {
	case compress.Codecs.Snappy:
		return s2.EncodeSnappy(scratch[:cap(scratch)], src)
	case compress.Codecs.Zstd:
		if c.zstd == nil {
			// The options are valid, so there is no error.
			c.zstd, _ = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
				zstd.WithEncoderCRC(false), zstd.WithZeroFrames(true), zstd.WithAllLitEntropyCompression(true))
		}
		return c.zstd.EncodeAll(src, scratch[:0])
	case compress.Codecs.Gzip:
		if c.gzip == nil {
			c.gzip = gzip.NewWriter(nil)
		}
		// Writes to memory cannot fail.
		out := bytes.NewBuffer(scratch[:0])
		c.gzip.Reset(out)
		_, _ = c.gzip.Write(src)
		_ = c.gzip.Close()
		return out.Bytes()
	}
	return append(scratch[:0], src...)
}
