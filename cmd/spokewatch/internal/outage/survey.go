package outage

import (
	"cmp"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/listing"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/terminal"
	"github.com/spokewatch/spokewatch/pkg/report"
)

// Survey is the answer for every zone.
type Survey struct {
	// Items has first the zones with the most signs of an outage.
	Items []PhysicalZone `json:"items"`
	// Unknown are the clusters whose zones have never been read.
	Unknown []inventory.Ref `json:"unknown"`
}

// PhysicalZone counts the clusters that have nodes in one zone.
type PhysicalZone struct {
	// Zone is ID, or else the name that the clusters without an id give it.
	Zone  string   `json:"zone"`
	ID    string   `json:"id,omitempty"`
	Names []string `json:"names"`
	// Ambiguous is true for a name that its platform maps anew in each account, so that it may be several zones.
	Ambiguous   bool `json:"ambiguous,omitempty"`
	Clusters    int  `json:"clusters"`
	LosesQuorum int  `json:"losesQuorum"`
	SeeDown     int  `json:"seeDown"`
	// Unreachable counts only among LosesQuorum. The zone's loss would not explain the silence of another.
	Unreachable int `json:"unreachable"`
}

// SurveyOf counts the clusters of each zone.
func SurveyOf(clusters []inventory.Cluster) Survey {
	survey, rows := Survey{Items: []PhysicalZone{}, Unknown: []inventory.Ref{}}, map[string]*PhysicalZone{}
	for _, c := range clusters {
		l := layoutOf(c)
		if zonesUnread(c, l) {
			survey.Unknown = append(survey.Unknown, c.Ref)
		}
		for _, z := range l.zones {
			key := cmp.Or(z.ID, z.Name)
			row := cmp.Or(rows[key], &PhysicalZone{Zone: key, ID: z.ID, Names: []string{}})
			if rows[key] = row; z.Name != "" && !slices.Contains(row.Names, z.Name) {
				row.Names = append(row.Names, z.Name)
			}
			fatal := l.impactOf(z) == LosesQuorum
			row.Ambiguous = row.Ambiguous || z.ID == "" && (l.platform == configv1.AWSPlatformType || l.platform == configv1.AzurePlatformType)
			row.Clusters++
			row.LosesQuorum += oneIf(fatal)
			row.SeeDown += oneIf(l.observe(c.State, z) == Down)
			row.Unreachable += oneIf(fatal && c.State == report.Unreachable)
		}
	}
	for _, row := range rows {
		slices.Sort(row.Names)
		survey.Items = append(survey.Items, *row)
	}
	slices.SortFunc(survey.Items, func(a, b PhysicalZone) int {
		return cmp.Or(b.SeeDown+b.Unreachable-a.SeeDown-a.Unreachable, cmp.Compare(a.Zone, b.Zone))
	})
	return survey
}

// SurveyColumns are those of the zones.
func SurveyColumns() []listing.Column[PhysicalZone] {
	return []listing.Column[PhysicalZone]{
		{Header: "ZONE", Cell: func(z PhysicalZone) string { return z.Zone }},
		{Header: "NAMES", Cell: func(z PhysicalZone) string { return strings.Join(z.Names, ",") }},
		countColumn("CLUSTERS", func(z PhysicalZone) int { return z.Clusters }),
		countColumn("LOSES-QUORUM", func(z PhysicalZone) int { return z.LosesQuorum }),
		countColumn("SEE-DOWN", func(z PhysicalZone) int { return z.SeeDown }),
		countColumn("UNREACHABLE", func(z PhysicalZone) int { return z.Unreachable }),
	}
}

// Print calls table for the rows, if there are any, and adds what they cannot vouch for.
func (s Survey) Print(out *terminal.Printer, options listing.Options, table func()) {
	var ambiguous []string
	for _, z := range s.Items {
		if z.Ambiguous {
			ambiguous = append(ambiguous, z.Zone)
		}
	}
	if len(s.Items) == 0 {
		out.Linef("No cluster is known to have a node in a zone.")
	} else {
		table()
	}
	if len(ambiguous)+len(s.Unknown) > 0 {
		out.Blank()
	}
	if len(ambiguous) > 0 {
		out.Linef("With no id, a name may mean another physical zone in each account or subscription: %s.", terminal.Abridge(ambiguous, 5))
	}
	printUnread(out, options, s.Unknown)
}
