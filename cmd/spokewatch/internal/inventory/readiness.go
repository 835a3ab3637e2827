package inventory

import (
	"slices"

	"github.com/spokewatch/spokewatch/internal/checks"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// Verdict says whether the cluster is ready for one kind of update.
func (c Cluster) Verdict(kind readiness.Kind) readiness.Verdict {
	label := wellknown.LabelUpgradeReady
	if kind == readiness.Patch {
		label = wellknown.LabelPatchReady
	}
	return c.verdict(label, func(r *report.Report) readiness.Verdict { return r.Readiness.Answer(kind).Ready })
}

// ReplaceVerdict says whether any one etcd node can be taken out.
func (c Cluster) ReplaceVerdict() readiness.Verdict {
	return c.verdict(wellknown.LabelReplaceReady, func(r *report.Report) readiness.Verdict {
		if r.Replace == nil {
			return readiness.Unknown
		}
		return r.Replace.Ready
	})
}

// verdict returns the value of a verdict's label. It is unknown unless the cluster is current, and
// where the report says otherwise, as after an edit by hand.
func (c Cluster) verdict(label string, reported func(*report.Report) readiness.Verdict) readiness.Verdict {
	verdict := readiness.Verdict(c.Labels[label])
	if c.State != report.Current || !slices.Contains(readiness.Verdicts(), verdict) || c.Report != nil && reported(c.Report) != verdict {
		return readiness.Unknown
	}
	return verdict
}

// Readiness returns what is known about the cluster's updates, or nil for nothing. Without a report
// that is what the labels tell, and each cause is then taken to hold back any update that is not ready.
func (c Cluster) Readiness() *readiness.Status {
	if c.Report != nil && c.Report.Readiness != nil {
		return c.Report.Readiness
	}
	if c.Labels[wellknown.LabelUpdateState] == "" {
		return nil
	}
	status := &readiness.Status{Channel: c.Labels[wellknown.LabelChannel], UpdateState: readiness.UpdateState(c.Labels[wellknown.LabelUpdateState])}
	status.Upgrade.Target, status.Patch.Target = c.Labels[wellknown.LabelUpgradeTarget], c.Labels[wellknown.LabelPatchTarget]
	status.NodesBehind = c.Labels[wellknown.LabelNodesBehind] == "true"
	held := slices.DeleteFunc([]readiness.Kind{readiness.Minor, readiness.Patch}, func(kind readiness.Kind) bool { return c.Verdict(kind) != readiness.NotReady })
	for _, name := range checks.Names() {
		switch handling := readiness.Handling(c.Labels[wellknown.CauseLabelPrefix+string(name)]); handling {
		case "":
		case readiness.Accepted:
			status.Causes = append(status.Causes, readiness.Cause{Name: name, Handling: handling})
		default:
			status.Causes = append(status.Causes, readiness.Cause{Name: name, Handling: handling, HoldsBack: held})
		}
	}
	return status
}
