package checks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/internal/release"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// The entries that accept no cause, but let more releases be targets.
const (
	acceptRisk    = readiness.Name("Risk")
	acceptNoGraph = readiness.Name(readiness.NoGraph)
)

var targetKeywords = []keyword{
	{acceptRisk, func(subject string) string {
		if subject == "" {
			return "Risk needs the name of a risk, as in Risk:SomeRisk"
		}
		return ""
	}},
	{acceptNoGraph, func(subject string) string {
		if subject != "" {
			return "NoGraph takes no subject; name the release in " + wellknown.AnnotationApprovedReleases
		}
		return ""
	}},
}

// The longest-lived minor versions have had some sixty releases on offer. A report lists only the newest
// of those that a risk rules out.
const maxTargets, maxRuledOut = 64, 24

// permission says which releases a cluster's owners let it take.
type permission struct {
	accepted Accepted
	// approved is nil if no release needs an approval.
	approved []string
}

// chooseTargets turns what the cluster is offered into what it may take. It needs the accepted entries to be in force.
func (d *decider) chooseTargets(next *readiness.Status) {
	p := permission{accepted: d.findings.accepted}
	list, own := d.Annotations[wellknown.AnnotationApprovedReleases]
	if !own {
		list = d.ApprovedReleases
	}
	// An annotation that is empty or mistyped approves nothing, and never everything.
	if own || list != "" {
		releases, err := release.ParseList(list)
		if p.approved = append([]string{}, releases...); err != nil {
			next.ApprovalProblem = "Part of annotation " + wellknown.AnnotationApprovedReleases + " is ignored: " + err.Error() + "."
		}
	}
	if d.Has(source.ClusterVersion) {
		running := d.Version.Upgrade.Version
		next.Upgrade.Offer, next.Patch.Offer = p.choose(d.Version.Minor, readiness.Minor, running), p.choose(d.Version.Patch, readiness.Patch, running)
	} else {
		next.Upgrade.Offer, next.Patch.Offer = p.withdraw(d.last.Upgrade.Offer), p.withdraw(d.last.Patch.Offer)
	}
}

func (p permission) approves(version string) bool {
	return p.approved == nil || slices.Contains(p.approved, version)
}

func (p permission) choose(offered readiness.Offer, kind readiness.Kind, running string) readiness.Offer {
	offer := readiness.Offer{Approved: p.approvedFor(kind, running), OlderRisky: offered.OlderRisky}
	targets := slices.DeleteFunc(slices.Clone(offered.Recommended), func(version string) bool { return !p.approves(version) })
	ruledOut, anyAccepted := 0, false
	for _, risky := range offered.Risky {
		risky = p.weigh(risky)
		anyAccepted = anyAccepted || risky.IsAccepted()
		switch {
		case !p.approves(risky.Version):
		case risky.IsAccepted():
			targets, offer.Risky = append(targets, risky.Version), append(offer.Risky, risky)
		case ruledOut < maxRuledOut:
			ruledOut, offer.Risky = ruledOut+1, append(offer.Risky, risky)
		default:
			offer.OlderRisky = true
		}
	}
	disconnected := offered.NoTargetReason == readiness.NoChannel || offered.NoTargetReason == readiness.NoGraph
	graphless := disconnected && p.accepted.HasBare(acceptNoGraph)
	if graphless && len(offer.Approved) > 0 {
		targets, offer.WithoutGraph = offer.Approved, true
	} else if anyAccepted {
		targets = release.NewestFirst(targets)
	}

	switch {
	case len(targets) > 0:
		offer.Target, offer.Recommended = targets[0], targets[:min(len(targets), maxTargets)]
		offer.Older = offered.Older || len(targets) > maxTargets
	case p.approved != nil && (offered.Target != "" || len(offered.Risky) > 0 && len(offer.Risky) == 0 || graphless):
		offer.NoTargetReason, offer.NoTargetMessage = readiness.NotApproved, notApproved(offer.Approved)
	case disconnected:
		offer.NoTargetReason = offered.NoTargetReason
		offer.NoTargetMessage = "If it is disconnected, approve a release and accept NoGraph. " + offered.NoTargetMessage
	default:
		offer.NoTargetReason, offer.NoTargetMessage = offered.NoTargetReason, offered.NoTargetMessage
	}
	return offer
}

// approvedFor returns the approved releases that one kind of update could lead to.
func (p permission) approvedFor(kind readiness.Kind, running string) []string {
	from, _ := release.MinorOf(running)
	return slices.DeleteFunc(slices.Clone(p.approved), func(version string) bool {
		to, _ := release.MinorOf(version)
		return !kind.Leads(from, to) || !release.IsWhole(running) || release.AtLeast(running, version)
	})
}

// weigh sorts a release's risks into those that are accepted and those that are not.
func (p permission) weigh(risky readiness.RiskyRelease) readiness.RiskyRelease {
	all := slices.Concat(risky.Risks, risky.Accepted)
	risky.Risks, risky.Accepted = nil, nil
	for _, name := range all {
		if p.accepted.Covers(acceptRisk, name) {
			risky.Accepted = append(risky.Accepted, name)
		} else {
			risky.Risks = append(risky.Risks, name)
		}
	}
	return risky
}

func notApproved(approved []string) string {
	const where = "annotation " + wellknown.AnnotationApprovedReleases + ", or else the agent's --approved-releases."
	if len(approved) == 0 {
		return "No release is approved for this kind of update. See " + where
	}
	return fmt.Sprintf("No approved release (%s) is recommended for this cluster. See %s", strings.Join(approved[:min(len(approved), 3)], ", "), where)
}

// withdraw is for a cluster whose ClusterVersion has not been read. It takes from the last offer what is no longer
// permitted, and adds nothing.
func (p permission) withdraw(last readiness.Offer) readiness.Offer {
	if last.Target == "" {
		return last
	}
	offer, reason := last, readiness.NoTargetReason("")
	targets := last.Recommended
	if !slices.Contains(targets, last.Target) {
		targets = []string{last.Target}
	}
	offer.Recommended = slices.DeleteFunc(slices.Clone(targets), func(version string) bool {
		switch risky := last.RisksOf(version); {
		case !p.approves(version), last.WithoutGraph && p.approved == nil:
			reason = cmp.Or(reason, readiness.NotApproved)
		case last.WithoutGraph && !p.accepted.HasBare(acceptNoGraph):
			reason = cmp.Or(reason, readiness.NoGraph)
		case risky != nil && !p.weigh(*risky).IsAccepted():
			reason = cmp.Or(reason, readiness.OnlyRisky)
		default:
			return false
		}
		return true
	})
	switch {
	case reason == "":
		return last
	case len(offer.Recommended) == 0:
		return readiness.Offer{NoTargetReason: reason, NoTargetMessage: "An approval or an acceptance has been withdrawn, and ClusterVersion has not been read since."}
	}
	offer.Target = offer.Recommended[0]
	return offer
}
