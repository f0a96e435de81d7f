package keys

import (
	"context"
	"io"
	"strconv"
	"time"

	"github.com/factkey/factkey/convert"
	"github.com/factkey/factkey/convert/internal/dimension"
	"github.com/factkey/factkey/convert/internal/hint"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/value"
)

// Question is one key to explain.
type Question struct {
	Dimension string
	// Key has each part of the natural key as a fact's file would give it, or the value that picks a band if there is no key.
	Key []string
	// AsOf is the date or time that picks a version, by default the workspace's; for bands, a number.
	AsOf string
}

// Explain writes how a key compares, its member or versions, its near matches, and what each lookup
// of the job would do with it. Unlike Open, it takes an extract that has lost or renumbered members,
// and then says why a run would fail.
func Explain(ctx context.Context, out io.Writer, w *convert.Workspace, question Question) error {
	settings, err := settingsOf(w.Job, question.Dimension)
	if err != nil {
		return err
	}
	switch {
	case settings.IsKeyless() && len(question.Key) == 1 && question.AsOf == "":
		question.AsOf = question.Key[0]
	case settings.IsKeyless():
		return fault.New(fault.Usage, "%s has no natural key", settings.Name).Fix("give just the value that picks the band, without --as-of")
	case len(question.Key) != len(settings.NaturalKey):
		return errParts(settings, len(question.Key))
	}
	set, refusal := Open(ctx, w)
	if refusal != nil {
		set, err = openDespite(ctx, w, refusal)
	}
	if err != nil {
		return err
	}
	defer set.Close()
	return set.use(func() error {
		q := hint.Question{Job: w.Job, Output: w.Output, Dimension: set.dimensions.Named(settings.Name), Key: question.Key, AsOf: w.Time, Refusal: refusal}
		if err := readAsOf(&q, question.AsOf); err != nil {
			return err
		}
		return hint.Explain(ctx, out, q)
	})
}

// openDespite takes the extracts as `rekey --all --accept` would, if they or the job are what Open refused.
func openDespite(ctx context.Context, w *convert.Workspace, refusal error) (*Set, error) {
	if class := fault.From(refusal).Class; class != fault.Data && class != fault.Usage {
		return nil, refusal
	}
	return open(ctx, w, dimension.Lenient(w.Job))
}

func readAsOf(q *hint.Question, asOf string) error {
	if q.Dimension.Schema.Bands {
		if _, err := strconv.ParseFloat(asOf, 64); err != nil {
			return fault.New(fault.Usage, "a number picks the band of %s, and %s is none", q.Dimension.Name, fault.Quote(asOf)).
				Fix("give one such as 9.99; after a natural key, give it in --as-of")
		}
		q.Number = asOf
		return nil
	}
	if asOf == "" || asOf == job.Now {
		return nil
	}
	given, at := &formats.Column{}, &formats.Column{}
	given.AppendString(asOf)
	value.CastKey(at, given, formats.Of(formats.TimestampTZ), value.Settings{Zone: q.Job.Zone()}, nil)
	if at.IsNull(0) {
		return fault.New(fault.Usage, "--as-of is %s, which is not a date or time", fault.Quote(asOf)).Fix("write it as 2025-03-31 or \"2025-03-31 18:00:00\"")
	}
	nanos := value.NewTimeScanner(value.Settings{}).Nanos(given, 0)
	q.AsOf = time.UnixMicro(at.Int(0)).Add(time.Duration(nanos))
	return nil
}
