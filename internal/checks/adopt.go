package checks

import (
	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

// Adopt adds the causes that another agent has published, where this process has no fresh reading that
// could speak against them. published may be nil.
func (f *Findings) Adopt(published *readiness.Status, fresh func(*source.Source) bool) {
	theirs := Inherit(published, nil)
	for _, c := range table {
		if found := theirs.byCause[c.name]; found != nil && f.byCause[c.name] == nil && !fresh(c.needs[0]) {
			if f.byCause == nil {
				f.byCause = map[readiness.Name]*finding{}
			}
			f.byCause[c.name] = found
		}
	}
}
