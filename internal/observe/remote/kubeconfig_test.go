package remote

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"unicode/utf16"
)

const secret = "hunter2"

func kubeconfig(cluster, user string) string {
	return fmt.Sprintf(`apiVersion: v1
kind: Config
current-context: used
contexts:
- {name: used, context: {cluster: c, user: u}}
- {name: unused, context: {cluster: c, user: other}}
clusters:
- {name: c, cluster: {%s}}
users:
- {name: u, user: {%s}}
- {name: other, user: {tokenFile: /not/read}}
`, cluster, user)
}

const server, token = `server: "https://api.spoke.invalid:6443"`, "token: " + secret

var (
	clean  = kubeconfig(server, token)
	asJSON = `{
	"apiVersion": "v1", "kind": "Config", "current-context": "x",
	"contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}],
	"clusters": [{"name": "c", "cluster": {"server": "https://api.spoke.invalid:6443"}}],
	"users": [{"name": "u", "user": {"token": "` + secret + `\n"}}]
}`
)

func TestAKubeconfigReadsTheSameHoweverItWasSaved(t *testing.T) {
	var wide []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + clean)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for name, saved := range map[string]string{
		"clean": clean, "JSON": asJSON, "UTF-16": string(wide),
		"BOM and CRLF":     "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"JSON with a BOM":  "\ufeff" + strings.ReplaceAll(asJSON, "\n", "\r\n"),
		"comments":         "# admin\n---\n" + clean + "# end",
		"anchors":          "x: &credentials {" + token + "}\n" + kubeconfig(server, "<<: *credentials"),
		"without a scheme": strings.Replace(clean, "https://", "", 1),
	} {
		endpoint, err := ParseKubeconfig([]byte(saved), Options{})
		if err != nil || endpoint.tcpTarget() != "api.spoke.invalid:6443" || endpoint.token != secret {
			t.Errorf("%s: got %+v, %v", name, endpoint, err)
		}
	}
}

var refusals = map[string]string{
	kubeconfig(server, "exec: {command: "+secret+"}"):                   "exec is refused",
	kubeconfig(server, "auth-provider: {name: "+secret+"}"):             "auth-provider is refused",
	kubeconfig(server, token+", tokenFile: /"+secret):                   "tokenFile is refused",
	kubeconfig(server, "client-certificate: /"+secret):                  "client-certificate is refused",
	kubeconfig(server, "client-key: /"+secret):                          "client-key is refused",
	kubeconfig(server+", certificate-authority: /"+secret, token):       "certificate-authority is refused",
	kubeconfig(server+", insecure-skip-tls-verify: true", token):        "--insecure-allow-skip-tls-verify",
	kubeconfig(server+`, proxy-url: "http://u:`+secret+`@p"`, token):    "--insecure-allow-proxy-url",
	kubeconfig(`server: "HTTP://api"`, token):                           "must use https",
	kubeconfig(`server: "unix:///`+secret+`"`, token):                   "not a URL",
	kubeconfig(`server: "https://u:`+secret+`@api"`, token):             "not in the URL",
	kubeconfig("", token):                                               "server is missing",
	kubeconfig(server+", certificate-authority-data: aGk=", token):      "no PEM certificate",
	kubeconfig(server, "client-key-data: aGk="):                         "not a matching",
	kubeconfig(server, "client-key-data: '!"+secret+"'"):                "not base64",
	kubeconfig(server, `token: "a\nb`+secret+`"`):                       "line break",
	kubeconfig(server, token+", username: u"):                           "both a token and a username",
	strings.Replace(clean, "context: used", "context: "+secret, 1):      "current-context",
	strings.Replace(clean, "{name: c,", "{name: d,", 1):                 "names no cluster",
	strings.Replace(clean, "{name: u,", "{name: v,", 1):                 "names a user",
	strings.Replace(clean, "{name: other,", "{name: u,", 1):             "unique names",
	strings.Replace(clean, "kind: Config", "kind: "+secret, 1):          "not a v1 Config",
	"a: b\n c: " + secret:                                               "near line 2",
	"a: &a [x, x, x, x]\nb: &b [*a, *a, *a, *a]\nc: [*b, *b, *b, *b]\n": "current-context",
}

func TestRefusalsNameTheCauseAndQuoteNoValue(t *testing.T) {
	for content, want := range refusals {
		if _, err := ParseKubeconfig([]byte(content), Options{}); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secret) {
			t.Errorf("got %v, want %q, for:\n%s", err, want, content)
		}
	}
}

func TestAKubeconfigThatExpandsIsRefused(t *testing.T) {
	content := clean + "a: &a " + strings.Repeat("x", 100_000) + "\nb: [" + strings.Repeat("*a,", 10_000) + "]"
	if _, err := ParseKubeconfig([]byte(content), Options{}); err == nil || !strings.Contains(err.Error(), "aliases") {
		t.Errorf("got %v, want the aliases named", err)
	}
}

func TestWhereAnEndpointDials(t *testing.T) {
	t.Setenv("HTTPS_PROXY", "http://proxy.invalid:3128")
	t.Setenv("NO_PROXY", ".direct.invalid,192.0.2.0/24")
	for options, want := range map[Options]string{
		{}:                                      "api.spoke.invalid:6443 as api.spoke.invalid via http://proxy.invalid:3128",
		{URLOverride: "api.direct.invalid"}:     "api.direct.invalid:443 as api.direct.invalid via <nil>",
		{IPOverride: "192.0.2.7"}:               "192.0.2.7:6443 as api.spoke.invalid via <nil>",
		{IPOverride: "2001:db8::1"}:             "[2001:db8::1]:6443 as api.spoke.invalid via http://proxy.invalid:3128",
		{IPOverride: "api.example.com"}:         "apiServerIPOverride is not an IPv4 or IPv6 address",
		{URLOverride: "https://a.invalid:port"}: "apiURLOverride is missing or not a URL",
		{URLOverride: "https://b.direct.invalid:8443", IPOverride: "198.51.100.1"}: "198.51.100.1:8443 as b.direct.invalid via <nil>",
	} {
		endpoint, err := ParseKubeconfig([]byte(clean), options)
		got := fmt.Sprint(err)
		if err == nil {
			proxy, _ := endpoint.chooseProxy(&url.URL{Scheme: "https", Host: endpoint.tcpTarget()})
			got = fmt.Sprintf("%s as %s via %v", endpoint.tcpTarget(), endpoint.tlsConfig().ServerName, proxy)
		}
		if got != want {
			t.Errorf("%+v: got %q, want %q", options, got, want)
		}
	}
}

func FuzzParseKubeconfig(f *testing.F) {
	f.Add([]byte(clean), "", "")
	f.Add([]byte(asJSON), "host:1", "::1")
	for content := range refusals {
		f.Add([]byte(content), "", "")
	}
	f.Fuzz(func(t *testing.T, content []byte, urlOverride, ipOverride string) {
		endpoint, err := ParseKubeconfig(content, Options{URLOverride: urlOverride, IPOverride: ipOverride})
		if err != nil && strings.Contains(err.Error(), secret) {
			t.Errorf("the error quotes a value: %v", err)
		}
		if err == nil && (endpoint.server.Scheme != "https" || endpoint.insecure || endpoint.proxy != nil) {
			t.Errorf("an unsafe endpoint was accepted: %+v", endpoint)
		}
	})
}
