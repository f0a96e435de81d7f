package export

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"sync/atomic"

	"github.com/factkey/factkey/convert/internal/table"
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/csv"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/flow"
	"github.com/factkey/factkey/formats/parquet"
	"github.com/factkey/factkey/formats/source"
)

// published is a file of the output, and where it was found.
type published struct {
	file   txlog.File
	source source.File
}

// find locates some files. It returns apart those that were moved away.
func (e *exporter) find(ctx context.Context, files []txlog.File) (found []published, away []txlog.File, err error) {
	all, isAway := make([]published, len(files)), make([]bool, len(files))
	err = flow.Each(ctx, 2*e.workspace.Threads, len(files), func(i int) error {
		located, err := e.workspace.Output.Source(ctx, files[i])
		if errors.Is(err, fs.ErrNotExist) {
			isAway[i] = true
			return nil
		} else if err != nil {
			return err
		}
		all[i] = published{file: files[i], source: located}
		return nil
	})
	for i, file := range files {
		if isAway[i] {
			away = append(away, file)
		} else {
			found = append(found, all[i])
		}
	}
	return found, away, err
}

func errAltered(state *txlog.State, file txlog.File) error {
	return fault.New(fault.Data, "this file is no longer the one that was published, and the export needs it").In(file.Path).
		Fix("put the original back from a backup; failing that, move this one out of the output, then %s", state.ReloadRemedy(file))
}

func errAway(state *txlog.State, file txlog.File) error {
	if file.Outdated {
		return fault.New(fault.Data, "the export needs this file, which was away when a batch rewrote its table").In(file.Path).
			Fix("%s", state.RefitRemedy(file))
	}
	return fault.New(fault.Data, "the export needs this file, which is no longer in the output").In(file.Path).
		Fix("put it back; if the warehouse has its rows already, give the warehouse's batch as --since; if it is lost, %s", state.ReloadRemedy(file))
}

// piece is a split of one of a table's files, with its worker's memory.
type piece struct {
	split formats.Split
	from  *openFile
	start int64 // the number of its first row within the file
	rows  int

	encoder csv.Encoder
	text    []byte
	spelled []formats.Column // the text of Opaque columns
	scratch []byte
}

// columns decodes the split's first n columns, with text in place of those that are Opaque.
func (p *piece) columns(n int) (table.Columns, error) {
	columns, err := table.ColumnsOf(p.split, n)
	if err != nil {
		return nil, err
	}
	if bad := p.split.Bad(); len(bad) > 0 {
		return nil, bad[0].Fault
	}
	p.spelled = formats.Resize(p.spelled, n)
	for i, column := range columns {
		if column.Type.Kind != formats.Opaque {
			continue
		}
		if err := parquet.OpaqueText(&p.spelled[i], column); err != nil {
			return nil, err
		}
		columns[i] = &p.spelled[i]
	}
	return columns, nil
}

// openFile is closed by the last of its users: the scanner, and each piece.
type openFile struct {
	file   txlog.File
	table  *source.Table
	reader formats.Reader
	passed int64 // rows
	users  atomic.Int32
}

func (f *openFile) release() {
	if f.users.Add(-1) == 0 {
		_ = f.table.Close() // it was only read
	}
}

// scanner cuts many files into one sequence of pieces, so that small files keep all cores busy too.
type scanner struct {
	state   *txlog.State
	files   []published
	fields  []formats.Field
	current *openFile
}

func (e *exporter) scan(ctx context.Context, files []published, fields []formats.Field, stages ...flow.Stage[piece]) error {
	// The check runs beside the scan: a failed export leaves no file. Its error explains any that the scan meets.
	var errs [2]error
	tasks := [...]func() error{func() error { return e.checkIntact(ctx, files) }, func() error { return e.scanFiles(ctx, files, fields, stages) }}
	err := flow.Each(ctx, len(tasks), len(tasks), func(i int) error {
		errs[i] = tasks[i]()
		return nil
	})
	return cmp.Or(errs[0], errs[1], err)
}

// checkIntact makes sure that files hold what was committed.
func (e *exporter) checkIntact(ctx context.Context, files []published) error {
	return flow.Each(ctx, e.workspace.Threads, len(files), func(i int) error {
		if intact, err := txlog.IsIntact(ctx, files[i].source, files[i].file); err != nil || intact {
			return err
		}
		return errAltered(e.workspace.Output.State, files[i].file)
	})
}

func (e *exporter) scanFiles(ctx context.Context, files []published, fields []formats.Field, stages []flow.Stage[piece]) error {
	s := &scanner{state: e.workspace.Output.State, files: files, fields: fields}
	defer s.closeCurrent()
	return flow.Pipeline[piece]{
		Next:   func(p *piece) error { return s.next(ctx, p) },
		Stages: stages,
		Done: func(p *piece) {
			p.split.Release()
			p.from.release()
		},
	}.Run(ctx, e.workspace.Threads)
}

func (s *scanner) next(ctx context.Context, p *piece) error {
	for {
		if s.current == nil {
			if err := s.openNext(ctx); err != nil {
				return err
			}
		}
		split, err := s.current.reader.Next()
		if err == io.EOF { //nolint:errorlint // a wrapped one is a fault of the file
			s.closeCurrent()
			continue
		} else if err != nil {
			return err
		}
		rows, err := split.Decode() // for Parquet, this only counts
		if err != nil {
			split.Release()
			return err
		}
		p.split, p.from = split, s.current
		p.start, p.rows = s.current.passed, rows
		s.current.passed += int64(rows)
		s.current.users.Add(1)
		return nil
	}
}

func (s *scanner) openNext(ctx context.Context) error {
	if len(s.files) == 0 {
		return io.EOF
	}
	next := s.files[0]
	s.files = s.files[1:]
	opened, err := source.Open(ctx, next.source, csv.Options{})
	if err != nil {
		return err
	}
	s.current = &openFile{file: next.file, table: opened}
	s.current.users.Add(1)
	if opened.IsCSV() || opened.Rows() != next.file.Rows {
		return errAltered(s.state, next.file) // one of format 1 has no digest to show it
	}
	// The text of a split is made in one piece, which has room to grow.
	s.current.reader, err = opened.ReadFor(formats.DemandOfAll(len(s.fields), formats.ColumnDemand{Copies: 2}), s.fields, 0)
	return err
}

func (s *scanner) closeCurrent() {
	if s.current != nil {
		s.current.release()
		s.current = nil
	}
}
