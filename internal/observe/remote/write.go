package remote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Change is the method and body of a request that writes.
type Change struct {
	Method string
	// ContentType defaults to JSON.
	ContentType string
	Body        []byte
}

// Write is Get for a request that changes the spoke. Only enrolment calls it, and never the agent.
func Write[T any](ctx context.Context, c *Conn, request Request, change Change) (*T, *Failure) {
	request.write = &change
	return Get[T](ctx, c, request)
}

func (c *Change) fill(request *http.Request) {
	request.Method = c.Method
	if len(c.Body) > 0 {
		request.Header.Set("Content-Type", cmp.Or(c.ContentType, jsonType))
		request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(c.Body)), int64(len(c.Body))
	}
}

// WithToken returns a kubeconfig for the same server as the one given, whose only user has this token.
// Nothing of the original's users or other contexts is carried over.
func WithToken(kubeconfig []byte, user, token string) ([]byte, error) {
	cluster, _, err := currentContext(kubeconfig)
	if err != nil {
		return nil, err
	}
	cluster.Extensions = nil
	written, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"cluster": cluster},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{user: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{user: {Cluster: "cluster", AuthInfo: user}},
		CurrentContext: user,
	})
	if err != nil {
		// The encoder's own error might quote a value.
		return nil, errors.New("the new kubeconfig cannot be encoded")
	}
	return written, nil
}
