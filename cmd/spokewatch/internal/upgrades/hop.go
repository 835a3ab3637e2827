package upgrades

import (
	"cmp"
	"fmt"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/internal/release"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

// FirstHop returns the minor version by way of which the goal is two updates away. ok is false if it is not.
func (g *Goal) FirstHop(running string) (hop Goal, ok bool) {
	from, known := release.MinorOf(running)
	if !known || !g.IsSet() {
		return Goal{}, false
	}
	minor, ok := from.HopTo(minorOf(g.minor))
	return Goal{minor: minor.String()}, ok
}

// askForHop answers for the first of two updates.
func (q Question) askForHop(c inventory.Cluster, hop Goal) Item {
	item := q.ask(c, readiness.Minor, &hop)
	item.FirstHop = true
	running, goal := minorOf(item.Version), minorOf(q.To.minor)
	channel := channelTo(item, minorOf(hop.minor))
	if running.IsEUS() && goal.IsEUS() {
		// That channel has both hops.
		channel = "eus-" + goal.String()
	}
	if channel != item.Channel && !item.WithoutGraph {
		item.MoveToChannel = channel
	}
	if item.MoveToChannel != "" && item.NoTargetReason == readiness.ChannelLacksMinor {
		item.NoTargetMessage = fmt.Sprintf("Channel %s does not lead to %s.", item.Channel, hop.minor)
	}
	return item
}

// channelTo is the cluster's own channel if that reaches a minor version, or is not named after one.
func channelTo(item Item, minor release.Minor) string {
	stream, last, known := release.SplitChannel(item.Channel)
	if item.Channel != "" && (!known || !last.Before(minor)) {
		return item.Channel
	}
	if stream == "eus-" && !minor.IsEUS() {
		stream = ""
	}
	return cmp.Or(stream, "stable-") + minor.String()
}
