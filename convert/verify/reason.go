package verify

import (
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/convert/verify/internal/members"
)

// reason is how a lookup ended for one row. Up to alreadyLoaded, its number is the `type` of its exception.
type reason uint8

const (
	matched reason = iota
	blank
	inferred
	notFound
	noVersion
	invalidKey
	unreadableRow
	alreadyLoaded
	notMade // a lookup that gives one of its columns stopped the row
)

func (r reason) String() string {
	return [...]string{"matched", "blank", "inferred", "not_found", "no_version", "invalid_key", "unreadable_row", "already_loaded", "not_made"}[r]
}

// policy returns what is done with a row whose lookup ends for this reason, or "" for nothing.
func (l *lookup) policy(why reason) job.Policy {
	switch {
	case why == matched || why == notMade:
		return ""
	case why == blank:
		return l.job.OnBlank
	case l.job.OnMissing == job.Infer && why != notFound:
		return job.Unknown // a new member would be wrong
	}
	return l.job.OnMissing
}

// specialRow returns the unknown or blank member, if a miss gets one, or else members.None.
func (l *lookup) specialRow(why reason) int32 {
	switch {
	case l.policy(why) != job.Unknown:
		return members.None
	case why == blank:
		return l.members.BlankRow
	}
	return l.members.UnknownRow
}
