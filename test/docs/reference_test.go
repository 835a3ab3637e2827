package docs_test

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

func TestKeys(t *testing.T) {
	var keys []string
	for _, name := range matches(t, `Prefix \+ "([a-z-]+)"`, code(t, "pkg")) {
		keys = append(keys, wellknown.Prefix+name)
	}
	requireEach(t, "docs/labels.md", keys)
	requireEach(t, "docs/labels.md", []string{wellknown.ZoneLabelPrefix, wellknown.HiveMinorUpgradeUnavailable, wellknown.HiveReconcilePause, wellknown.HiveFakeCluster})
	forbidOthers(t, `[^.](spokewatch\.io/[a-z-]+)`, keys)
}

func TestLabelValues(t *testing.T) {
	requireEach(t, "docs/labels.md", slices.Concat(
		constants(t, "pkg/report/report.go", "State"),
		constants(t, "pkg/upgrade/upgrade.go", "Verdict"),
		matches(t, `readiness\.Name = "(\w+)"`, code(t, "internal/checks")),
		constants(t, "pkg/readiness/update.go", "UpdateState"),
		constants(t, "pkg/readiness/offer.go", "NoTargetReason"),
		constants(t, "pkg/zone/status.go", "State"),
		constants(t, "pkg/zone/status.go", "Role"),
		constants(t, "pkg/etcd/etcd.go", "Safety"),
	))
	strategies := constants(t, "pkg/etcd/etcd.go", "Strategy")
	requireEach(t, "docs/labels.md", strategies)
	forbidOthers(t, `\b([A-Z]\w+Strategy)\b`, strategies)
}

func TestReasons(t *testing.T) {
	requireEach(t, "docs/troubleshooting.md", slices.Concat(
		constants(t, "internal/observe/remote/failure.go", "Reason"),
		matches(t, `(?:Reason: |Reason = |misconfigured\()"(\w+)"`, code(t, "hub", "internal/observe/condition.go")),
	))
}

func TestEvents(t *testing.T) {
	_, section, _ := strings.Cut(read(t, "docs/labels.md"), "## Events")
	section, _, _ = strings.Cut(section, "\n## ")
	sent := matches(t, `, "([A-Z][a-z]+[A-Z]\w+)", `, code(t, "hub/internal/decide/events.go", "hub/internal/decide/rival.go", "hub/internal/decide/zone_outage.go", "hub/internal/decide/readiness_events.go", "hub/internal/decide/cause_events.go"))
	if diff := cmp.Diff(sent, matches(t, "`([A-Z]\\w+)`", section)); diff != "" {
		t.Errorf("Event reasons (-code +docs/labels.md):\n%s", diff)
	}
}

func TestMetrics(t *testing.T) {
	const name = `"(spokewatch_\w+)"`
	watchdog, webhook := matches(t, name, code(t, "hub/watchdog")), matches(t, name, code(t, "spoke"))
	hub := slices.DeleteFunc(matches(t, name, code(t, "hub", "internal")), func(metric string) bool { return slices.Contains(watchdog, metric) })
	requireEach(t, "docs/monitoring.md", hub)
	requireEach(t, "docs/placement.md", webhook)
	requireEach(t, "docs/watchdog.md", watchdog)
	forbidOthers(t, `\b(spokewatch_[a-z_]+)\b`, slices.Concat(hub, webhook, watchdog))
}

func TestRecipesThatPermitAnActionRequireFreshData(t *testing.T) {
	selector := regexp.MustCompile("spokewatch\\.io/[a-z-]+=[^\\s`]+")
	recipes := 0
	for path, page := range pages(t) {
		for _, recipe := range selector.FindAllString(page, -1) {
			if !strings.Contains(recipe, ",") || strings.HasPrefix(recipe, wellknown.AnnotationAccept) {
				continue
			}
			recipes++
			set, err := labels.ConvertSelectorToLabelsMap(recipe)
			if err != nil || set[wellknown.LabelState] != "current" && !slices.ContainsFunc(slices.Collect(maps.Keys(set)), report.IsVerdict) {
				t.Errorf("%s: %s must be valid and require a verdict or the state current: %v", path, recipe, err)
			}
		}
		for _, alone := range regexp.MustCompile("(?:-l |\\| `)(spokewatch\\.io/(?:upgradeable|etcd-safe-to-scale)=\\w+)[\\s`]").FindAllStringSubmatch(page, -1) {
			t.Errorf("%s selects by %s alone", path, alone[1])
		}
	}
	if recipes == 0 {
		t.Error("no recipe was found")
	}
}
