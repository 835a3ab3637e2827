package upgrades

import (
	"fmt"
	"slices"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/releases"
	"github.com/spokewatch/spokewatch/internal/release"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

// Reasons for having no target that only a question can give.
const (
	notRecommended   readiness.NoTargetReason = "NotRecommended"
	newerRecommended readiness.NoTargetReason = "NewerRecommended"
	alreadyThere     readiness.NoTargetReason = "AlreadyThere"
	notListed        readiness.NoTargetReason = "NotListed"
	notProven        readiness.NoTargetReason = "NotProven"
	nodesLag         readiness.NoTargetReason = "NodesBehind"
)

// wish says which releases a question is after.
type wish interface {
	fmt.Stringer
	Admits(version string) bool
	// reachesBelow reports whether it may admit a release that is older than one which it does not admit.
	reachesBelow(version string) bool
}

// withoutTarget closes the verdict, if it was open.
func withoutTarget(answer readiness.Answer, reason readiness.NoTargetReason, message string) readiness.Answer {
	answer.Offer = readiness.Offer{NoTargetReason: reason, NoTargetMessage: message, Risky: answer.Risky, Approved: answer.Approved}
	if answer.Ready == readiness.Ready {
		if answer.Ready = readiness.NoTarget; reason == notListed {
			answer.Ready = readiness.Unknown
		}
	}
	return answer
}

func only(versions []string, keep func(string) bool) []string {
	return slices.DeleteFunc(slices.Clone(versions), func(version string) bool { return !keep(version) })
}

func tooOldToList(what string) string {
	return fmt.Sprintf("The report lists only the newest recommended releases, and %s is older. See them all: oc adm upgrade", what)
}

// narrow keeps the releases that are wished for. It never opens a verdict.
func narrow(answer readiness.Answer, w wish) readiness.Answer {
	offered, anyRisky := answer.Recommended, len(answer.Risky) > 0
	unlisted := answer.Older && len(offered) > 0 && w.reachesBelow(offered[len(offered)-1])
	unlistedRisks := answer.OlderRisky && (!anyRisky || w.reachesBelow(answer.Risky[len(answer.Risky)-1].Version))
	answer.Risky = slices.DeleteFunc(slices.Clone(answer.Risky), func(r readiness.RiskyRelease) bool { return !w.Admits(r.Version) })
	if kept := only(offered, w.Admits); len(kept) > 0 {
		answer.Target, answer.Recommended = kept[0], kept
		return answer
	}
	reason, message := notRecommended, fmt.Sprintf("%s is not recommended for this cluster.", w)
	switch {
	case slices.ContainsFunc(answer.Risky, func(r readiness.RiskyRelease) bool { return !r.IsAccepted() }):
		reason = readiness.OnlyRisky
	case unlisted:
		return withoutTarget(answer, notListed, tooOldToList(w.String()))
	case answer.Target == "" && !anyRisky && answer.NoTargetReason != readiness.NotApproved:
		return answer
	case answer.Approved != nil && !slices.ContainsFunc(answer.Approved, w.Admits):
		reason, message = readiness.NotApproved, fmt.Sprintf("%s is not approved for this cluster.", w)
	case answer.NoTargetReason == readiness.NotApproved:
		return answer
	case answer.Target != "" && w.reachesBelow(answer.Target):
		reason = newerRecommended
	}
	if unlistedRisks && len(answer.Risky) == 0 {
		message += " The report lists the risks of only the newest releases."
	}
	if answer.Target != "" {
		message += fmt.Sprintf(" Its newest recommended release is %s.", answer.Target)
	}
	return withoutTarget(answer, reason, message)
}

// demandProof keeps the releases that are proven, of those that are wished for. proof may be nil.
func demandProof(answer readiness.Answer, proof *releases.Proof, w wish) readiness.Answer {
	if proof == nil || answer.Target == "" {
		return answer
	}
	if kept := only(answer.Recommended, proof.Proves); len(kept) > 0 {
		answer.Target, answer.Recommended = kept[0], kept
		return answer
	}
	if oldest := answer.Recommended[len(answer.Recommended)-1]; answer.Older {
		minor, _ := release.MinorOf(oldest)
		for _, proven := range release.NewestFirst(proof.Proven()) {
			if of, _ := release.MinorOf(proven); of == minor && w.Admits(proven) && release.AtLeast(oldest, proven) {
				return withoutTarget(answer, notListed, tooOldToList(proven+", which is proven,"))
			}
		}
	}
	return withoutTarget(answer, notProven, proof.WhyNot(answer.Recommended))
}
