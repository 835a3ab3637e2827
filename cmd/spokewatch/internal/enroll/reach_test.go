package enroll

import (
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/internal/observe/remote"
)

// spokeTaking serves only the holder of the token, under an authority of its own.
func spokeTaking(t *testing.T, token string) (url string, authority []byte) {
	t.Helper()
	authority, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	pair, err := tls.X509KeyPair(authority, key)
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = io.WriteString(w, "{}")
	}))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.URL, authority
}

func TestATokenReachesWhatTheAgentWould(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("SSL_CERT_FILE does not name the public roots here")
	}
	private, privateCA := spokeTaking(t, "token")
	public, publicCA := spokeTaking(t, "token")
	other, otherCA := spokeTaking(t, "another")
	roots := filepath.Join(t.TempDir(), "roots.pem")
	if err := os.WriteFile(roots, publicCA, 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("SSL_CERT_FILE", roots)
	encoded := base64.StdEncoding.EncodeToString
	for name, c := range map[string]struct {
		kind               inventory.Kind
		apiURL, managedURL string
		caCrt, caBundle    []byte
		reached            bool
	}{
		"a ManagedCluster":             {inventory.ManagedCluster, "", private, privateCA, nil, true},
		"its caBundle":                 {inventory.ManagedCluster, "", private, otherCA, privateCA, true},
		"a public certificate":         {inventory.ManagedCluster, "", public, otherCA, nil, true},
		"nobody vouches":               {inventory.ManagedCluster, "", private, otherCA, nil, false},
		"a ClusterDeployment":          {inventory.ClusterDeployment, private, other, privateCA, nil, true},
		"its ManagedCluster's CA":      {inventory.ClusterDeployment, private, other, otherCA, privateCA, true},
		"its ManagedCluster's address": {inventory.ClusterDeployment, "", private, privateCA, nil, true},
	} {
		t.Run(name, func(t *testing.T) {
			objects := map[string]string{
				"clusterdeployments": fmt.Sprintf(`{"metadata":{"namespace":"c","name":"c"},"spec":{"installed":true},"status":{"apiURL":%q}}`, c.apiURL),
				"managedclusters":    fmt.Sprintf(`{"spec":{"managedClusterClientConfigs":[{"url":%q,"caBundle":%q}]}}`, c.managedURL, encoded(c.caBundle)),
				"secrets":            fmt.Sprintf(`{"kind":"Secret","apiVersion":"v1","data":{"token":%q,"ca.crt":%q}}`, encoded([]byte("token")), encoded(c.caCrt)),
			}
			hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Content-Type", "application/json")
				_, _ = io.WriteString(w, objects[path.Base(path.Dir(r.URL.Path))])
			}))
			defer hub.Close()
			cluster := inventory.Object{Ref: inventory.Ref{Namespace: "c", Name: "c"}, Kind: c.kind}
			access, err := Reach(t.Context(), &rest.Config{Host: hub.URL}, cluster, "", remote.Options{})
			if err != nil {
				t.Fatal(err)
			}
			conn, failure := access.Dial(t.Context())
			if failure == nil {
				defer conn.Close()
				_, failure = remote.Get[struct{}](t.Context(), conn, remote.Request{Path: "/version"})
			}
			if (failure == nil) != c.reached {
				t.Errorf("the failure is %v", failure)
			}
		})
	}
}
