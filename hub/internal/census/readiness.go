package census

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/spokewatch/spokewatch/internal/checks"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

var (
	byVerdict     = prometheus.NewDesc("spokewatch_clusters_by_verdict", "Clusters by the value of each verdict.", []string{"verdict", "value"}, nil)
	byCause       = prometheus.NewDesc("spokewatch_clusters_by_cause", "Clusters on which a cause stands in an update's way, by the value of its label.", []string{"cause", "value"}, nil)
	byUpdateState = prometheus.NewDesc("spokewatch_clusters_by_update_state", "Clusters by the state of their update.", []string{"update_state"}, nil)
	byMinor       = prometheus.NewDesc("spokewatch_clusters_by_minor_version", "Clusters by the minor version that they run.", []string{"minor_version"}, nil)
)

var verdictKeys = [...]string{wellknown.LabelUpgradeReady, wellknown.LabelPatchReady, wellknown.LabelReplaceReady}

type readinessSummary struct {
	verdicts           [len(verdictKeys)]string
	causes             []cause
	updateState, minor string
}

type cause struct{ name, value string }

func summarizeReadiness(labels map[string]string) readinessSummary {
	s := readinessSummary{updateState: labels[wellknown.LabelUpdateState], minor: labels[wellknown.LabelMinorVersion]}
	for i, key := range verdictKeys {
		s.verdicts[i] = labels[key]
	}
	for key, value := range labels {
		if name, isCause := strings.CutPrefix(key, wellknown.CauseLabelPrefix); isCause {
			s.causes = append(s.causes, cause{name, value})
		}
	}
	return s
}

type readinessCounts struct {
	verdicts     [len(verdictKeys)]tally
	causes       map[string]tally
	updateStates tally
	minors       map[string]int
}

func newReadinessCounts() *readinessCounts {
	c := &readinessCounts{causes: map[string]tally{}, updateStates: zeroes(readiness.UpdateStates()...), minors: map[string]int{}}
	for i := range c.verdicts {
		c.verdicts[i] = zeroes(readiness.Verdicts()...)
	}
	for _, name := range checks.Names() {
		c.causes[string(name)] = zeroes(readiness.Wait, readiness.Act, readiness.Accepted)
	}
	return c
}

func (c *readinessCounts) add(s readinessSummary) {
	for i, value := range s.verdicts {
		c.verdicts[i].add(value)
	}
	for _, cause := range s.causes {
		c.causes[cause.name].add(cause.value)
	}
	c.updateStates.add(s.updateState)
	if s.minor != "" {
		c.minors[s.minor]++
	}
}

func (c *readinessCounts) collect(out chan<- prometheus.Metric) {
	send := func(desc *prometheus.Desc, counts tally, first ...string) {
		for value, count := range counts {
			out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(count), append(first, value)...)
		}
	}
	for i, key := range verdictKeys {
		send(byVerdict, c.verdicts[i], strings.TrimPrefix(key, wellknown.Prefix))
	}
	for name, counts := range c.causes {
		send(byCause, counts, name)
	}
	send(byUpdateState, c.updateStates)
	send(byMinor, commonest(c.minors))
}
