package cli_test

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/spokewatch/spokewatch/test/internal/program"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
)

// saysOnly checks that one line on standard error is all that was printed.
func (r result) saysOnly(text string) {
	r.t.Helper()
	if r.says(text); r.stdout != "" || strings.Count(r.stderr, "\n") != 1 {
		r.t.Errorf("want one line and no more: %s", r)
	}
}

func TestEachFailureIsOneSentence(t *testing.T) {
	t.Parallel()
	closed, err := program.FreeAddress()
	must(t, err)
	empty := writeFile(t, nil)
	dangling := writeFile(t, []byte("contexts: [{name: mine, context: {cluster: typo}}]"))
	for name, test := range map[string]struct {
		kubeconfig string
		args       []string
		code       int
		want       string
	}{
		"no kubeconfig":       {empty, []string{"status"}, 1, "no cluster to connect to"},
		"no current context":  {dangling, []string{"status"}, 1, "the kubeconfig has no current context"},
		"an unknown cluster":  {dangling, []string{"inspect", "--context", "mine"}, 1, `context "mine" names cluster "typo"`},
		"the same, as agent":  {dangling, []string{"hub", "--context", "mine"}, 1, `context "mine" names cluster "typo"`},
		"a missing file":      {empty, []string{"inspect", "--kubeconfig", filepath.Join(t.TempDir(), "absent")}, 1, "absent: no such file"},
		"an unknown context":  {hub.Kubeconfig, []string{"blockers", "--context", "typo"}, 1, `context "typo" does not exist`},
		"no connection":       {hub.Kubeconfig, []string{"status", "--server", "https://me:" + testbed.Canary + "@" + closed}, 1, "cannot connect to the hub at " + closed},
		"bad credentials":     {hub.AgentKubeconfig, []string{"status", "--token", testbed.Canary}, 1, "refused your credentials"},
		"no permission":       {hub.Kubeconfig, []string{"zone", "a", "-A", "--as", "nobody"}, 1, "no permission to list ClusterDeployments across the hub"},
		"no such name":        {hub.Kubeconfig, []string{"status", "typo"}, 1, `no ClusterDeployment named "typo" was found in namespace default`},
		"no match":            {hub.Kubeconfig, []string{"status", "-A", "-l", "no=match"}, 0, `no ClusterDeployment matching "no=match" was found in any namespace`},
		"nothing to resync":   {hub.Kubeconfig, []string{"resync"}, 1, "no ClusterDeployment was found in namespace default"},
		"nothing to clean up": {hub.Kubeconfig, []string{"cleanup"}, 0, "no ClusterDeployment was found in namespace default"},
	} {
		t.Run(name, func(t *testing.T) { runWith(t, test.kubeconfig, test.args...).exits(test.code).saysOnly(test.want) })
	}
	run(t, "status", "-o", "json").exits(0).printsExactly("{", `"items": []`, "}")
}

func TestUsageErrors(t *testing.T) {
	t.Parallel()
	for want, args := range map[string][]string{
		`unknown command "stauts"`:             {"stauts"},
		"use one of table, wide, json, yaml":   {"status", "-o", "xml"},
		"give NAME or NAMESPACE/NAME":          {"status", "a/b/c"},
		"a/b is not in --namespace c":          {"resync", "a/b", "-n", "c"},
		"give a template":                      {"status", "-o", "jsonpath"},
		"unclosed action":                      {"status", "-o", "jsonpath={.items"},
		`"NAME" is no HEADER:PATH`:             {"status", "-o", "custom-columns=NAME"},
		`"a b" is not the key of a label`:      {"status", "-L", "a b"},
		"--sort-by: ":                          {"status", "--sort-by", ".a["},
		`"" is not the name`:                   {"resync", ""},
		"give the NAME of one cluster":         {"check", "a", "b"},
		"use one of upgrade, patch, replace":   {"check", "a", "--for", "minor"},
		"--node needs --for replace":           {"check", "a", "--node", "b"},
		"--node is empty":                      {"check", "a", "--for", "replace", "--node", ""},
		"--to does not go with --for replace":  {"check", "a", "--for", "replace", "--to", "4.19"},
		"give a minor version such as 4.19":    {"check", "a", "--to", ""},
		"does not go with --group-by":          {"upgrades", "--group-by", "a", "-L", "b"},
		`"4.19" is not a whole release`:        {"upgrades", "--at-least", "4.18.20,4.19"},
		"are of one minor version":             {"upgrades", "--at-least", "4.18.20", "--at-least", "4.18.2"},
		"give the first fixed release":         {"upgrades", "--at-least", " "},
		"either --to or --at-least":            {"upgrades", "--at-least", "4.18.20", "--to", "4.19"},
		"--cover is empty":                     {"upgrades", "--cover", ""},
		"--proven-by is empty":                 {"check", "a", "--proven-by", " "},
		"--soak needs --proven-by":             {"upgrades", "--soak", "1h"},
		`unknown unit "d"`:                     {"upgrades", "--proven-by", "a", "--soak", "2d"},
		`"4.19.x": give a minor version`:       {"releases", "4.19.x"},
		"give one ZONE":                        {"zone"},
		"--selector: ":                         {"blockers", "-l", "a in"},
		"--selector is empty":                  {"cleanup", "-l", ""},
		"is not the name of a namespace":       {"status", "-n", "a/b"},
		"either --namespace or --all-namespac": {"cleanup", "-A", "-n", "a"},
		"--timeout must be above 0":            {"resync", "--timeout=0"},
		"--write-qps must be a number above 0": {"cleanup", "--write-qps=NaN"},
	} {
		run(t, args...).exits(2).printsExactly().says(want).says("--help")
	}
}

func TestAServersTextIsEscaped(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Warning", "299 - \"a\u202eb\"")
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusInternalServerError)
		_, _ = w.Write([]byte(`{"kind":"Status","apiVersion":"v1","status":"Failure","code":500,"message":"c\u001b[2Jd"}`))
	}))
	defer server.Close()
	runWith(t, writeFile(t, nil), "status", "--server", server.URL).exits(1).says(`a\u202eb`).says(`c\x1b[2Jd`)
}

func TestTheContextChoosesTheNamespace(t *testing.T) {
	t.Parallel()
	scene := hub.NewScene(t)
	scene.Add("mine", nil)
	config, err := clientcmd.Load(hub.AdminKubeconfig())
	must(t, err)
	config.Contexts["team"] = config.Contexts[config.CurrentContext].DeepCopy()
	config.Contexts["team"].Namespace = scene.Namespace
	content, err := clientcmd.Write(*config)
	must(t, err)
	runWith(t, writeFile(t, content), "--context", "team", "status").exits(0).prints("mine unlabelled")
}
