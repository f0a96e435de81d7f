package csv

import (
	"errors"
	"io"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/factkey/factkey/formats"
)

// plainText is a text that notes what its reader has passed, and how much of that came from windows.
type plainText struct {
	text      string
	ahead     int
	failsFrom int64 // if positive, a read beyond it fails

	passed   []byte
	overtook int
}

func (p *plainText) Read(into []byte) (int, error) {
	n, err := strings.NewReader(p.text[len(p.passed):]).Read(into)
	p.passed = append(p.passed, into[:n]...)
	return n, err
}

func (p *plainText) ReadAt(into []byte, offset int64) (int, error) {
	if p.failsFrom > 0 && offset > p.failsFrom {
		return 0, errors.New("the disk is gone")
	}
	return strings.NewReader(p.text).ReadAt(into, offset)
}

func (p *plainText) Overtake(offset int64, data []byte) {
	fresh := data[int64(len(p.passed))-offset:]
	p.passed, p.overtook = append(p.passed, fresh...), p.overtook+len(fresh)
}

func (p *plainText) Ahead() int { return p.ahead }

func (p *plainText) read(t *testing.T, o Options) table {
	o.Plain, o.SizeHint = p, int64(len(p.text))
	return readTable(t, p, o, nil)
}

// awkwardText has quoted line ends, long records, blank lines and now and then a fault.
func awkwardText(r *rand.Rand) string {
	lineEnd, quoted := pick(r, "\n", "\r\n", "\r"), pick(r, 1, 3, 1000)
	var text strings.Builder
	text.WriteString(pick(r, "", "\ufeff", "Title"+lineEnd) + "id,note,more" + lineEnd)
	for size := 50_000 + r.IntN(400_000); text.Len() < size; {
		note := strings.Repeat(pick(r, "x", "é", "世 "), r.IntN(20))
		switch {
		case r.IntN(4000) == 0:
			note = `"` + strings.Repeat("long, "+lineEnd, r.IntN(20_000)) + `"`
		case r.IntN(quoted) == 0:
			note = `"` + note + lineEnd + pick(r, "", `""`, "1,2,3") + `"`
		case r.IntN(30_000) == 0:
			note = pick(r, "\xff", `"open`, "ragged,", `5" disk`)
		}
		text.WriteString("7," + note + ",m" + pick(r, lineEnd, lineEnd, lineEnd, lineEnd+lineEnd))
	}
	return text.String() + pick(r, "", "8,last,m", "\x1a", "(3 rows affected)"+lineEnd)
}

func TestWindowsGiveWhatReadingInOrderDoes(t *testing.T) {
	for seed := range 150 {
		r := seeded(seed)
		text := awkwardText(r)
		o := Options{Delimiter: ",", Quote: Quoted, KeyColumns: []string{"id"}, SplitBytes: 1000 + r.IntN(pick(r, 3000, 100_000))}
		want := readTable(t, strings.NewReader(text), o, nil)
		one, many := &plainText{text: text, ahead: 1}, &plainText{text: text, ahead: 5}
		got := one.read(t, o)
		if !reflect.DeepEqual(got.err, want.err) {
			t.Fatalf("seed %d: error %v, want %v", seed, got.err, want.err)
		}
		if got.err == nil && (!reflect.DeepEqual(got.rows, want.rows) || !slices.Equal(got.lines, want.lines) || !reflect.DeepEqual(got.bad, want.bad)) {
			t.Fatalf("seed %d: %d rows with %d bad, want %d with %d, or they differ", seed, len(got.rows), len(got.bad), len(want.rows), len(want.bad))
		}
		if rest, _ := io.ReadAll(one); string(one.passed) != text || got.err == nil && len(rest) > 0 {
			t.Fatalf("seed %d: the reader did not pass each byte once", seed)
		}
		if other := many.read(t, o); !slices.Equal(other.splits, got.splits) {
			t.Fatalf("seed %d: the splits depend on how far ahead the windows are: %v and %v", seed, got.splits, other.splits)
		}
	}
}

// The window behind the first long record guesses its start only if it is read late. It ends within the second.
func TestASplitFullOfLinesEndsWhereverItsWindowDoes(t *testing.T) {
	const share, maxRows = 140_000, 1000
	text := "id,note\n"
	rowsUpTo := func(end int) { text += strings.Repeat("7,"+strings.Repeat("x", 197)+"\n", (end-len(text))/200) }
	linesUpTo := func(end, width int) {
		text += "7,\"" + strings.Repeat(strings.Repeat("y", width-1)+"\n", (end-len(text))/width) + "\"\n"
	}
	rowsUpTo(20_000)
	linesUpTo(2*share+1000, 200)
	rowsUpTo(3*share - 2000)
	linesUpTo(3*share+2*windowSlack, 7)
	rowsUpTo(5 * share)
	splitsWith := func(ahead int) []int {
		plain := &plainText{text: text, ahead: ahead}
		file, err := Open("f.csv", plain, Options{Delimiter: ",", Plain: plain, SizeHint: int64(len(text)), SplitBytes: share})
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		file.AddToRows(formats.SplitBytes / maxRows)
		return collect(t, file.Read(nil, nil), 0).splits
	}
	if one, many := splitsWith(1), splitsWith(5); len(one) < 4 || !slices.Equal(one, many) {
		t.Errorf("the splits depend on how far ahead the windows are: %v and %v", one, many)
	}
}

func TestWindowsReadNearlyAllOfAnOrdinaryFile(t *testing.T) {
	plain := &plainText{text: "id,note\n" + strings.Repeat("7,\"a, b\"\n", 200_000), ahead: 2}
	if got := plain.read(t, Options{SplitBytes: 200_000}); len(got.rows) != 200_000 || plain.overtook < len(plain.text)-3*firstReadBytes {
		t.Errorf("%d rows; windows read %d of %d bytes", len(got.rows), plain.overtook, len(plain.text))
	}
}

func TestAFailedWindowIsAFault(t *testing.T) {
	plain := &plainText{text: "id,note\n" + strings.Repeat("7,a\n", 200_000), ahead: 2, failsFrom: 300_000}
	if got := plain.read(t, Options{SplitBytes: 100_000}); got.err == nil || !strings.Contains(got.err.Error(), "the disk is gone") {
		t.Errorf("got %d rows and the error %v", len(got.rows), got.err)
	}
}
