package outage

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/terminal"
	"github.com/spokewatch/spokewatch/pkg/zone"
)

// atlas knows what the selected clusters call their zones. AWS maps names to physical zones
// differently in each account, and Azure in each subscription. Only AWS gives nodes an id as well.
type atlas struct {
	// idsOf counts, for each name, the clusters in which it has each id. The empty id counts those with none.
	idsOf map[string]map[string]int
	// namesOf has the names of each id.
	namesOf map[string][]string
	onAzure map[string]bool
	onAWS   []layout
}

func atlasOf(layouts []layout) atlas {
	a := atlas{idsOf: map[string]map[string]int{}, namesOf: map[string][]string{}, onAzure: map[string]bool{}}
	for _, l := range layouts {
		if l.platform == configv1.AWSPlatformType {
			a.onAWS = append(a.onAWS, l)
		}
		for _, z := range l.zones {
			if z.ID != "" && !slices.Contains(a.namesOf[z.ID], z.Name) {
				a.namesOf[z.ID] = append(a.namesOf[z.ID], z.Name)
			}
			if z.Name == "" {
				continue
			}
			if a.idsOf[z.Name] == nil {
				a.idsOf[z.Name] = map[string]int{}
			}
			a.idsOf[z.Name][z.ID]++
			a.onAzure[z.Name] = a.onAzure[z.Name] || l.platform == configv1.AzurePlatformType
		}
	}
	for id, names := range a.namesOf {
		a.namesOf[id] = without(slices.Sorted(slices.Values(names)), "")
	}
	return a
}

func without(names []string, unwanted string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == unwanted })
}

// known never returns nil names, so that JSON has an empty list.
func (a atlas) known() (names, ids []string) {
	return append([]string{}, slices.Sorted(maps.Keys(a.idsOf))...), slices.Sorted(maps.Keys(a.namesOf))
}

// warnings say where a name may pick the wrong clusters, or one of several zones picks none.
func (a atlas) warnings(asked []string) (all []string) {
	for _, name := range asked {
		_, isID := a.namesOf[name]
		if a.idsOf[name] == nil && !isID && len(asked) > 1 {
			all = append(all, fmt.Sprintf("no selected cluster is known to have a node in zone %s; `spokewatch zones` lists the zones", name))
		}
		if warning := a.ambiguity(name); warning != "" {
			all = append(all, warning)
		}
	}
	return all
}

func (a atlas) ambiguity(name string) string {
	const remedy = "Ask by the id, which `spokewatch zones` lists."
	counts := a.idsOf[name]
	ids := without(slices.Sorted(maps.Keys(counts)), "")
	switch {
	case len(ids) > 1:
		var meanings []string
		for _, id := range ids {
			meanings = append(meanings, id+" in "+terminal.Count(counts[id], "cluster"))
		}
		if counts[""] > 0 {
			meanings = append(meanings, "no known id in "+terminal.Count(counts[""], "cluster"))
		}
		return fmt.Sprintf("%s means different physical zones: %s. %s", name, terminal.Abridge(meanings, 10), remedy)
	case len(ids) == 1 && len(a.namesOf[ids[0]]) > 1:
		return fmt.Sprintf("%s is physical zone %s, which other clusters call %s, so this answer misses them. %s",
			name, ids[0], terminal.Abridge(without(a.namesOf[ids[0]], name), 10), remedy)
	case a.onAzure[name]:
		return name + " may mean different physical zones: Azure numbers its zones anew in each subscription. Select one subscription's clusters with --selector."
	}
	if doubtful := a.unplaced(name); doubtful > 0 {
		return fmt.Sprintf("%s may mean different physical zones: AWS names its zones anew in each account, and ids are missing in %s in that region. "+
			"Select one account's clusters with --selector.", name, terminal.Count(doubtful, "cluster"))
	}
	return ""
}

// unplaced counts the clusters on AWS that a name may pick or miss wrongly: those that have no id for
// it, and a zone without an id in its region.
func (a atlas) unplaced(name string) (count int) {
	for _, l := range a.onAWS {
		identified := slices.ContainsFunc(l.zones, func(z zone.Zone) bool { return z.Name == name && z.ID != "" })
		count += oneIf(!identified && slices.ContainsFunc(l.zones, func(z zone.Zone) bool { return z.ID == "" && regionOf(z.Name) == regionOf(name) }))
	}
	return count
}

// awsZoneID matches ids such as use1-az1, and use1-bos1-az1 for a Local Zone.
var awsZoneID = regexp.MustCompile(`-az\d+$`)

// mayHaveUnidentified reports whether a zone that was asked for by its id may be one of the
// cluster's zones that have none, as when all of their nodes are older than OpenShift 4.17.
func (a atlas) mayHaveUnidentified(l layout, asked []string) bool {
	if l.platform != configv1.AWSPlatformType && l.platform != "" {
		return false
	}
	return slices.ContainsFunc(asked, func(id string) bool {
		names, isID := a.namesOf[id]
		if !isID && (a.idsOf[id] != nil || !awsZoneID.MatchString(id)) || slices.ContainsFunc(l.zones, func(z zone.Zone) bool { return z.ID == id }) {
			return false
		}
		return slices.ContainsFunc(l.zones, func(z zone.Zone) bool {
			// Only another cluster's name for the id tells which region it is in.
			return z.ID == "" && !slices.Contains(asked, z.Name) && (len(names) == 0 || regionOf(z.Name) == regionOf(names[0]))
		})
	})
}

// regionOf gives us-east-1 for us-east-1a.
func regionOf(name string) string { return strings.TrimRight(name, "abcdefghijklmnopqrstuvwxyz") }
