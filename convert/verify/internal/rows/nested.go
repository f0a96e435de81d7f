package rows

import (
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/factkey/factkey/formats"
)

// nestedLeaf reads a primitive column of a nested or rare one, some rows at a time.
type nestedLeaf struct {
	chunk file.ColumnChunkReader
	left  int64        // the entries that are not read yet
	ahead formats.Leaf // read, but not given yet
}

func openLeaf(group *file.RowGroupReader, index int) (*nestedLeaf, error) {
	description, err := group.MetaData().ColumnChunk(index)
	if err != nil {
		return nil, err
	}
	chunk, err := group.Column(index)
	if err != nil {
		return nil, err
	}
	l := &nestedLeaf{chunk: chunk, left: description.NumValues()}
	l.ahead.Values.Type = formats.Of(formats.Int64)
	physical := chunk.Type()
	if physical == parquet.Types.Int96 || physical == parquet.Types.ByteArray || physical == parquet.Types.FixedLenByteArray {
		l.ahead.Values.Type = formats.Of(formats.Binary)
	} else if physical == parquet.Types.Int32 && chunk.Descriptor().SortOrder() == schema.SortUNSIGNED {
		l.ahead.Values.Type = formats.Of(formats.Uint32)
	}
	return l, nil
}

// readNested returns the next n rows of a nested or rare column, flattened.
func (s *leafScratch) readNested(column *arrowColumn, n int) (*formats.Column, error) {
	nested := &formats.Column{Type: column.kind, Len: n}
	for _, reader := range column.nested {
		leaf, err := reader.next(s, n)
		if err != nil {
			return nil, err
		}
		// A column is held as optional, whatever its file says.
		if column.node.RepetitionType() != parquet.Repetitions.Optional {
			for i := range leaf.Definition {
				leaf.Definition[i]++
			}
		}
		nested.Leaves = append(nested.Leaves, leaf)
	}
	return flatten(nested), nil
}

// next returns the entries of some rows. Only the start of another row shows where the last one ends.
func (l *nestedLeaf) next(s *leafScratch, rows int) (formats.Leaf, error) {
	end := 0
	for started := 0; ; end++ {
		if end == len(l.ahead.Definition) {
			if l.left == 0 {
				break
			}
			if err := l.read(s, int(min(l.left, int64(max(rows-started+1, minBatchRows))))); err != nil {
				return formats.Leaf{}, err
			}
		}
		started += formats.Bit(len(l.ahead.Repetition) == 0 || l.ahead.Repetition[end] == 0)
		if started > rows {
			break
		}
	}
	all := l.ahead
	given := min(end, len(all.Repetition))
	l.ahead = formats.Leaf{Definition: all.Definition[end:], Repetition: all.Repetition[given:], Values: formats.Column{Type: all.Values.Type}}
	l.ahead.Values.AppendRows(&all.Values, window(nil, end, len(l.ahead.Definition)))
	all.Definition, all.Repetition = all.Definition[:end], all.Repetition[:given]
	return all, nil
}

func (l *nestedLeaf) read(s *leafScratch, n int) error {
	if err := s.read(l.chunk, n, &l.ahead.Values); err != nil {
		return err
	}
	if l.chunk.Descriptor().MaxDefinitionLevel() == 0 {
		clear(s.definition)
	}
	l.left, l.ahead.Definition = l.left-int64(n), append(l.ahead.Definition, s.definition...)
	if l.chunk.Descriptor().MaxRepetitionLevel() > 0 {
		l.ahead.Repetition = append(l.ahead.Repetition, s.repetition...)
	}
	return nil
}
