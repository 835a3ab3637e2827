package rehearse

import (
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/listing"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/terminal"
)

// NotModelled lists what can hold up a real drain, and a rehearsal cannot see.
const NotModelled = "pod affinity, topology spread, preemption, quotas, volume attachment, admission webhooks, and replacements that start but never become ready"

// View shows the findings, with a column for each of these labels of their nodes, and sums them up for a person.
func View(out *terminal.Printer, result Result, labelColumns []string) listing.View[Item] {
	columns := []listing.Column[Item]{
		{Header: "NODE", Cell: func(i Item) string { return i.Node }},
		{Header: "FINDING", Cell: func(i Item) string { return string(i.Finding) }},
		{Header: "POD", Cell: func(i Item) string { return i.Namespace + "/" + i.Pod }},
		{Header: "WHY", Cell: func(i Item) string { return i.Why }},
	}
	for _, key := range labelColumns {
		columns = append(columns, listing.Column[Item]{Header: listing.LabelHeader(key), Cell: func(i Item) string { return i.nodeLabels[key] }})
	}
	return listing.View[Item]{Columns: columns, Text: func(items []Item, table func([]Item)) {
		if table(items); len(items) > 0 {
			out.Blank()
		}
		out.Linef("%s rehearsed: %d would drain, %d would hang.", terminal.Count(result.Nodes, "node"), result.Nodes-result.Hanging, result.Hanging)
		out.Linef("Not modelled: %s.", NotModelled)
	}}
}
