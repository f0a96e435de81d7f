package verify

import (
	"maps"

	"github.com/factkey/factkey/convert/verify/internal/rows"
	"github.com/factkey/factkey/convert/verify/internal/rules"
	"github.com/factkey/factkey/formats"
)

// issuedKeys is a batch of the keys that the state records as issued.
type issuedKeys struct {
	parts                       []*formats.Column // of the natural key, as first seen
	keys                        formats.Column    // the same, folded
	surrogates, starts, batches *formats.Column
	kept                        *formats.Column // true for a key that was its member's own
	// void marks the keys that stand for nobody: the types have changed, or they were revoked.
	void, revoked []bool
	// recoded marks those whose codes have been corrected since. They have the new ones in keys.
	recoded []bool
}

// scanIssued passes the keys that a dimension has issued to visit, in order. It may leave out those from before a batch.
func (v *verifier) scanIssued(d *dimension, keyer rules.Keyer, since int, visit func(*issuedKeys)) error {
	files := v.state.files[keysArea.Folder(d.job.Name)]
	fields, parts := issuedFields(d.keyFields(), d.surrogateType()), len(d.keyFields())
	if err := v.requireIntact(files, "issued keys"); err != nil {
		return err
	}
	revoked, recoded := map[revokedKey]bool{}, map[string][]recoding{}
	for _, twin := range d.twins() {
		codes, err := v.readCodes(twin)
		if err != nil {
			return err
		}
		maps.Copy(revoked, codes.revoked)
		maps.Copy(recoded, codes.recoded)
	}
	var current []*file
	for _, f := range files {
		// Keys that were issued under another natural key stay on file.
		stored := formats.PositionsOf(f.footer.Names)
		wanted := len(fields)
		if stored.Of(fields[wanted-1].Name) < 0 {
			wanted-- // older files do not say which keys were kept
		}
		if f.batch >= since && len(stored) == wanted && hasAll(stored, formats.Names(d.keyFields())) {
			current = append(current, f)
		}
	}
	type item = rows.Item[issuedKeys]
	fold := func(it *item) error {
		s, columns := &it.Scratch, it.Batch.Columns
		s.parts, s.surrogates, s.starts, s.batches = columns[:parts], columns[parts], columns[parts+1], columns[parts+2]
		s.kept = columns[parts+3]
		keyer.Fold(&s.keys, s.parts)
		s.void, s.revoked = formats.Resize(s.void, it.Batch.Len), formats.Resize(s.revoked, it.Batch.Len)
		s.recoded = formats.Resize(s.recoded, it.Batch.Len)
		for row := range s.void {
			s.recoded[row] = len(recoded) > 0 && s.recode(row, recoded)
			s.revoked[row] = len(revoked) > 0 && revoked[revokedKeyAt(&s.keys, s.surrogates, row)]
			s.void[row] = s.revoked[row] || s.surrogates.IsNull(row) || len(s.keys.Bytes(row)) == 0
		}
		return nil
	}
	scanner := rows.Scanner[issuedKeys]{Threads: v.options.Threads}
	spec := publishedSpec(fields)
	spec.Columns[len(fields)-1].Optional = true
	return scanner.Scan(rows.NewReader(v.ctx, spec, present(current)...),
		rows.Stage[issuedKeys]{Do: fold},
		rows.Stage[issuedKeys]{Ordered: true, Do: func(it *item) error {
			visit(&it.Scratch)
			return nil
		}})
}

// recode gives a key the code that its own was corrected to, and reports whether there is one.
func (i *issuedKeys) recode(row int, recoded map[string][]recoding) (found bool) {
	for _, step := range recoded[string(rules.AppendValue(nil, i.surrogates, row))] {
		if step.old == string(i.keys.Bytes(row)) {
			start := len(i.keys.Data)
			i.keys.Data = append(i.keys.Data, step.now...)
			i.keys.Spans[row] = formats.SpanFrom(start, i.keys.Data)
			found = true
		}
	}
	return found
}

func hasAll(positions formats.Positions, names []string) bool {
	for _, name := range names {
		if positions.Of(name) < 0 {
			return false
		}
	}
	return true
}

func (i *issuedKeys) isKept(row int) bool { return !i.kept.IsNull(row) && i.kept.Int(row) != 0 }
