package release

import "strings"

// SplitChannel reads a name such as stable-4.18 into "stable-" and the last minor version that it has.
func SplitChannel(channel string) (stream string, last Minor, ok bool) {
	dash := strings.LastIndex(channel, "-")
	last, ok = MinorOf(channel[dash+1:])
	return channel[:dash+1], last, ok
}

// IsEUS reports whether m has extended update support: every second minor version of 4, and from 5.2 every third.
func (m Minor) IsEUS() bool {
	if m.X == 4 {
		return m.Y%2 == 0
	}
	return m.X == 5 && m.Y%3 == 2
}

// HopTo returns the minor version by way of which m reaches goal in two updates. ok is false if it takes more, or fewer.
func (m Minor) HopTo(goal Minor) (hop Minor, ok bool) {
	for _, hop := range []Minor{{m.X, m.Y + 1}, {m.X + 1, 0}} {
		if hop.Follows(m) && goal.Follows(hop) && !goal.Follows(m) {
			return hop, true
		}
	}
	return Minor{}, false
}
