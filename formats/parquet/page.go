package parquet

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/factkey/factkey/formats"
)

const (
	maxPageBytes   = 1 << 30
	maxHeaderBytes = 16 << 20
)

// pageHeader holds the fields of the format's PageHeader that reading needs.
type pageHeader struct {
	kind                             int
	size, uncompressedSize           int // of the body
	checksum                         uint32
	hasChecksum                      bool
	entries                          int
	encoding                         encoding
	definitions, repetitions         encoding // version 1
	definitionBytes, repetitionBytes int      // version 2
	rows, nulls                      int      // version 2
	uncompressed                     bool     // version 2
}

// parsePageHeader returns the header at the start of data and its length, or 0 if there is none.
func parsePageHeader(data []byte) (h pageHeader, length int) {
	r := thriftReader{data: data}
	h.kind, h.size, h.uncompressedSize, h.entries = -1, -1, -1, -1
	for id, wire := range r.fields {
		switch {
		case id == 1:
			h.kind = r.int32(wire)
		case id == 2:
			h.uncompressedSize = r.int32(wire)
		case id == 3:
			h.size = r.int32(wire)
		case id == 4:
			h.checksum, h.hasChecksum = uint32(r.int32(wire)), true
		case id == 5+h.kind && h.kind != indexPage && wire == wireStruct:
			h.parseDetails(&r)
		default:
			r.skip(wire, 0)
		}
	}
	if h.kind == indexPage {
		h.entries = 0
	}
	if r.failed || h.kind < 0 || h.kind > dataPageV2 || h.encoding < 0 || h.encoding > encodingLast ||
		min(h.size, h.uncompressedSize, h.entries, h.definitionBytes, h.repetitionBytes) < 0 ||
		h.definitionBytes+h.repetitionBytes > min(h.size, h.uncompressedSize) {
		return h, 0
	}
	return h, len(data) - len(r.data)
}

// parseDetails reads the struct that belongs to the kind of page.
func (h *pageHeader) parseDetails(r *thriftReader) {
	v1, v2 := h.kind == dataPage, h.kind == dataPageV2
	h.encoding = -1
	// Other readers insist on the first fields, even those that are of no use here.
	lacking := [...]uint{dataPage: 0b11110, dictionaryPage: 0b110, dataPageV2: 0b1111110}[min(uint(h.kind), dataPageV2)]
	for id, wire := range r.fields {
		if wire == wireI32 {
			lacking &^= 1 << uint(id)
		}
		switch {
		case id == 1:
			h.entries = r.int32(wire)
		case id == 2 && !v2, id == 4 && v2:
			h.encoding = encoding(r.int32(wire))
		case id == 3 && v1:
			h.definitions = encoding(r.int32(wire))
		case id == 4 && v1:
			h.repetitions = encoding(r.int32(wire))
		case id == 2 && v2:
			h.nulls = r.int32(wire)
		case id == 3 && v2:
			h.rows = r.int32(wire)
		case id == 5 && v2:
			h.definitionBytes = r.int32(wire)
		case id == 6 && v2:
			h.repetitionBytes = r.int32(wire)
		case id == 7 && v2:
			h.uncompressed = wire == wireFalse
		default:
			r.skip(wire, 0)
		}
	}
	if lacking != 0 {
		r.fail()
	}
}

// page is a page as the file stores it.
type page struct {
	pageHeader
	headerSize int
	body       []byte
	codec      compress.Compression
}

// pageWalker steps through the pages of a chunk and checks that they chain and add up.
type pageWalker struct {
	file          *File
	chunk         *chunk
	window        []byte // the bytes from position on, as far as they have been read
	position      int64  // within the chunk
	entries       int64  // in the data pages so far
	hasDictionary bool
	ahead         int // how many bytes it reads beyond those that it needs
}

// done reports whether the chunk has no more pages.
func (w *pageWalker) done() bool { return w.position == w.chunk.size && w.entries == w.chunk.entries }

// need extends the window to n bytes, or to the end of the chunk. Earlier pages stay valid.
func (w *pageWalker) need(n int) error {
	left := w.chunk.size - w.position
	if int64(len(w.window)) >= min(int64(n), left) {
		return nil
	}
	window := formats.Allocate[byte](int(min(int64(n+w.ahead), left)))
	kept := copy(window, w.window)
	w.window = window
	return w.file.readAt(window[kept:], w.chunk.offset+w.position+int64(kept))
}

func (w *pageWalker) next() (page, error) {
	p := page{codec: w.chunk.codec}
	offset, left := w.chunk.offset+w.position, w.chunk.size-w.position
	if left == 0 {
		return p, damaged("its pages hold %d values, but its footer counts %d", w.entries, w.chunk.entries)
	}
	for {
		p.pageHeader, p.headerSize = parsePageHeader(w.window)
		if p.headerSize > 0 {
			break
		}
		if int64(len(w.window)) >= min(left, maxHeaderBytes) {
			return p, damaged("the page header at byte %d cannot be read", offset)
		}
		if err := w.need(2*len(w.window) + 1); err != nil {
			return p, err
		}
	}
	end := p.headerSize + p.size
	if int64(end) > left || p.uncompressedSize > maxPageBytes {
		return p, damaged("the page at byte %d claims an impossible size", offset)
	}
	if err := w.need(end); err != nil {
		return p, err
	}
	p.body, w.window = w.window[p.headerSize:end], w.window[end:]
	switch {
	case p.hasChecksum && crc32.ChecksumIEEE(p.body) != p.checksum:
		return p, damaged("the page at byte %d fails its checksum", offset)
	case !p.sizeIsPlausible():
		return p, damaged("the page at byte %d does not have the size that it claims", offset)
	case p.kind == dictionaryPage && w.position == 0:
		w.hasDictionary = true
	case p.kind == dictionaryPage || p.encoding.usesDictionary() && !w.hasDictionary:
		return p, damaged("the page at byte %d does not follow a single dictionary", offset)
	default:
		w.entries += int64(p.entries)
	}
	if w.entries > w.chunk.entries {
		return p, damaged("its pages hold more values than the %d that its footer counts", w.chunk.entries)
	}
	w.position += int64(end)
	return p, nil
}

// walkChunk appends the pages of a chunk whose bytes have been read.
func walkChunk(pages []page, c *chunk, data []byte) ([]page, error) {
	for w := (pageWalker{chunk: c, window: data}); !w.done(); {
		p, err := w.next()
		if err != nil {
			return nil, err
		}
		pages = append(pages, p)
	}
	return pages, nil
}

// payload returns the part of the body that a codec applies to, that codec, and the part's size without it.
func (p *page) payload() (compress.Compression, []byte, int) {
	levels := p.repetitionBytes + p.definitionBytes
	if p.uncompressed || p.size == levels {
		return compress.Codecs.Uncompressed, p.body[levels:], p.uncompressedSize - levels
	}
	return p.codec, p.body[levels:], p.uncompressedSize - levels
}

func (p *page) sizeIsPlausible() bool { return plausibleSize(p.payload()) }

// pageContent is a data page ready to be decoded.
type pageContent struct {
	repetitions, definitions []byte   // in the hybrid encoding
	values                   []byte   // at the end of the buffer that the page was expanded into
	encoding                 encoding // PLAIN, dictionary, RLE for booleans, or deltas
	numbers                  []int64  // see expandDeltas
}

// expand appends the page's decompressed payload to buffer, and divides the page into its parts.
func (p *page) expand(buffer []byte, numbers *[]int64, l *leaf) (_ []byte, c pageContent, err error) {
	start := len(buffer)
	codec, payload, size := p.payload()
	if buffer, err = decompress(buffer, codec, payload, size); err != nil {
		return nil, c, err
	}
	c, err = p.divide(buffer[start:], l)
	if err != nil || c.encoding == encodingPlain || c.encoding.usesDictionary() || c.encoding == encodingRLE && l.physical == typeBool {
		return buffer, c, err
	}
	present := p.entries
	if l.maxDefinition > 0 {
		definitions := newLevels(c.definitions, l.maxDefinition)
		if present, err = definitions.skip(p.entries, l.maxDefinition); err != nil {
			return nil, c, err
		}
	}
	switch {
	case present == 0:
		return buffer, c, nil
	case present > maxEntries:
		return nil, c, unsupported("a page holds %d values, and the limit is %d", present, maxEntries)
	case c.encoding.isDelta(l):
		err = c.expandDeltas(numbers, present, l)
		return buffer, c, err
	}
	start = len(buffer)
	buffer, err = appendAsPlain(buffer, c, numbers, present, l)
	c.values, c.encoding = buffer[start:], encodingPlain
	return buffer, c, err
}

// divide finds the parts of a page, given its decompressed payload.
func (p *page) divide(payload []byte, l *leaf) (c pageContent, err error) {
	c.values, c.encoding = payload, p.encoding
	switch p.kind {
	case dictionaryPage:
		if p.encoding != encodingPlain && p.encoding != encodingPlainDictionary {
			return c, damaged("a dictionary has the encoding %v", p.encoding)
		}
		c.encoding = encodingPlain
	case dataPageV2:
		c.repetitions, c.definitions = p.body[:p.repetitionBytes], p.body[p.repetitionBytes:][:p.definitionBytes]
	default:
		if l.maxRepetition > 0 {
			c.repetitions, err = c.cutRuns(p.repetitions)
		}
		if l.maxDefinition > 0 && err == nil {
			c.definitions, err = c.cutRuns(p.definitions)
		}
	}
	return c, err
}

// cutRuns takes hybrid-encoded bytes, which follow their length, off the front of the values.
func (c *pageContent) cutRuns(e encoding) ([]byte, error) {
	if e != encodingRLE {
		return nil, unsupported("its levels have the encoding %v, which is not supported", e)
	}
	if len(c.values) < 4 || uint64(binary.LittleEndian.Uint32(c.values)) > uint64(len(c.values)-4) {
		return nil, errShortPage()
	}
	end := 4 + int(binary.LittleEndian.Uint32(c.values))
	runs := c.values[4:end]
	c.values = c.values[end:]
	return runs, nil
}

func errOutOfRange() error {
	return damaged("a page holds a level or a dictionary index that is out of range")
}

func errLongColumn() error { return unsupported("a few of its rows hold more than 2 GiB") }

func errShortPage() error { return damaged("a page holds fewer values than it claims") }
