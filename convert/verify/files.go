package verify

import (
	"fmt"
	"maps"
	"slices"

	"github.com/factkey/factkey/convert/verify/internal/rows"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/flow"
	"github.com/factkey/factkey/formats/source"
)

// inspect finds each file, reads its footer, and compares its bytes with its digest.
func (v *verifier) inspect(files []*file) error {
	if err := v.readFooters(files); err != nil {
		return err
	}
	return v.findChanged(files)
}

// findChanged hashes some files that were located.
func (v *verifier) findChanged(files []*file) error {
	return flow.Each(v.ctx, v.options.Threads, len(files), func(i int) error {
		f, whole := files[i], files[i].whole
		if f.gone {
			return nil
		}
		whole.hashed.Do(func() { whole.intact, whole.hashErr = v.state.isIntact(f) })
		f.changed = !whole.intact || whole.hashErr != nil
		if isData(whole.hashErr) {
			return nil
		}
		return whole.hashErr
	})
}

func (v *verifier) readFooters(files []*file) error {
	return flow.Each(v.ctx, v.options.Threads, len(files), func(i int) error {
		f := files[i]
		f.inspected = true
		if err := v.state.locate(f); err != nil || f.gone {
			return err
		}
		whole := f.whole
		whole.read.Do(func() { whole.footer, whole.err = rows.ReadFooter(v.ctx, f.source) })
		f.footer = whole.footer
		if part := f.source.Range; part != nil {
			// The last part answers for any rows that the file has gained.
			f.footer.Rows = max(0, f.footer.Rows-part.First)
			if part.First+part.Rows < whole.rows {
				f.footer.Rows = min(f.footer.Rows, part.Rows)
			}
		}
		if isData(whole.err) {
			f.damage = whole.err
			return nil
		}
		return whole.err
	})
}

// countFiles counts a shared file once, however many of its parts there are.
func countFiles(files []*file) int {
	seen := map[*wholeFile]bool{}
	for _, f := range files {
		seen[f.whole] = true
	}
	return len(seen)
}

// locate finds the files that were not inspected.
func (v *verifier) locate(files []*file) error {
	for _, f := range files {
		if !f.inspected {
			if err := v.state.locate(f); err != nil {
				return err
			}
		}
	}
	return nil
}

// present returns the files that were located and are still there.
func present(files []*file) (sources []source.File) {
	for _, f := range files {
		if !f.gone {
			sources = append(sources, f.source)
		}
	}
	return sources
}

// publishedSpec reads some columns of files that factkey wrote.
func publishedSpec(fields []formats.Field) rows.Spec {
	spec := rows.Published(fields)
	spec.Arrow = true
	return spec
}

// checkFile reports a file that cannot be read or has other columns than the fields. It may lack those in folders.
func checkFile(check *Check, f *file, fields []formats.Field, inFolders []string) {
	if f.damage != nil {
		check.failUnreadable(f.damage)
	}
	if f.gone || f.damage != nil {
		return
	}
	expected, found := formats.PositionsOf(formats.Names(fields)), formats.PositionsOf(f.footer.Names)
	for _, name := range f.footer.Names {
		if expected.Of(name) < 0 {
			check.fail(Mismatch{File: f.path, Column: name}.with("no such column", "one"))
		}
	}
	for _, field := range fields {
		if found.Of(field.Name) < 0 && formats.IndexOfName(inFolders, field.Name) < 0 {
			f.damage = fmt.Errorf("%s lacks a column", f.path)
			check.fail(Mismatch{File: f.path, Column: field.Name}.with("this column", "none"))
		}
	}
}

// checkTypes reports the columns that have another meaning in a file whose bytes have changed.
func checkTypes(check *Check, f *file, fields []formats.Field) {
	if !f.changed {
		return
	}
	found := formats.PositionsOf(f.footer.Names)
	for _, field := range fields {
		if at := found.Of(field.Name); at >= 0 && meansOther(f.footer.Types[at], field.Type) {
			check.fail(Mismatch{File: f.path, Column: field.Name}.with("the type "+field.Type.String(), f.footer.Types[at].String()))
		}
	}
}

// meansOther reports whether values that convert alike would still tell a reader something else: text for a
// number, or a time without its zone.
func meansOther(found, want formats.Type) bool {
	differ := func(kind formats.Kind) bool { return (found.Kind == kind) != (want.Kind == kind) }
	return differ(formats.String) || differ(formats.TimestampTZ)
}

// checkBytes fails each file whose bytes have changed, unless all its values were recomputed.
func checkBytes(check *Check, files []*file) {
	for _, f := range files {
		if f.changed && !f.recomputed && f.damage == nil && !f.whole.isReported {
			f.whole.isReported = true
			check.fail(Mismatch{File: f.path}.with("the bytes that were committed", "others, whose values cannot all be recomputed"))
		}
	}
}

// checkForeign fails the files in a table's folder that no batch wrote. Any reader takes them for more rows.
func (v *verifier) checkForeign(check *Check, folder string) {
	for _, name := range v.state.foreign[folder] {
		if v.report.first == nil {
			v.report.remedy = "if the file is your own, move it out of the output; `factkey status` names the other causes"
		}
		check.fail(Mismatch{File: name}.with("only the files that batches wrote", "another"))
	}
	delete(v.state.foreign, folder)
}

// checkOtherFiles covers what belongs to no table of the job, and the exceptions of withdrawn loads.
func (v *verifier) checkOtherFiles() error {
	inJob := map[string]bool{}
	for _, settings := range v.job.Facts {
		inJob[settings.Name] = true
	}
	for _, l := range v.state.ordered {
		if !inJob[l.fact] && !l.withdrawn {
			v.skip(l.batch, l.fact, unavailable{reason: "the job no longer has this fact"})
		}
	}
	files := slices.DeleteFunc(v.state.publishedFiles(), func(f *file) bool { return f.inspected })
	if err := v.inspect(files); err != nil || len(files)+len(v.state.foreign) == 0 {
		return err
	}
	check := v.report.add(Check{Name: checkFiles, Detail: count(int64(countFiles(files)), "other file") + " with the committed bytes"})
	for _, f := range files {
		if f.damage != nil {
			check.failUnreadable(f.damage)
		}
	}
	checkBytes(check, files)
	for _, folder := range slices.Sorted(maps.Keys(v.state.foreign)) {
		v.checkForeign(check, folder)
	}
	return nil
}
