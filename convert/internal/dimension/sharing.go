package dimension

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/lookup"
)

// keySpace is the surrogate keys of one table of the warehouse, which several dimensions may read.
type keySpace struct {
	name       string // see txlog.Dimension.KeySpace
	counter    lookup.Counter
	specials   []special
	registries []*registry
}

// special is an unknown or blank member that facts use.
type special struct {
	key   string
	owner *Issuer // of the dimension whose inferred/ folder holds it; nil if the extract does
	isNew bool
}

func (s *keySpace) hasSpecial(key string) bool {
	return slices.ContainsFunc(s.specials, func(known special) bool { return known.key == key })
}

func (s *keySpace) useRangeOf(earlier *txlog.Dimension) {
	s.counter.Use(earlier.Lowest)
	s.counter.Use(earlier.Highest)
}

// registry holds the inferred members of the dimensions in which one natural key means one member:
// those with one table and one way of comparing keys, unless different filters make them different
// sets of rows.
type registry struct {
	space            *keySpace
	keyRules, filter string

	dimensions []*Dimension
	ledger     *lookup.Ledger
	// For each member: the dimension that met it first, the batch, and whether it kept a key that the extract had given it.
	owners, batches []int32
	kept            []bool
	earlier         int // how many members earlier batches inferred
	// earlierCodes and earlierByKey describe those. They can be read while the ledger grows.
	earlierCodes []*formats.Column
	earlierByKey func() map[lookup.Surrogate]int
	// departed gives, by folded code, the keys of the members that have left the extract, oldest first.
	departed map[string][]departure
}

// freeze notes that the ledger has all the keys of earlier batches.
func (r *registry) freeze() {
	r.earlier = r.ledger.Len()
	// The ledger only appends, so copies of its columns go on showing these rows.
	r.earlierCodes = nil
	for _, part := range r.ledger.Key {
		r.earlierCodes = append(r.earlierCodes, new(*part))
	}
	keys := new(*r.ledger.Surrogate)
	r.earlierByKey = sync.OnceValue(func() map[lookup.Surrogate]int {
		members := make(map[lookup.Surrogate]int, keys.Len)
		for member := keys.Len - 1; member >= 0; member-- {
			members[lookup.SurrogateAt(keys, member)] = member
		}
		return members
	})
}

func (r *registry) add(owner int32, batch int, isKept bool) {
	r.kept = append(r.kept, isKept)
	r.owners = append(r.owners, owner)
	r.batches = append(r.batches, int32(batch))
}

func (r *registry) admits(filter string) bool {
	return filter == "" || r.filter == "" || r.filter == filter
}

// filter spells the dimension's `where`.
func (d *Dimension) filter() string {
	if len(d.Settings.Where) == 0 {
		return ""
	}
	return fmt.Sprintf("%q", d.Settings.Where)
}

// registryFor returns the registry that a dimension shares, or else a new one.
func (s *keySpace) registryFor(d *Dimension) *registry {
	var types []formats.Type
	for _, field := range d.Schema.KeyFields() {
		types = append(types, field.Type)
	}
	rules, surrogate := d.Schema.Rules(), d.Schema.Unknown.Type
	keyRules := fmt.Sprintf("%q %v %v %v", txlog.RulesOf(d.Settings).KeyDefinition(), rules, types, surrogate)
	at := slices.IndexFunc(s.registries, func(r *registry) bool { return r.keyRules == keyRules && r.admits(d.filter()) })
	if at < 0 {
		at = len(s.registries)
		s.registries = append(s.registries, &registry{space: s, keyRules: keyRules, ledger: lookup.NewLedger(rules, types, surrogate), departed: map[string][]departure{}})
	}
	shared := s.registries[at]
	if shared.filter == "" {
		shared.filter = d.filter()
	}
	shared.dimensions = append(shared.dimensions, d)
	return shared
}

// loadIssuers gives each dimension that has a surrogate key its issuer, with the keys of earlier batches.
func (s *Set) loadIssuers(ctx context.Context) error {
	spaces := s.keySpaces()
	for number, d := range s.All {
		if d.Schema.Surrogate < 0 {
			continue
		}
		shared := spaces[d].registryFor(d)
		d.Issuer = &Issuer{
			Ledger: shared.ledger, dimension: d, number: int32(number), batch: s.workspace.Output.State.Batch + 1,
			registry: shared, numbering: d.Schema.Numbering, journal: &s.journal, files: keyFiles{apart: map[int32]bool{}},
		}
		d.Issuer.numbering.Counter = &shared.space.counter
		d.Issuer.numbering.IsTaken = d.Issuer.isRetired
	}
	for _, d := range s.All {
		if d.Issuer == nil {
			continue
		}
		if err := s.inherit(ctx, d, d.Name); err != nil {
			return err
		}
	}
	return s.adoptOrphans(ctx)
}

// keySpaces puts two dimensions in one space if they read the same table, or ever have.
func (s *Set) keySpaces() map[*Dimension]*keySpace {
	state := s.workspace.Output.State
	tableOf := func(surrogate string, files []string) string {
		return txlog.Chain(formats.NameKey(surrogate), files...)
	}
	spaces, byLink := map[*Dimension]*keySpace{}, map[string]*keySpace{}
	for _, d := range s.All {
		if d.Schema.Surrogate < 0 {
			continue
		}
		var files []string
		for _, file := range d.Extract.Files {
			files = append(files, file.Name)
		}
		space := &keySpace{name: fmt.Sprintf("%s@%d", d.Name, state.Batch+1)}
		links := []string{"reads " + tableOf(d.Settings.SurrogateKey, files)}
		if earlier := state.Dimensions[d.Name]; earlier != nil && earlier.Rules.SurrogateKey == formats.NameKey(d.Settings.SurrogateKey) {
			files = nil
			for _, input := range earlier.Extract {
				files = append(files, input.Name)
			}
			space.name = cmp.Or(earlier.KeySpace, tableOf(earlier.Rules.SurrogateKey, files))
			links = append(links, "shared "+space.name)
		}
		for _, link := range links {
			if known := byLink[link]; known != nil {
				replaceValues(spaces, space, known)
				replaceValues(byLink, space, known)
				space = known
			}
			byLink[link] = space
		}
		spaces[d] = space
	}
	return spaces
}

func replaceValues[K comparable](spaces map[K]*keySpace, old, with *keySpace) {
	for key, space := range spaces {
		if space == old {
			spaces[key] = with
		}
	}
}

// adoptOrphans passes the keys of a dimension that was renamed or removed to one that has the same members.
func (s *Set) adoptOrphans(ctx context.Context) error {
	state := s.workspace.Output.State
	for _, name := range slices.Sorted(maps.Keys(state.Dimensions)) {
		if slices.ContainsFunc(s.workspace.Job.Dimensions, func(d job.Dimension) bool { return d.Name == name }) {
			continue
		}
		orphan, isAdopted := state.Dimensions[name], false
		for _, d := range s.All {
			if d.Issuer == nil || !d.readsTableOf(orphan, state.Dimensions[d.Name]) {
				continue
			}
			d.Issuer.registry.space.useRangeOf(orphan)
			if isAdopted || !d.hasKeyColumns(orphan.Rules.NaturalKey) || !d.Issuer.registry.admits(orphan.Filter) {
				continue
			}
			isAdopted = true
			d.Issuer.files.adopted = append(d.Issuer.files.adopted, name)
			if err := s.inherit(ctx, d, name); err != nil {
				return err
			}
		}
	}
	return nil
}

// readsTableOf reports whether the dimension reads, or last read, the files that another once did.
func (d *Dimension) readsTableOf(other, ownEarlier *txlog.Dimension) bool {
	first := other.Extract[0].Name
	sameFile := first == d.Extract.Files[0].Name || ownEarlier != nil && first == ownEarlier.Extract[0].Name
	return sameFile && other.Rules.SurrogateKey == formats.NameKey(d.Settings.SurrogateKey)
}

// hasKeyColumns reports whether a natural key of earlier batches is still the dimension's. A
// column that the extract no longer has was renamed.
func (d *Dimension) hasKeyColumns(names []string) bool {
	if isKeyless := slices.Equal(names, []string{txlog.KeylessField().Name}); isKeyless || d.Settings.IsKeyless() {
		return d.Settings.IsKeyless() && (isKeyless || len(names) == 0)
	}
	return len(names) == len(d.Schema.Key) && !slices.ContainsFunc(names, func(name string) bool {
		at := formats.IndexOfField(d.Schema.Columns, name)
		return at >= 0 && !slices.Contains(d.Schema.Key, at)
	})
}

// inherit makes the keys that were issued under a name those of a dimension.
func (s *Set) inherit(ctx context.Context, d *Dimension, name string) error {
	out, shared := s.workspace.Output, d.Issuer.registry
	if earlier := out.State.Dimensions[name]; earlier != nil {
		shared.space.useRangeOf(earlier)
		for _, key := range earlier.Special {
			// A refresh writes these anew when they are used, or at once if some facts are not refreshed.
			isKept := !d.isRebuilt || (!s.options.Refresh || s.leavesFacts()) && (key == d.Settings.UnknownKey || key == d.Settings.BlankKey)
			if isKept && !shared.space.hasSpecial(key) {
				shared.space.specials = append(shared.space.specials, special{key: key, owner: d.Issuer, isNew: d.isRebuilt})
			}
		}
	}
	for _, file := range out.State.FilesIn(txlog.Keys, name) {
		if err := d.Issuer.readKeys(ctx, out, file); err != nil {
			return err
		}
	}
	shared.freeze()
	return nil
}

// leavesFacts reports whether the output has facts that the job no longer names.
func (s *Set) leavesFacts() bool {
	published, named := s.workspace.Output.State.Facts, 0
	for _, fact := range s.workspace.Job.Facts {
		named += formats.Bit(published[fact.Name] != nil)
	}
	return named < len(published)
}
