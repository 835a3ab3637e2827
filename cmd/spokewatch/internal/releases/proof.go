package releases

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/terminal"
	"github.com/spokewatch/spokewatch/internal/checks"
	"github.com/spokewatch/spokewatch/internal/release"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/report"
)

// Proof is what some clusters, the witnesses, have shown of each release.
type Proof struct {
	selector  string
	soak      time.Duration
	byRelease map[string]*evidence
	// forgottenUpTo is the newest release that a witness may have run before the updates that its report keeps.
	forgottenUpTo string
}

type evidence struct {
	// longest is the longest run that counts, and witness is empty if none does.
	longest time.Duration
	witness string
	// objections tell of trouble, and excuses of runs that do not count.
	objections, excuses []string
}

// Prove gathers the evidence. Only a current witness can speak for a release, but the last known trouble of any speaks against it.
func Prove(selector string, witnesses []inventory.Cluster, soak time.Duration, now time.Time) *Proof {
	p := &Proof{selector: selector, soak: soak, byRelease: map[string]*evidence{}}
	for _, c := range witnesses {
		stays := staysOf(c)
		for _, s := range stays {
			if p.byRelease[s.To] == nil {
				p.byRelease[s.To] = &evidence{}
			}
			p.byRelease[s.To].add(c, s, now)
		}
		if len(stays) > 0 && c.State == report.Current {
			if before := stays[len(stays)-1].From; p.forgottenUpTo == "" || release.AtLeast(before, p.forgottenUpTo) {
				p.forgottenUpTo = before
			}
		}
	}
	return p
}

func (e *evidence) add(c inventory.Cluster, s stay, now time.Time) {
	name := c.Display(true)
	if s.stalled {
		e.objections = append(e.objections, name+" is stalled on it")
	}
	for _, cause := range s.causes {
		if slices.Contains(cause.HoldsBack, readiness.Minor) && slices.Contains(cause.HoldsBack, readiness.Patch) {
			e.objections = append(e.objections, fmt.Sprintf("%s has had %s since it took it", name, cause.Name))
		}
	}
	switch ran, known := s.ranFor(now); {
	case c.State != report.Current:
		e.excuses = append(e.excuses, fmt.Sprintf("%s is %s", name, c.State))
	case s.arriving:
		e.excuses = append(e.excuses, name+" is still on its way")
	case s.nodesBehind:
		e.excuses = append(e.excuses, name+" has nodes that are behind")
	case !known:
		e.excuses = append(e.excuses, "the report of "+name+" does not say since when it has run it")
	case len(uncheckedOf(c)) > 0:
		e.excuses = append(e.excuses, fmt.Sprintf("%s has %s unchecked", name, uncheckedOf(c)[0].Source))
	case e.witness == "" || ran > e.longest:
		e.longest, e.witness = ran, name
	}
}

// uncheckedOf has the sources that could hide a cause that holds back both kinds of update.
func uncheckedOf(c inventory.Cluster) []readiness.Unchecked {
	return checks.UncheckedFor(c.Readiness(), readiness.Patch)
}

// Proves reports whether a witness has run the release for long enough, and none has had trouble with it.
func (p *Proof) Proves(version string) bool {
	e := p.byRelease[version]
	return e != nil && e.witness != "" && e.longest >= p.soak && len(e.objections) == 0
}

// Proven lists the releases that it proves, in no order.
func (p *Proof) Proven() (versions []string) {
	for version := range p.byRelease {
		if p.Proves(version) {
			versions = append(versions, version)
		}
	}
	return versions
}

// WhyNot is for releases of which none is proven. It speaks of the first that a witness has met, or else of the first.
func (p *Proof) WhyNot(versions []string) string {
	version := versions[max(0, slices.IndexFunc(versions, func(v string) bool { return p.byRelease[v] != nil }))]
	var why string
	switch e := p.byRelease[version]; {
	case e == nil && release.AtLeast(p.forgottenUpTo, version):
		why = fmt.Sprintf("no cluster that matches has run it lately. A report keeps only the last %d updates, so one may have before", readiness.MaxCompleted)
	case e == nil:
		why = "no cluster that matches has run it"
	case len(e.objections) > 0:
		why = terminal.Abridge(e.objections, 3)
	case e.witness != "":
		why = fmt.Sprintf("%s has run it longest, for %s of %s", e.witness, duration.HumanDuration(e.longest), duration.HumanDuration(p.soak))
	default:
		why = terminal.Abridge(e.excuses, 3)
	}
	return fmt.Sprintf("%s is not proven by %s: %s.", version, p.selector, why)
}
