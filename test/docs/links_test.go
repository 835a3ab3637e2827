package docs_test

import (
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spokewatch/spokewatch/test/internal/program"
)

func TestLinksLeadSomewhere(t *testing.T) {
	link, punctuation := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`), regexp.MustCompile(`[^\w -]`)
	for from, page := range pages(t) {
		for _, match := range link.FindAllStringSubmatch(page, -1) {
			to, anchor := from, match[2]
			if match[1] != "" {
				to = path.Join(path.Dir(from), match[1])
			}
			if _, err := os.Stat(program.InRepo(to)); err != nil {
				t.Errorf("%s: %v", from, err)
				continue
			}
			if anchor != "" && !slices.ContainsFunc(matches(t, `(?m)^#+ (.+)$`, read(t, to)), func(heading string) bool {
				return strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading), ""), " ", "-") == anchor
			}) {
				t.Errorf("%s: %s has no heading #%s", from, to, anchor)
			}
		}
	}
}

func TestTheREADMEListsEveryPage(t *testing.T) {
	all := pages(t)
	for page := range all {
		if page != "README.md" && !strings.Contains(all["README.md"], "]("+page+")") {
			t.Errorf("README.md has no link to %s", page)
		}
	}
}

func TestMakeTargets(t *testing.T) {
	targets := matches(t, `(?m)^([a-z-]+):.*## `, read(t, "Makefile")+read(t, "test/tools/tools.mk"))
	forbidOthers(t, "(?m)(?:^|`|\\$ )make ([a-z-]+)", targets)
}
