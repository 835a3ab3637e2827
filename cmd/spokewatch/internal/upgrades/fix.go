package upgrades

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/internal/release"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/report"
)

// Fix is the value of --at-least: the first release that has a fix, in each of some minor versions.
type Fix struct {
	// firsts is newest first.
	firsts []string
	// known saves parsing the same few releases again for each cluster.
	known map[string]bool
}

// Set implements pflag.Value. The flag may be repeated.
func (f *Fix) Set(list string) error {
	given, err := release.ParseList(list)
	if err != nil {
		return err
	}
	if len(given) == 0 {
		return errors.New("give the first fixed release of each minor version, such as 4.18.20,4.19.9")
	}
	f.firsts, f.known = release.NewestFirst(append(f.firsts, given...)), map[string]bool{}
	for i := 1; i < len(f.firsts); i++ {
		if minorOf(f.firsts[i]) == minorOf(f.firsts[i-1]) {
			return fmt.Errorf("%s and %s are of one minor version; give only the first that has the fix", f.firsts[i], f.firsts[i-1])
		}
	}
	return nil
}

func (f *Fix) String() string {
	if !f.IsSet() {
		return ""
	}
	return "A release with the fix"
}

// Type implements pflag.Value.
func (*Fix) Type() string { return "releases" }

// IsSet is false for the zero value.
func (f *Fix) IsSet() bool { return len(f.firsts) > 0 }

func minorOf(version string) release.Minor {
	minor, _ := release.MinorOf(version)
	return minor
}

// firstIn returns "" for a minor version that is not named.
func (f *Fix) firstIn(minor release.Minor) string {
	if i := slices.IndexFunc(f.firsts, func(first string) bool { return minorOf(first) == minor }); i >= 0 {
		return f.firsts[i]
	}
	return ""
}

// Admits reports whether a release has the fix. So has every minor version after the last that is named.
func (f *Fix) Admits(version string) bool {
	fixed, found := f.known[version]
	if !found {
		minor := minorOf(version)
		fixed = minorOf(f.firsts[0]).Before(minor) || release.AtLeast(version, f.firstIn(minor))
		f.known[version] = fixed
	}
	return fixed
}

func (*Fix) reachesBelow(string) bool { return false }

// Doubt is a warning for a list that may be mistyped, since it makes every cluster pass unexamined. It is "" for any other.
func (f *Fix) Doubt(clusters []inventory.Cluster) string {
	versions := only(versionsOf(clusters), release.IsWhole)
	if !f.IsSet() || len(versions) == 0 || slices.ContainsFunc(versions, func(v string) bool { return !minorOf(f.firsts[0]).Before(minorOf(v)) }) {
		return ""
	}
	return fmt.Sprintf("every selected cluster runs a newer minor version than --at-least %s, and counts as fixed for that reason alone", strings.Join(f.firsts, ","))
}

func versionsOf(clusters []inventory.Cluster) (versions []string) {
	for _, c := range clusters {
		versions = append(versions, versionOf(c))
	}
	slices.Sort(versions)
	return slices.Compact(versions)
}

// Exposure is where a cluster stands with a fix.
type Exposure string

// The exposures.
const (
	Fixed        Exposure = "fixed"
	NodesBehind  Exposure = "nodesBehind"
	CanGoNow     Exposure = "canGoNow"
	HeldBack     Exposure = "heldBack"
	NoDirectPath Exposure = "noDirectPath"
	NotCurrent   Exposure = "notCurrent"
	Unjudged     Exposure = "unknown"
)

var exposures = []wording[Exposure]{
	{Fixed, "fixed"}, {NodesBehind, "with nodes behind"}, {CanGoNow, "can go now"}, {HeldBack, "held back"},
	{NoDirectPath, "with no direct path"}, {NotCurrent, "not current"}, {Unjudged, "unknown"},
}

// nearness ranks answers by how little stands between the cluster and a target.
func (i Item) nearness() int {
	switch {
	case i.Target != "":
		return 3
	case i.NoTargetReason == notProven:
		return 2
	}
	return min(len(i.Risky), 1)
}

// awaitsConsent reports whether the fleet's own rules, and not the graph of updates, are what denies the item a target with the fix.
func (f *Fix) awaitsConsent(item Item) bool {
	inReach := func(first string) bool { return item.Update.Leads(minorOf(item.Version), minorOf(first)) }
	return item.NoTargetReason == notProven || item.NoTargetReason == readiness.NotApproved && slices.ContainsFunc(f.firsts, inReach)
}

// askForFix takes a patch if one has the fix, and else the next minor version.
func (q Question) askForFix(c inventory.Cluster) Item {
	fix, version, status := &q.AtLeast, versionOf(c), c.Readiness()
	item := q.ask(c, readiness.Patch, fix)
	updating := status != nil && status.UpdateState.UnderWay() && status.Update != nil && status.Update.To != ""
	arriving := updating && fix.Admits(status.Update.To)
	// An update to the next minor version can lead to a release that is older than the fix.
	has := fix.Admits(version) && (arriving || !updating)
	if has {
		item.Answer = withoutTarget(readiness.Answer{Ready: item.Ready}, alreadyThere, "")
	} else if item.Target == "" && q.Kind != readiness.Patch {
		if minor := q.ask(c, readiness.Minor, fix); minor.nearness() > item.nearness() || fix.firstIn(minorOf(version)) == "" {
			item = minor
		}
	}
	switch {
	case c.State != report.Current:
		item.Exposure = NotCurrent
	case !release.IsWhole(version), status == nil:
		item.Exposure = Unjudged
	case has && status.NodesBehind:
		item.Exposure = NodesBehind
		item.Answer = withoutTarget(item.Answer, nodesLag, "The control plane has the fix, and some nodes may not. See their pools: spokewatch updates")
	case has && slices.ContainsFunc(status.Unchecked, func(u readiness.Unchecked) bool { return u.Source == source.Pools.Name }):
		item.Exposure = Unjudged
	case has:
		item.Exposure = Fixed
	case item.Ready == readiness.Ready:
		item.Exposure = CanGoNow
	case arriving, fix.awaitsConsent(item):
		item.Exposure = HeldBack
	case item.Target == "" && item.NoTargetReason != notListed:
		item.Exposure = NoDirectPath
	case item.Ready == readiness.NotReady:
		item.Exposure = HeldBack
	default:
		item.Exposure = Unjudged
	}
	return item
}
