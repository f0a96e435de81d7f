package source_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/zeebo/xxh3"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/csv"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/source"
	"github.com/factkey/factkey/formats/store"
)

func contentOf(text string) source.Content {
	return source.Content{Size: int64(len(text)), Hash: fmt.Sprintf("%x", xxh3.HashString128(text).Bytes())}
}

func numbered(rows int) string {
	var text strings.Builder
	text.WriteString("id,name\n")
	for i := range rows {
		fmt.Fprintf(&text, "%d,name %d\n", i, i*7919%1000)
	}
	return text.String()
}

func TestContentIsThatOfTheDecompressedBytes(t *testing.T) {
	for name, compress := range codecs {
		for _, text := range []string{"", "id\n", numbered(40_000)} {
			// Codecs allow one stream after another, as `cat` joins them.
			f := oneFile(t, "drop.dat", compress(text[:len(text)/2])+compress(text[len(text)/2:]))
			stream := must(source.Bytes(t.Context(), f))
			equal(t, []source.Content{contentOf(string(must(io.ReadAll(stream)))), must(source.Hash(t.Context(), f))}, contentOf(text), contentOf(text))
			check(stream.Close())

			table := must(source.Open(t.Context(), f, csv.Options{SplitBytes: 50_000}))
			check(source.Each(t.Context(), must(table.Read(table.Fields(), 0)), 3, func(int, formats.Split, int) error { return nil }))
			if got := must(table.Content()); got != contentOf(text) || table.Progress() != f.Info.Size {
				t.Errorf("%s: content %v and progress %d of %d", name, got, table.Progress(), f.Info.Size)
			}
			check(table.Close())
		}
	}
}

func TestContentOfParquet(t *testing.T) {
	data := parquetOf(fieldsOf("id int64"), []string{"1", "2"})
	f := oneFile(t, "no-extension", data)
	table := must(source.Open(t.Context(), f, csv.Options{}))
	defer table.Close()
	if table.IsCSV() || table.Rows() != 2 {
		t.Errorf("CSV: %v, rows: %d", table.IsCSV(), table.Rows())
	}
	equal(t, []source.Content{must(table.Content()), must(source.Hash(t.Context(), f))}, contentOf(data), contentOf(data))
}

func TestCutOrDamagedStreamsAreDataFaults(t *testing.T) {
	text := numbered(40)
	for _, compress := range []func(string) string{gzipped, zstded} {
		whole := compress(text)
		damaged := []string{whole[:len(whole)/2] + "\xff\xff" + whole[len(whole)/2+2:], whole + "junk that follows"}
		for size := 4; size < len(whole); size++ {
			damaged = append(damaged, whole[:size])
		}
		for size := 1; size < 20; size++ {
			damaged = append(damaged, whole+whole[:size])
		}
		files := tree{}
		for i, data := range damaged {
			files[fmt.Sprintf("%03d-%d.csv", i, len(data)-len(whole))] = data
		}
		for _, f := range files.find(t) {
			_, err := read(t, f, csv.Options{}, fieldsOf("id int64"), 0)
			wantFault(t, err, fault.Data, f.Name, "data is")
		}
	}
}

var errStore = errors.New("connection reset")

// failingStore breaks each stream halfway.
type failingStore struct{ store.Store }

type failingFile struct{ store.File }

func (s failingStore) Open(ctx context.Context, name string) (store.File, error) {
	file, err := s.Store.Open(ctx, name)
	return failingFile{file}, err
}

func (f failingFile) Stream() io.ReadCloser {
	return io.NopCloser(io.MultiReader(io.LimitReader(f.File.Stream(), f.Info().Size/2), iotest.ErrReader(errStore)))
}

func TestStoreErrorsStayIOFaults(t *testing.T) {
	for _, compress := range codecs {
		f := oneFile(t, "a.csv", compress(numbered(5000)))
		f.Store = failingStore{f.Store}
		_, err := read(t, f, csv.Options{}, fieldsOf("id int64"), 0)
		wantFault(t, err, fault.IO, "a.csv", errStore.Error())
		_, err = source.Hash(t.Context(), f)
		wantFault(t, err, fault.IO, "a.csv", errStore.Error())
	}
}

func TestHashStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for name, compress := range codecs {
		if _, err := source.Hash(ctx, oneFile(t, "a.csv", compress("a\n1\n"))); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestCloseStopsReadingAhead(t *testing.T) {
	f := oneFile(t, "a.csv.gz", strings.Repeat(gzipped(strings.Repeat("1,2\n", 1<<18)), 4000))
	table := must(source.Open(t.Context(), f, csv.Options{}))
	check(table.Close())
	if table.Progress() > f.Info.Size/10 {
		t.Errorf("read %d of %d bytes", table.Progress(), f.Info.Size)
	}
}

func TestGrew(t *testing.T) {
	data := parquetOf(fieldsOf("id int64"), []string{"1"})
	for _, c := range []struct {
		old, now string
		want     source.Growth
	}{
		{"a\n1\n", "a\n1\n2\n", source.Grown},
		{"a\r\n1\r", "a\r\n1\r\n2", source.Grown},
		{"a\n1", "a\n1\n2", source.Grown},
		{"a\n1", "a\n1", source.Grown},
		{"", "a\n1", source.Grown},
		{"a\n1", "a\n12\n", source.GrownMidRecord},
		{"a\n1\n", "a\n2\n3\n", source.Rewritten},
		{"a\n1\n", "a\n", source.Rewritten},
		{"\xff\xfea\x00\n\x00", "\xff\xfea\x00\n\x001\x00", source.Grown},
		{"\xfe\xff\x00a", "\xfe\xff\x00a\x00\n\x001", source.Grown},
		{"\xfe\xff\x4e\n", "\xfe\xff\x4e\n\x001", source.GrownMidRecord}, // U+4E0A is no line end
	} {
		for name, compress := range codecs {
			if got := must(source.Grew(t.Context(), oneFile(t, "a.csv", compress(c.now)), contentOf(c.old))); got != c.want {
				t.Errorf("%s, %q to %q: got %d, want %d", name, c.old, c.now, got, c.want)
			}
		}
	}
	equal(t, []source.Growth{must(source.Grew(t.Context(), oneFile(t, "a.parquet", data+"\n"), contentOf(data)))}, source.Rewritten)
}

func BenchmarkHash(b *testing.B) {
	text := numbered(1_000_000)
	for name, compress := range codecs {
		b.Run(name, func(b *testing.B) {
			f := oneFile(b, "a.csv", compress(text))
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				must(source.Hash(b.Context(), f))
			}
		})
	}
}

func TestContentOfAFileThatIsReadAhead(t *testing.T) {
	text := numbered(1_500_000)
	f := oneFile(t, "drop.csv", text)
	table := must(source.Open(t.Context(), f, csv.Options{}))
	defer table.Close()
	total := 0
	check(source.Each(t.Context(), must(table.Read(table.Fields(), 0)), 1, func(_ int, _ formats.Split, rows int) error {
		total += rows
		return nil
	}))
	if got := must(table.Content()); got != contentOf(text) || total != 1_500_000 {
		t.Errorf("%d rows, and the content %v", total, got)
	}
}
