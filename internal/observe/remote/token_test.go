package remote

import (
	"encoding/base64"
	"strings"
	"testing"
	"time"
)

func TestATokenIsReadAsPeopleSaveIt(t *testing.T) {
	plain, err := ParseToken("https://api.example.com:6443", []byte("s3cret"), nil, Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, saved := range []string{"s3cret\n", "s3cret\r\n", "\uFEFFs3cret", " s3cret ", "Bearer s3cret\n", "bearer  s3cret",
		"\xff\xfes\x003\x00c\x00r\x00e\x00t\x00\r\x00\n\x00", "\xfe\xff\x00s\x003\x00c\x00r\x00e\x00t"} {
		if got, err := ParseToken("https://api.example.com:6443", []byte(saved), nil, Options{}); err != nil || !got.Equal(plain) {
			t.Errorf("%q: %v, or another endpoint", saved, err)
		}
	}
	if rotated, _ := ParseToken("https://api.example.com:6443", []byte("other"), nil, Options{}); rotated.Equal(plain) {
		t.Error("a new token gives the same endpoint")
	}
}

func TestBadTokenCredentialsAreNamedAndNotQuoted(t *testing.T) {
	for want, test := range map[string]struct{ server, token, ca string }{
		"is empty":        {"a", " \n", ""},
		"64 KiB":          {"a", strings.Repeat("s3cret", 20_000), ""},
		"line break":      {"a", "s3cret\ns3cret", ""},
		"UTF-16":          {"a", "s\x003\x00", ""},
		"encoded twice":   {"a", base64.StdEncoding.EncodeToString([]byte("e30." + base64.RawURLEncoding.EncodeToString([]byte(`{"exp":2000}`)) + ".s3cret")), ""},
		"ca.crt":          {"a", "s3cret", "s3cret"},
		"must use https":  {"http://a", "s3cret", ""},
		"in the URL":      {"https://u:s3cret@a", "s3cret", ""},
		"missing or not ": {"", "s3cret", ""},
	} {
		_, err := ParseToken(test.server, []byte(test.token), []byte(test.ca), Options{})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestATokenTellsItsValidity(t *testing.T) {
	for claims, want := range map[string]time.Time{
		`{"iat":1000,"exp":2000}`: time.Unix(2000, 0),
		`{"sub":"legacy"}`:        {},
		`{"exp":"soon"}`:          {},
		`{"exp":99999999999999}`:  {},
		`[`:                       {},
	} {
		e := &Endpoint{token: "e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".signature"}
		if from, until := e.Validity(); !until.Equal(want) || from.IsZero() != want.IsZero() {
			t.Errorf("%s: from %s until %s", claims, from, until)
		}
	}
}

func TestAKubeconfigThatWasEncodedTwiceSaysSo(t *testing.T) {
	encoded := base64.StdEncoding.EncodeToString([]byte("apiVersion: v1\nkind: Config\nclusters: []\nusers: [{name: a, user: {token: s3cret}}]\n"))
	for _, saved := range []string{encoded, encoded[:76] + "\r\n" + encoded[76:] + "\r\n"} {
		if _, err := ParseKubeconfig([]byte(saved), Options{}); err == nil || !strings.Contains(err.Error(), "encoded twice") {
			t.Errorf("got %v", err)
		}
	}
}

func TestAClusterProxyThatCouldNeverBeDialledIsRefused(t *testing.T) {
	for want, proxy := range map[string]ClusterProxy{
		"must use https":        {URL: "http://proxy"},
		"needs --cluster-proxy": {CAFile: "ca.crt"},
		"no such file":          {URL: "https://proxy", CAFile: "missing.crt"},
		"holds no PEM":          {URL: "https://proxy", CAFile: "token_test.go"},
	} {
		if err := proxy.Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
