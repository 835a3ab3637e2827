package report

import (
	"slices"

	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// verdict is a label that permits an action, and is safe to select on alone. It belongs to no
// family, since a family's labels may be left as they were found, and a verdict never is.
type verdict struct {
	key string
	// family is the one that decides it. decided is called only if the report has that family.
	family  Family
	decided func(Report) readiness.Verdict
}

var verdicts = []verdict{
	{wellknown.LabelUpgradeReady, ReadinessFamily, func(r Report) readiness.Verdict { return r.Readiness.Upgrade.Ready }},
	{wellknown.LabelPatchReady, ReadinessFamily, func(r Report) readiness.Verdict { return r.Readiness.Patch.Ready }},
	{wellknown.LabelReplaceReady, ReplaceFamily, func(r Report) readiness.Verdict { return r.Replace.Ready }},
}

func (v verdict) of(r Report) readiness.Verdict {
	if r.State == Current && !slices.Contains(r.Inherited, v.family) && r.has(v.family) {
		if decided := v.decided(r); slices.Contains(readiness.Verdicts(), decided) {
			return decided
		}
	}
	return readiness.Unknown
}

func (r Report) has(name Family) bool {
	for _, family := range families {
		if family.name == name {
			return family.labels(r) != nil
		}
	}
	return false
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
