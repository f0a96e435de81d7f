package parquet

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
)

// fuzzFiles returns small files that have every kind of page among them.
func fuzzFiles(f *testing.F) (files [][]byte) {
	codecs, encodings, plain := compress.Codecs, parquet.Encodings, parquet.WithDictionaryDefault(false)
	for _, options := range [][]parquet.WriterProperty{
		{parquet.WithCompression(codecs.Snappy)},
		{parquet.WithCompression(codecs.Snappy), plain, parquet.WithDataPageVersion(parquet.DataPageV2)},
		{parquet.WithCompression(codecs.Zstd)},
		{parquet.WithCompression(codecs.Lz4Raw), plain},
		{},
		{plain, parquet.WithEncodingFor("id", encodings.DeltaBinaryPacked), parquet.WithEncodingFor("text", encodings.DeltaByteArray)},
		{plain, parquet.WithEncodingFor("real", encodings.ByteStreamSplit), parquet.WithEncodingFor("text", encodings.DeltaLengthByteArray)},
	} {
		files = append(files, arrowFile(f, formats.Sequence(nil, 12), options...))
	}
	return files
}

func footerStart(file []byte) int {
	return len(file) - 8 - int(binary.LittleEndian.Uint32(file[len(file)-8:]))
}

func withFooter(file, footer []byte) []byte {
	return slices.Concat(file[:footerStart(file)], footer, binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), []byte(magic))
}

// copyAndReread wants a data fault, or else a copy whose footer can be read.
func copyAndReread(t *testing.T, f *File) {
	if len(f.fields) == 0 || f.rows > 1<<16 {
		return
	}
	copied, _, err := rewrite(f, nil)
	if err != nil {
		if fault.From(err).Class != fault.Data {
			t.Fatalf("%v is not a data fault", err)
		}
		return
	}
	if again, err := open(copied); err != nil || again.rows != f.rows {
		t.Fatalf("the copy cannot be read: %v", err)
	}
	_ = eachSplit(f, func(s formats.Split, _ int) error {
		for i := range f.fields {
			_, _ = s.Column(i)
		}
		return nil
	})
}

func FuzzFooter(f *testing.F) {
	files := fuzzFiles(f)
	for i, file := range files {
		f.Add(uint8(i), file[footerStart(file):len(file)-8])
	}
	f.Fuzz(func(t *testing.T, which uint8, footer []byte) {
		file := files[int(which)%len(files)]
		opened, err := open(withFooter(file, footer))
		agreeAsSibling(t, must(open(file)), withFooter(file, footer))
		if err == nil {
			copyAndReread(t, opened)
		} else if fault.From(err).Class != fault.Data {
			t.Fatalf("%v is not a data fault", err)
		}
	})
}

// FuzzPages reads other bytes in place of one column chunk.
func FuzzPages(f *testing.F) {
	files := fuzzFiles(f)
	for i, file := range files {
		for at, c := range must(open(file)).groups[0].chunks {
			f.Add(uint8(i), uint8(at), file[c.offset:c.offset+c.size])
		}
	}
	f.Fuzz(func(t *testing.T, which, at uint8, pages []byte) {
		if h, length := parsePageHeader(pages); length > len(pages) || length > 0 && h.size < 0 {
			t.Fatalf("an impossible header: %+v", h)
		}
		file := files[int(which)%len(files)]
		opened := must(open(file))
		chunks := opened.groups[0].chunks
		c := &chunks[int(at)%len(chunks)]
		c.offset, c.size = int64(len(file)), int64(len(pages))
		opened.source = bytes.NewReader(slices.Concat(file, pages))
		copyAndReread(t, opened)
	})
}

func FuzzNativeTypes(f *testing.F) {
	f.Add(`group list{repeated "list" group{optional "element" fixed(20) decimal(45,2)}}`)
	f.Fuzz(func(t *testing.T, text string) {
		if n, err := parseNative(text); err == nil {
			if again := must(parseNative(string(n.spell(nil)))); !bytes.Equal(again.spell(nil), n.spell(nil)) {
				t.Errorf("%q is not stable", text)
			}
		}
	})
}
