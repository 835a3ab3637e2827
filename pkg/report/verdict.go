package report

import (
	"cmp"
	"slices"

	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/replace"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// verdict is a label that permits an action, and is safe to select on alone. It belongs to no
// family, since a family's labels may be left as they were found, and a verdict never is.
type verdict struct {
	key string
	// decided is empty if the report has nothing to go by.
	decided func(Report) readiness.Verdict
}

var verdicts = []verdict{
	{wellknown.LabelUpgradeReady, func(r Report) readiness.Verdict { return r.Readiness.Answer(readiness.Minor).Ready }},
	{wellknown.LabelPatchReady, func(r Report) readiness.Verdict { return r.Readiness.Answer(readiness.Patch).Ready }},
	{wellknown.LabelReplaceReady, func(r Report) readiness.Verdict { return cmp.Or(r.Replace, &replace.Status{}).Ready }},
}

func (v verdict) of(r Report) readiness.Verdict {
	if decided := v.decided(r); r.State == Current && slices.Contains(readiness.Verdicts(), decided) {
		return decided
	}
	return readiness.Unknown
}

// IsVerdict reports whether a label key is that of a verdict. Only the value "true" permits anything.
func IsVerdict(key string) bool {
	return slices.ContainsFunc(verdicts, func(v verdict) bool { return v.key == key })
}

// WithoutVerdicts returns r with its facts as they are and every verdict unknown. Whoever gives a
// report any state but Current must call it, so that the report says what its labels say.
func (r Report) WithoutVerdicts() Report {
	r.Readiness, r.Replace = r.Readiness.WithoutVerdicts(), r.Replace.WithoutVerdict()
	return r
}
