package main

import (
	"crypto/tls"
	"errors"
	"log/slog"
	"path/filepath"
	"sync"

	"k8s.io/client-go/util/cert"
)

// certificateDir serves the key pair in a directory, which may be filled after start-up: OpenShift's
// service CA can be slower than the pod. controller-runtime's own watcher needs the files at once.
type certificateDir struct {
	path string

	mu sync.Mutex
	// serving is the last good pair, or else a self-signed one.
	serving *tls.Certificate
	// problem is the last that was logged.
	problem string
}

// get reads the files for each handshake. Scrapes are rare, and the handshake itself costs more.
func (d *certificateDir) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	pair, err := tls.LoadX509KeyPair(filepath.Join(d.path, "tls.crt"), filepath.Join(d.path, "tls.key"))
	if err == nil {
		d.serving, d.problem = &pair, ""
		return d.serving, nil
	}
	if err.Error() != d.problem {
		d.problem = err.Error()
		slog.Warn("Serving metrics with the last good certificate, or a self-signed certificate, until --metrics-cert-dir holds one", "cause", d.problem)
	}
	if d.serving == nil {
		certificate, key, generateErr := cert.GenerateSelfSignedCertKey("localhost", nil, nil)
		selfSigned, parseErr := tls.X509KeyPair(certificate, key)
		if err := errors.Join(generateErr, parseErr); err != nil {
			return nil, err
		}
		d.serving = &selfSigned
	}
	return d.serving, nil
}
