package remote

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"time"
)

// ownAddressPatience is short, since a firewall that drops the hub's traffic costs this much at every dial.
const ownAddressPatience = 5 * time.Second

// ClusterProxy is Open Cluster Management's way to clusters that the hub cannot dial. The zero value is none.
type ClusterProxy struct {
	// URL is followed by a cluster's name.
	URL string
	// CAFile is empty if the public roots vouch for the proxy.
	CAFile string
}

// Check fails if the proxy could never be dialled.
func (p ClusterProxy) Check() error {
	if p.URL == "" && p.CAFile != "" {
		return errors.New("--cluster-proxy-ca needs --cluster-proxy")
	}
	if p.URL == "" {
		return nil
	}
	_, err := p.endpoint("", "")
	return err
}

// endpoint reads the file each time, since the proxy's authority rotates while the agent runs.
func (p ClusterProxy) endpoint(cluster, token string) (*Endpoint, error) {
	server, err := parseServer(p.URL, "--cluster-proxy")
	if err != nil {
		return nil, err
	}
	// JoinPath would leave out the first slash if the URL has no path.
	server.Path = path.Join("/", server.Path, cluster)
	e := &Endpoint{server: server, token: token}
	if p.CAFile == "" {
		return e, nil
	}
	bundle, err := os.ReadFile(p.CAFile)
	if err != nil {
		return nil, fmt.Errorf("--cluster-proxy-ca: %w", err)
	}
	// The line break keeps an empty file from standing for the public roots.
	return e, e.setAuthorities(append(asUTF8(bundle), '\n'), "--cluster-proxy-ca")
}

// mayUseClusterProxy is false for a client certificate, which cannot pass a proxy that ends TLS.
func (e *Endpoint) mayUseClusterProxy() bool { return e.clusterProxy.URL != "" && e.token != "" }

// dialEitherWay always tries the cluster's own address first, so that a cluster leaves the proxy once it can.
func (e *Endpoint) dialEitherWay(ctx context.Context) (*Conn, *Failure) {
	if e.server != nil {
		direct, cancel := context.WithTimeout(ctx, ownAddressPatience)
		defer cancel()
		if conn, failure := e.dialTrusting(direct); failure == nil || ctx.Err() != nil {
			return conn, failure
		}
	}
	const advice = "Check the cluster-proxy add-on, --cluster-proxy and --cluster-proxy-ca."
	proxy, err := e.clusterProxy.endpoint(e.clusterName, e.token)
	if err != nil {
		return nil, &Failure{Reason: ProxyFailure, Detail: "cluster-proxy's CA file cannot be used", Advice: advice}
	}
	conn, failure := proxy.dial(ctx, proxy.authorities)
	if failure != nil {
		return nil, &Failure{Reason: ProxyFailure, Detail: "cluster-proxy: " + failure.Error(), Advice: advice}
	}
	conn.throughClusterProxy = true
	return conn, nil
}

// ThroughClusterProxy reports whether requests go through cluster-proxy, so that the spoke's other
// hosts are likely to be out of the hub's reach too.
func (c *Conn) ThroughClusterProxy() bool { return c.throughClusterProxy }

// advise fits the remedy of a refused request to the credentials and the way to the spoke.
func (c *Conn) advise(failure *Failure) *Failure {
	switch {
	case failure.Reason == Unauthorized:
		failure.Advice = c.renewal
	case failure.Reason == ServerError && c.throughClusterProxy:
		failure.Advice = "The cluster is read through cluster-proxy, so check that add-on on the cluster, and then the API server."
	}
	return failure
}
