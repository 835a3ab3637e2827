package account

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/spokewatch/spokewatch/internal/observe/remote"
)

// A real API server gives none of these answers. test/credentials has the ones that it does give.
func TestGrantOnASpokeThatMisbehaves(t *testing.T) {
	const secret = "s3cr3t"
	answer := func(code int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(code)
			fmt.Fprint(w, body)
		}
	}
	token := func(text string) http.HandlerFunc {
		return answer(http.StatusCreated, `{"status":{"token":"`+text+`"}}`)
	}
	for name, test := range map[string]struct {
		token http.HandlerFunc
		want  string
	}{
		"an error that echoes the credentials": {answer(http.StatusForbidden, `{"kind":"Status","message":"`+secret+`"}`), "requesting a token: access is forbidden"},
		"a redirect":                           {answer(http.StatusTemporaryRedirect, ""), "which is never followed"},
		"a page that is not JSON":              {answer(http.StatusOK, secret), "not valid JSON"},
		"no token":                             {token(""), "holds none"},
		"a token with a line break":            {token(secret + `\nx`), "holds a line break"},
		"a huge token":                         {token(strings.Repeat(secret, 20000)), "too large"},
		"a token that does not work":           {token(secret + "-new"), "the new token does not work"},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				switch {
				case r.URL.Path == "/elsewhere":
					t.Error("the redirect was followed")
				case r.Header.Get("Authorization") != "Bearer "+secret:
					w.WriteHeader(http.StatusBadGateway)
				case r.Method == http.MethodGet:
					w.WriteHeader(http.StatusNotFound)
				case r.Method == http.MethodPatch:
					answer(http.StatusCreated, "{}")(w, r)
				default:
					test.token(w, r)
				}
			}))
			defer server.Close()
			admin, err := NewAdmin(fmt.Appendf(nil, `
current-context: a
contexts: [{name: a, context: {cluster: a, user: a}}]
clusters: [{name: a, cluster: {server: %q, insecure-skip-tls-verify: true}}]
users: [{name: a, user: {token: %s}}]`, server.URL, secret),
				remote.Options{AllowInsecureTLS: true})
			if err != nil {
				t.Fatal(err)
			}
			defer admin.Close()
			kubeconfig, _, err := admin.Grant(t.Context(), time.Hour)
			if kubeconfig != nil || err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), secret) {
				t.Errorf("got %v, want %q and no credential", err, test.want)
			}
		})
	}
}
