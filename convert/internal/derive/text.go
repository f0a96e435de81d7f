package derive

import (
	"bytes"
	"encoding/binary"
	"unicode"
	"unicode/utf8"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/value"
)

// appendSpelling appends the text of a value, in which a truth is 1 or 0.
func appendSpelling(text []byte, v *vector, row int) []byte {
	if v.Type.Kind == formats.Bool {
		return append(text, '0'+byte(v.integer(row)))
	}
	return value.AppendText(text, &v.Column, row&v.mask)
}

func spell(c *call) {
	arg, spans := c.args[0], c.texts()
	data := c.out.Data
	isInteger := isScaled(arg.Type) && arg.Type.Kind != formats.Decimal
	for row := range spans {
		start := len(data)
		if isInteger {
			data = value.AppendInteger(data, arg.integer(row))
		} else {
			data = appendSpelling(data, arg, row)
		}
		spans[row] = spanFrom(start, data)
	}
	c.out.Data = data
}

// wide is how many bytes are moved at once. Most keys are no longer, and so are copied without a call.
const wide = 16

// appendSpan appends a span of some bytes.
func appendSpan(data, from []byte, span formats.Span) []byte {
	at, rest := len(data), from[span.Start:]
	if span.End-span.Start > wide || len(rest) < wide || cap(data)-at < wide {
		return append(data, from[span.Start:span.End]...)
	}
	*(*[wide]byte)(data[at : at+wide]) = *(*[wide]byte)(rest)
	return data[:at+int(span.End-span.Start)]
}

func concat(c *call) {
	spans := c.texts()
	data := c.out.Data
	for row := range spans {
		start := len(data)
		for _, arg := range c.args {
			data = appendSpan(data, arg.Data, arg.Spans[row&arg.mask])
			if c.overflows(data) {
				return
			}
		}
		spans[row] = spanFrom(start, data)
	}
	c.out.Data = data
}

// maxPadding is the greatest length that LPAD and RPAD accept.
const maxPadding = 1024

var longPadding = &problem{"is more than the 1024 characters that a value can be padded to", "pad to a shorter length"}

func bindPad(b *binder, t *term, args []*node) (*node, error) {
	padding := maxPadding
	if args[1].reads == readsNothing {
		length, err := b.constant(args[1], "")
		if err != nil {
			return nil, err
		}
		if length.Int(0) > maxPadding {
			return nil, refuse("%d %s", length.Int(0), longPadding.what).Fix("%s", longPadding.remedy)
		}
		padding = int(max(length.Int(0), 0))
	}
	onLeft := t.op == "LPAD"
	n := b.strict(textType, func(c *call) { pad(c, onLeft) }, args...)
	n.padding = padding
	return n, nil
}

func pad(c *call, onLeft bool) {
	texts, lengths, fillers := c.args[0], c.args[1], c.args[2]
	spans := c.texts()
	data := c.out.Data
	// run is the filler many times over, if that is always the same byte.
	var run []byte
	if fillers.mask == 0 && len(fillers.text(0)) == 1 {
		c.scratch[1] = appendFiller(c.scratch[1][:0], fillers.text(0), maxPadding+wide)
		run = c.scratch[1]
	}
	for row := range spans {
		start, span, length := len(data), texts.Spans[row&texts.mask], lengths.integer(row)
		if length > maxPadding {
			c.scratch[0] = value.AppendInteger(c.scratch[0][:0], length)
			c.fail(row, longPadding, c.scratch[0])
			length = 0
		}
		size := int(span.End - span.Start)
		if size > wide || !startsASCII(texts.Data[span.Start:]) {
			size = characters(texts.text(row))
		}
		lacking := max(int(max(length, 0))-size, 0)
		if !onLeft {
			data = appendSpan(data, texts.Data, span)
		}
		if run != nil {
			data = appendSpan(data, run, formats.Span{End: uint32(lacking)})
		} else {
			data = appendFiller(data, fillers.text(row), lacking)
		}
		if onLeft {
			data = appendSpan(data, texts.Data, span)
		}
		spans[row] = spanFrom(start, data)
		if c.overflows(data) {
			return
		}
	}
	c.out.Data = data
}

// appendFiller appends n characters, going through the filler as often as it takes.
func appendFiller(data, filler []byte, n int) []byte {
	if len(filler) == 1 {
		for range n {
			data = append(data, filler[0])
		}
		return data
	}
	for size := characters(filler); n > 0 && size > 0; n -= size {
		data = append(data, filler[:after(filler, int64(n))]...)
	}
	return data
}

// startsASCII reports whether there are wide bytes, and all of them ASCII.
func startsASCII(data []byte) bool {
	return len(data) >= wide && (binary.LittleEndian.Uint64(data)|binary.LittleEndian.Uint64(data[8:]))&0x8080808080808080 == 0
}

func characters(text []byte) int {
	n := len(text)
	for _, b := range text {
		n -= formats.Bit(!utf8.RuneStart(b))
	}
	return n
}

// after returns the place that follows the first n characters.
func after(text []byte, n int64) int {
	for at, b := range text {
		if utf8.RuneStart(b) {
			if n <= 0 {
				return at
			}
			n--
		}
	}
	return len(text)
}

// before returns the place where the last n characters start, and whether there are so many.
func before(text []byte, n uint64) (at int, isWithin bool) {
	for at = len(text); at > 0 && n > 0; {
		at--
		n -= uint64(formats.Bit(utf8.RuneStart(text[at])))
	}
	return at, n == 0
}

// slice gives each row a part of its first argument, without copying it.
func slice(c *call, bounds func(text []byte, row int) (from, to int)) {
	arg, spans := c.args[0], c.texts()
	c.out.Borrow(arg.Data)
	for row := range spans {
		start := arg.Spans[row&arg.mask].Start
		from, to := bounds(arg.text(row), row)
		spans[row] = formats.Span{Start: start + uint32(from), End: start + uint32(to)}
	}
}

func left(c *call) {
	slice(c, func(text []byte, row int) (int, int) { return 0, after(text, c.args[1].integer(row)) })
}

func right(c *call) {
	slice(c, func(text []byte, row int) (int, int) {
		from, _ := before(text, uint64(max(c.args[1].integer(row), 0)))
		return from, len(text)
	})
}

func substring(c *call) {
	slice(c, func(text []byte, row int) (int, int) {
		from, isWithin := 0, false
		switch position := c.args[1].integer(row); {
		case position > 0:
			from, isWithin = after(text, position-1), true
		case position < 0:
			from, isWithin = before(text, uint64(-position))
		}
		switch {
		case !isWithin:
			return 0, 0
		case len(c.args) == 2:
			return from, len(text)
		}
		return from, from + after(text[from:], c.args[2].integer(row))
	})
}

// The sides that TRIM may be kept to.
const leading, trailing = "leading", "trailing"

func bindTrim(b *binder, t *term, args []*node) (*node, error) {
	trimsStart, trimsEnd := t.text != trailing, t.text != leading
	return b.strict(textType, func(c *call) {
		slice(c, func(text []byte, row int) (from, to int) {
			unwanted := c.args[1].text(row)
			to = len(text)
			for trimsStart && len(unwanted) > 0 && bytes.HasPrefix(text[from:], unwanted) {
				from += len(unwanted)
			}
			for trimsEnd && len(unwanted) > 0 && bytes.HasSuffix(text[from:to], unwanted) {
				to -= len(unwanted)
			}
			return from, to
		})
	}, args...), nil
}

func upper(c *call) { changeCase(c, 'a', unicode.ToUpper) }
func lower(c *call) { changeCase(c, 'A', unicode.ToLower) }

// changeCase flips the 26 ASCII letters from the first, and maps all other characters.
func changeCase(c *call, first byte, change func(rune) rune) {
	const caseBit = 'a' ^ 'A'
	spans := c.texts()
	data := c.out.Data
	for row := range spans {
		start, text := len(data), c.args[0].text(row)
		for at := 0; at < len(text); {
			if b := text[at]; b < utf8.RuneSelf {
				data = append(data, b^byte(formats.Bit(b-first < 26))*caseBit)
				at++
				continue
			}
			r, size := utf8.DecodeRune(text[at:])
			data = utf8.AppendRune(data, change(r))
			at += size
		}
		spans[row] = spanFrom(start, data)
		if c.overflows(data) {
			return
		}
	}
	c.out.Data = data
}

func replace(c *call) {
	spans := c.texts()
	data := c.out.Data
	for row := range spans {
		start, rest, old := len(data), c.args[0].text(row), c.args[1].text(row)
		for len(old) > 0 && len(data) <= maxBytes {
			at := bytes.Index(rest, old)
			if at < 0 {
				break
			}
			data = append(append(data, rest[:at]...), c.args[2].text(row)...)
			rest = rest[at+len(old):]
		}
		data = append(data, rest...)
		spans[row] = spanFrom(start, data)
		if c.overflows(data) {
			return
		}
	}
	c.out.Data = data
}
