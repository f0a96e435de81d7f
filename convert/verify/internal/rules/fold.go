package rules

import (
	"encoding/binary"
	"slices"

	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats"
)

// Fold makes keys a column of folded keys. A blank key is empty, and one that the key's type cannot hold is NULL.
func (k Keyer) Fold(keys *formats.Column, parts []*formats.Column) {
	if len(parts) == 1 {
		k.foldPart(keys, k.Parts[0], parts[0])
		return
	}
	j := joiners.Get()
	defer joiners.Put(j)
	j.join(k, keys, parts)
}

func resetKeys(keys *formats.Column, rows int) {
	keys.Reset(formats.Of(formats.Binary))
	keys.Len, keys.Spans = rows, formats.Resize(keys.Spans, rows)
}

// foldPart is Fold for one column.
func (k Keyer) foldPart(keys *formats.Column, p Part, c *formats.Column) {
	resetKeys(keys, c.Len)
	if !k.IsKeyless && p.keepsNumbers() {
		foldNumbers(keys, c)
	} else {
		k.foldValues(keys, p, c)
	}
	for row := range formats.Trues(c.Nulls) {
		keys.Spans[row] = formats.Span{}
	}
}

func (k Keyer) foldValues(keys *formats.Column, p Part, c *formats.Column) {
	fold, data := k.folderOf(p, c), keys.Data
	isText := !k.IsKeyless && p.From.Kind == formats.String && p.To.Kind == formats.String && c.Dict == nil
	for row := 0; row < c.Len; row++ {
		if isText && c.Spans[row].Len() <= formats.ShortText {
			var done int
			data = slices.Grow(data, (c.Len-row)*formats.ShortText)
			data, done = foldPlainTexts(data, keys.Spans[row:], c.Data, c.Spans[row:], k.Case != job.CaseExact)
			row += done
			if row == c.Len {
				break
			}
		}
		start, state := len(data), blank
		if !c.IsNull(row) {
			data, state = fold(data, row)
		}
		if state != usable {
			data = data[:start]
		}
		if state == invalid {
			keys.SetNull(row)
		}
		keys.Spans[row] = formats.SpanFrom(start, data)
	}
	keys.Data = data
}

// keepsNumbers reports whether each value is held as a number that is the same in the key's type.
func (p Part) keepsNumbers() bool {
	widens := isSigned(p.From) && isSigned(p.To) && integerBits(p.From.Kind) <= integerBits(p.To.Kind)
	return widens || p.From == p.To && p.hasFixedWidth()
}

func (p Part) hasFixedWidth() bool { return !p.To.InBytes() && !p.To.IsFloat() }

func foldNumbers(keys, c *formats.Column) {
	const width = 8
	data, spans := formats.Resize(keys.Data, width*c.Len), keys.Spans
	for row := range spans {
		binary.LittleEndian.PutUint64(data[width*row:], uint64(c.Int(row)))
		spans[row] = formats.Span{Start: uint32(width * row), End: uint32(width*row + width)}
	}
	keys.Data = data
}

// foldPlainTexts does the work of appendText for the leading texts that are short, ASCII and bare, and counts
// them. Keys has room for two words for each.
func foldPlainTexts(keys []byte, folded []formats.Span, data []byte, texts []formats.Span, ignoresCase bool) (_ []byte, done int) {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	letters := highs * uint64(formats.Bit(ignoresCase))
	upper := func(word uint64) uint64 { return word ^ ((word+(0x80-'a')*ones)&^(word+(0x7f-'z')*ones)&letters)>>2 }
	at, keys, folded := len(keys), keys[:cap(keys)], folded[:len(texts)]
	for i, text := range texts {
		length := text.Len()
		if length-1 >= formats.ShortText || !formats.HasWords(data, text.Start) {
			return keys[:at], i
		}
		first, second := formats.Words(data, text.Start, length)
		if (first|second)&highs != 0 || byte(first) <= ' ' || data[text.End-1] <= '"' {
			return keys[:at], i
		}
		into := (*[formats.ShortText]byte)(keys[at : at+formats.ShortText])
		binary.LittleEndian.PutUint64(into[:], upper(first))
		binary.LittleEndian.PutUint64(into[8:], upper(second))
		folded[i] = formats.Span{Start: uint32(at), End: uint32(at) + length}
		at += int(length)
	}
	return keys[:at], len(texts)
}

// joiner is the memory in which parts become one key.
type joiner struct {
	part   formats.Column
	data   []byte
	pieces []formats.Span // in data, row by row
	states []partState
}

var joiners formats.Pool[joiner]

// join puts the parts end to end. Each but the first has a fixed width or its length after it, so a key can be cut in one way only.
func (j *joiner) join(k Keyer, keys *formats.Column, parts []*formats.Column) {
	rows, width := parts[0].Len, len(parts)
	j.data, j.pieces, j.states = j.data[:0], formats.Resize(j.pieces, rows*width), formats.Resize(j.states, rows)
	clear(j.states)
	for i, p := range k.Parts {
		k.foldPart(&j.part, p, parts[i])
		j.takePart(i, width, i > 0 && !p.hasFixedWidth())
	}
	resetKeys(keys, rows)
	keys.Data = formats.Pack(keys.Data, j.data, j.pieces)
	for row, state := range j.states {
		key := formats.Span{Start: j.pieces[row*width].Start, End: j.pieces[row*width+width-1].End}
		if state != usable {
			key = formats.Span{}
		}
		if state == invalid {
			keys.SetNull(row)
		}
		keys.Spans[row] = key
	}
}

func (j *joiner) takePart(place, width int, withLength bool) {
	base := uint32(len(j.data))
	if !withLength {
		j.data = append(j.data, j.part.Data...)
	}
	for row, span := range j.part.Spans {
		piece := formats.Span{Start: base + span.Start, End: base + span.End}
		if withLength {
			start := len(j.data)
			j.data = binary.LittleEndian.AppendUint32(append(j.data, j.part.Bytes(row)...), span.Len())
			piece = formats.SpanFrom(start, j.data)
		}
		j.pieces[row*width+place] = piece
		switch {
		case span.Len() > 0:
		case j.part.IsNull(row):
			j.states[row] = max(j.states[row], invalid)
		default:
			j.states[row] = blank
		}
	}
}
