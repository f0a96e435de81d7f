package verify

import (
	"errors"
	"fmt"
	"slices"

	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/convert/verify/internal/rows"
	"github.com/factkey/factkey/formats/flow"
)

// fact is the verification of one fact.
type fact struct {
	run   *verifier
	job   *job.Fact
	shape *factShape
	loads []*load // in load order, in scope or not

	checks  map[string]*Check
	scanner rows.Scanner[chunk]
	keys    []*keyCheck
	sampler sampler
	unique  *uniqueCheck // nil without `unique`
	// covered counts the latest batch's inputs by their control file. It is made on first use.
	covered map[string]int
	// What the checks have covered.
	compared, rederived, keyed, logged, searched, sought, lapsed, owned, controlled int64
}

func (v *verifier) checkFact(settings *job.Fact) error {
	f := &fact{run: v, job: settings, shape: v.state.facts[settings.Name], loads: v.state.loadsOf(settings.Name), checks: map[string]*Check{}}
	if f.shape == nil {
		return nil
	}
	f.scanner.Threads = v.options.Threads
	loads := slices.DeleteFunc(slices.Clone(f.loads), func(l *load) bool { return !v.covers(l) })
	var facts, others []*file
	for _, l := range loads {
		for _, a := range loadAreas {
			if a == factsArea {
				facts = append(facts, l.files[a]...)
			} else {
				others = append(others, l.files[a]...)
			}
		}
	}
	files := slices.Concat(facts, others)
	if err := v.readFooters(files); err != nil {
		return err
	}
	if err := v.findChanged(others); err != nil {
		return err
	}
	f.checkFilesAndCounts(loads, countFiles(files))
	if err := f.checkTables(); err != nil {
		return err
	}
	f.sampler = newSampler(v.options, loads)
	// One core hashes a whole file, so the large ones are hashed beside the checks, which do not ask if they have changed.
	if err := flow.All(v.ctx, v.options.Threads, func() error { return f.checkLoads(loads) }, func() error { return v.findChanged(facts) }); err != nil {
		return err
	}
	f.checkChangedFiles(loads)
	f.describeChecks()
	return nil
}

func (f *fact) checkChangedFiles(loads []*load) {
	check := f.check(checkFiles)
	for _, l := range loads {
		for _, a := range loadAreas {
			if !l.hasChanged(a) {
				continue
			}
			for _, file := range l.files[a] {
				checkTypes(check, file, fieldsIn(a, f.shape))
			}
			checkBytes(check, l.files[a])
		}
	}
}

// check returns one of the fact's checks. It is part of the report from its first use.
func (f *fact) check(name string) *Check {
	if f.checks[name] == nil {
		f.checks[name] = f.run.report.add(Check{Name: name, Fact: f.job.Name})
	}
	return f.checks[name]
}

// published returns the files that a load has in the tables.
func (l *load) published() (files []*file) {
	for _, a := range loadAreas {
		files = append(files, l.files[a]...)
	}
	return files
}

// rowsIn returns how many rows a load should have in a folder.
func (l *load) rowsIn(a area) int64 {
	switch {
	case a == factsArea:
		return l.counts.Written
	case l.retried[a]:
		return 0
	case a == rejectedArea:
		return l.counts.Rejected
	case a == exceptionsArea:
		return l.exceptions
	}
	return l.counts.Held
}

func (f *fact) checkFilesAndCounts(loads []*load, files int) {
	fileCheck, rowCheck := f.check(checkFiles), f.check(checkRows)
	for _, a := range []area{factsArea, heldArea, rejectedArea} {
		f.run.checkForeign(fileCheck, a.Folder(f.job.Name))
	}
	var total counts
	for _, l := range loads {
		n := l.counts
		total.Add(n)
		accounted := n.Written + n.Held + n.Rejected + n.Filtered + n.AlreadyLoaded
		if accounted != n.Read+n.Retried {
			rowCheck.fail(Mismatch{File: l.input}.with(count(n.Read+n.Retried, "row")+" accounted for", count(accounted, "row")))
		}
		for _, a := range loadAreas {
			f.checkFilesIn(l, a)
		}
	}
	fileCheck.Detail = count(int64(files), "file") + " with the recorded columns, and the committed bytes or values"
	rowCheck.Detail = fmt.Sprintf("%d read + %d retried = %d written + %d held + %d rejected + %d filtered + %d already loaded",
		total.Read, total.Retried, total.Written, total.Held, total.Rejected, total.Filtered, total.AlreadyLoaded)
}

func (f *fact) checkFilesIn(l *load, a area) {
	var inFolders []string
	if a == factsArea {
		inFolders = f.shape.PartitionBy
	}
	var found int64
	for _, file := range l.files[a] {
		checkFile(f.check(checkFiles), file, fieldsIn(a, f.shape), inFolders)
		if file.gone || file.damage != nil {
			found += file.rows
		} else {
			found += file.footer.Rows
		}
	}
	if found != l.rowsIn(a) {
		expected := fmt.Sprintf("%s from batch %d in %s", count(l.rowsIn(a), "row"), l.batch, a.Folder(f.job.Name))
		f.check(checkRows).fail(Mismatch{File: l.input}.with(expected, fmt.Sprint(found)))
	}
}

// checkLoads recomputes each load that it can, and checks the keys of the others in their published rows.
func (f *fact) checkLoads(loads []*load) error {
	f.unique = newUniqueCheck(f, loads)
	defer f.unique.close()
	for _, l := range loads {
		if !slices.ContainsFunc(l.published(), func(file *file) bool { return file.damage != nil }) {
			if err := f.check(checkFiles).failIfData(f.checkLoad(l)); err != nil {
				return err
			}
		}
		f.finishProgress(l)
	}
	if err := f.judge(f.keys...); err != nil {
		return err
	}
	return f.unique.judge()
}

func (f *fact) checkLoad(l *load) error {
	if f.run.inScope(l.batch) {
		err := f.recompute(l)
		why, isUnavailable := errors.AsType[unavailable](err)
		if !isUnavailable {
			return err
		}
		f.run.skip(l.batch, f.job.Name, why)
	}
	if err := f.checkPublishedDerived(l); err != nil {
		return err
	}
	return f.checkPublishedKeys(l)
}

func (f *fact) describeChecks() {
	details := map[string]string{
		checkValues:     count(f.compared, "row") + " compared with the inputs",
		checkControl:    count(f.controlled, "file") + " held against the control totals",
		checkExceptions: count(f.logged, "exception") + " compared with the recomputed ones",
		checkKeys:       fmt.Sprintf("%s recomputed for %s", count(int64(len(f.job.Lookups)), "lookup"), count(f.keyed, "row")) + f.sampler.describe(),
		checkMembers:    count(f.sought, "key") + " sought in the extracts and inferred/",
		checkOwners:     count(f.owned, "key") + " held against the remembered members",
		checkRekey:      count(f.searched, "row") + " searched for keys that a rekey should have changed",
	}
	if f.rederived > 0 {
		details[checkValues] += "; derived columns recomputed from " + count(f.rederived, "published row")
	}
	if f.lapsed > 0 {
		details[checkMembers] += fmt.Sprintf("; %d are in neither, but the extracts have changed since they were looked up", f.lapsed)
	}
	for name, detail := range details {
		check := f.checks[name]
		if check != nil {
			check.Detail = detail
		}
	}
}
