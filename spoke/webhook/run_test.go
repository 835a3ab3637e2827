package webhook

import (
	"strings"
	"testing"

	"k8s.io/client-go/rest"
)

func TestRunNamesTheBadOption(t *testing.T) {
	for want, options := range map[string]Options{
		"must be host:port":            {BindAddress: "9443"},
		"needs a port from 1 to 65535": {BindAddress: "127.0.0.1:0"},
		"tls.crt: no such file":        {BindAddress: "127.0.0.1:9443", CertDir: t.TempDir()},
		"must not be negative":         {BindAddress: "127.0.0.1:9443", ShutdownDelay: -1},
	} {
		if err := Run(t.Context(), &rest.Config{Host: "127.0.0.1:1"}, options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
