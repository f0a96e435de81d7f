package verify

import "math/rand/v2"

// sampler picks some of a known number of rows as they go by, each as likely as any other.
type sampler struct {
	partial             bool
	total, left, wanted int64
}

// newSampler takes every row of a fact that is filtered, unique or partitioned: there a row's place in
// the output cannot be told without its lookups.
func (c *comparison) newSampler() sampler {
	s := sampler{wanted: c.options.Sample}
	for _, in := range c.pending {
		s.total += in.Counts.Read
	}
	s.left, s.partial = s.total, s.wanted > 0 && s.wanted < s.total && len(c.Where)+len(c.Unique)+len(c.shape.PartitionBy) == 0
	return s
}

func (s *sampler) takes(random *rand.Rand) bool {
	if !s.partial {
		return true
	}
	taken := random.Int64N(max(1, s.left)) < s.wanted
	if s.left--; taken {
		s.wanted--
	}
	return taken
}
