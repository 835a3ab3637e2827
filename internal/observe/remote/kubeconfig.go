// Package remote reaches one spoke's API server, trusting neither its kubeconfig nor its answers.
//
// Whoever writes a kubeconfig Secret is less trusted than the agent, so a kubeconfig may not make it
// run a program or read a file. A spoke's answers are bounded in time and size, and are never quoted
// in an error.
package remote

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/transport"

	"github.com/spokewatch/spokewatch/internal/yamlcheck"
)

// Options adjust what a kubeconfig says, and what it may say.
type Options struct {
	// URLOverride replaces the server. With no scheme it means https.
	URLOverride string
	// IPOverride changes the TCP target, but neither the port nor the TLS name.
	IPOverride string
	// AllowInsecureTLS admits insecure-skip-tls-verify.
	AllowInsecureTLS bool
	// AllowProxyURL admits proxy-url.
	AllowProxyURL bool
	// MoreAuthorities is a PEM bundle to trust beside the credentials' own. PublicRoots adds the system's.
	MoreAuthorities string
	PublicRoots     bool
	// ClusterProxy is where a token is sent, for ClusterName, if the server is missing or cannot be dialled.
	ClusterProxy ClusterProxy
	ClusterName  string
	// Renewal is the advice for when the credentials are refused, or empty for the usual one.
	Renewal string
}

// Endpoint is all that is needed to dial a spoke. It holds credentials.
type Endpoint struct {
	// server is nil for a cluster that only cluster-proxy reaches.
	server     *url.URL
	ip         netip.Addr
	proxy      *url.URL
	serverName string
	insecure   bool
	// authorities is nil if the system's are trusted.
	authorities *x509.CertPool
	publicRoots bool

	clusterProxy         ClusterProxy
	clusterName, renewal string

	// These stay as PEM between dials, which takes less memory than their parsed forms.
	cert, key          []byte
	token              string
	username, password string
	impersonate        transport.ImpersonationConfig
	digest             [sha256.Size]byte
}

// Equal reports whether both endpoints came from the same kubeconfig and options.
func (e *Endpoint) Equal(other *Endpoint) bool { return e.digest == other.digest }

// ParseKubeconfig checks the current context of a kubeconfig. It opens no file and runs nothing.
// Its errors name the field at fault and quote no value.
func ParseKubeconfig(data []byte, options Options) (*Endpoint, error) {
	cluster, user, err := currentContext(data)
	if err != nil {
		return nil, err
	}
	if err := refuseUnsafe(cluster, user, options); err != nil {
		return nil, err
	}
	e := &Endpoint{
		serverName: cluster.TLSServerName,
		insecure:   cluster.InsecureSkipTLSVerify,
		cert:       user.ClientCertificateData,
		key:        user.ClientKeyData,
		token:      bareToken(user.Token),
		username:   user.Username,
		password:   user.Password,
		impersonate: transport.ImpersonationConfig{
			UserName: user.Impersonate, UID: user.ImpersonateUID, Groups: user.ImpersonateGroups, Extra: user.ImpersonateUserExtra,
		},
		digest: sha256.Sum256(fmt.Appendf(nil, "%x %#v", sha256.Sum256(data), options)),
	}
	if err := cmp.Or(e.setServer(cluster.Server, "the kubeconfig's server", options), e.setProxy(cluster.ProxyURL),
		e.setAuthorities(cluster.CertificateAuthorityData, "the kubeconfig's certificate-authority-data"), e.checkCredentials()); err != nil {
		return nil, err
	}
	e.adopt(options)
	return e, nil
}

// adopt takes the options that cannot be wrong. A bundle with no certificate only means that less is trusted.
func (e *Endpoint) adopt(options Options) {
	e.clusterProxy, e.clusterName, e.renewal = options.ClusterProxy, options.ClusterName, options.Renewal
	e.publicRoots = options.PublicRoots || e.authorities == nil
	if options.MoreAuthorities == "" {
		return
	}
	if pool := cmp.Or(e.authorities, x509.NewCertPool()); pool.AppendCertsFromPEM([]byte(options.MoreAuthorities)) {
		e.authorities = pool
	}
}

func currentContext(data []byte) (*clientcmdapi.Cluster, *clientcmdapi.AuthInfo, error) {
	if err := yamlcheck.Check(data); err != nil {
		return nil, nil, fmt.Errorf("the kubeconfig cannot be parsed: it %w", err)
	}
	// Load only parses. Turning its result into a rest.Config would already read tokenFile.
	config, err := clientcmd.Load(data)
	if err != nil {
		if bytes.Contains(fromBase64(string(asUTF8(data))), []byte("clusters")) {
			return nil, nil, errors.New("the kubeconfig " + encodedTwice)
		}
		if strings.Contains(err.Error(), "illegal base64") {
			return nil, nil, errors.New("the kubeconfig cannot be parsed: a field whose name ends in -data is not base64")
		}
		return nil, nil, errors.New("the kubeconfig cannot be parsed: it is not a v1 Config in YAML or JSON, with unique names")
	}
	context := config.Contexts[config.CurrentContext]
	if context == nil {
		return nil, nil, errors.New("the kubeconfig's current-context is missing or names no context")
	}
	cluster, user := config.Clusters[context.Cluster], config.AuthInfos[context.AuthInfo]
	if cluster == nil {
		return nil, nil, errors.New("the kubeconfig's current context names no cluster that it defines")
	}
	if user == nil && context.AuthInfo != "" {
		return nil, nil, errors.New("the kubeconfig's current context names a user that it does not define")
	}
	return cluster, cmp.Or(user, &clientcmdapi.AuthInfo{}), nil
}

func refuseUnsafe(cluster *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo, options Options) error {
	const readsFile = "it would read a file in the agent's pod; use "
	for _, check := range []struct {
		present    bool
		field, why string
	}{
		{user.Exec != nil, "exec", "it would run a program in the agent's pod"},
		{user.AuthProvider != nil, "auth-provider", "it would run a plugin in the agent's pod"},
		{user.TokenFile != "", "tokenFile", readsFile + "token"},
		{user.ClientCertificate != "", "client-certificate", readsFile + "client-certificate-data"},
		{user.ClientKey != "", "client-key", readsFile + "client-key-data"},
		{cluster.CertificateAuthority != "", "certificate-authority", readsFile + "certificate-authority-data"},
		{cluster.InsecureSkipTLSVerify && !options.AllowInsecureTLS, "insecure-skip-tls-verify", "the agent runs without --insecure-allow-skip-tls-verify"},
		{cluster.ProxyURL != "" && !options.AllowProxyURL, "proxy-url", "the agent runs without --insecure-allow-proxy-url"},
	} {
		if check.present {
			return fmt.Errorf("the kubeconfig's %s is refused: %s", check.field, check.why)
		}
	}
	return nil
}

// setServer applies the overrides to an address. field is how an error names that address.
func (e *Endpoint) setServer(address, field string, options Options) (err error) {
	if e.server, err = parseServer(address, field); err != nil {
		return err
	}
	if options.URLOverride != "" {
		if e.server, err = parseServer(options.URLOverride, "apiURLOverride"); err != nil {
			return err
		}
	}
	if options.IPOverride != "" {
		if e.ip, err = netip.ParseAddr(strings.Trim(options.IPOverride, "[] ")); err != nil {
			return errors.New("apiServerIPOverride is not an IPv4 or IPv6 address")
		}
	}
	return nil
}

func (e *Endpoint) setProxy(address string) (err error) {
	if address != "" {
		e.proxy, err = url.Parse(address)
		if err != nil || e.proxy.Host == "" || !slices.Contains([]string{"http", "https", "socks5"}, e.proxy.Scheme) {
			return errors.New("the kubeconfig's proxy-url is not an http, https or socks5 URL")
		}
	}
	return nil
}

func parseServer(address, field string) (*url.URL, error) {
	address = strings.TrimSpace(address)
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	server, err := url.Parse(address)
	switch {
	case err != nil || server.Hostname() == "":
		return nil, fmt.Errorf("%s is missing or not a URL", field)
	case server.Scheme != "https":
		return nil, fmt.Errorf("%s is refused: it must use https, since http:// would send credentials in the clear", field)
	case server.User != nil:
		return nil, fmt.Errorf("%s is refused: credentials belong with the user, not in the URL", field)
	}
	return server, nil
}

func (e *Endpoint) setAuthorities(bundle []byte, field string) error {
	if len(bundle) == 0 {
		return nil
	}
	if e.authorities = x509.NewCertPool(); !e.authorities.AppendCertsFromPEM(bundle) {
		return fmt.Errorf("%s holds no PEM certificate", field)
	}
	return nil
}

func (e *Endpoint) checkCredentials() error {
	if len(e.cert)+len(e.key) > 0 {
		if _, err := tls.X509KeyPair(e.cert, e.key); err != nil {
			return errors.New("the kubeconfig's client-certificate-data and client-key-data are not a matching PEM certificate and key")
		}
	}
	if !httpguts.ValidHeaderFieldValue(e.token) {
		return errors.New("the kubeconfig's token holds a line break or another control character")
	}
	if e.token != "" && e.username != "" {
		return errors.New("the kubeconfig's user has both a token and a username")
	}
	return nil
}
