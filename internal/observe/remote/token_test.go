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
	for _, saved := range []string{"s3cret\n", "s3cret\r\n", "\uFEFFs3cret", " s3cret "} {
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
