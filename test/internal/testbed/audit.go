package testbed

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"

	"github.com/spokewatch/spokewatch/test/internal/wait"
)

const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
rules:
  - level: Metadata
    users: ["system:serviceaccount:` + AgentNamespace + `:` + AgentAccount + `"]
    verbs: [get, create, update, patch, delete]
`

// Request is one of the agent's requests, as the hub's audit log saw it. Unlike a watch or the
// agent's own metrics, that log also shows the patches that changed nothing.
type Request struct {
	Verb, Resource, Namespace, Name string
	Code                            int32
}

type auditLog struct {
	path string

	mu       sync.Mutex
	offset   int64
	requests []Request
	// unanswered holds the namespace of each request that the hub has received and not yet answered.
	unanswered map[types.UID]string
}

func (a *auditLog) prepare() (flags map[string]string, err error) {
	a.unanswered = map[types.UID]string{}
	policy := filepath.Join(filepath.Dir(a.path), "policy.yaml")
	return map[string]string{"audit-policy-file": policy, "audit-log-path": a.path, "audit-log-maxsize": "10000"},
		os.WriteFile(policy, []byte(auditPolicy), 0o600)
}

// CountRequests counts the agent's requests so far that match.
func (h *Hub) CountRequests(match func(Request) bool) (int, error) {
	h.audit.mu.Lock()
	defer h.audit.mu.Unlock()
	count, err := 0, h.audit.readOn()
	for _, request := range h.audit.requests {
		if match(request) {
			count++
		}
	}
	return count, err
}

// IsClusterWrite reports whether the request tried to change a ClusterDeployment.
func (r Request) IsClusterWrite() bool { return r.Resource == "clusterdeployments" && r.Verb != "get" }

// awaitAnswers returns once the log has the outcome of each request in the namespace that the hub
// has received by now. The hub logs a request's arrival before it acts, but the outcome only after
// a client may have seen the effect.
func (a *auditLog) awaitAnswers(namespace string) error {
	var awaited map[types.UID]string
	return wait.Until(wait.Patience, func() error {
		a.mu.Lock()
		defer a.mu.Unlock()
		if err := a.readOn(); err != nil {
			return err
		}
		if awaited == nil {
			awaited = maps.Clone(a.unanswered)
		}
		for id := range awaited {
			if a.unanswered[id] == namespace {
				return fmt.Errorf("the audit log has no outcome for request %s", id)
			}
		}
		return nil
	})
}

func (a *auditLog) readOn() error {
	file, err := os.Open(a.path)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Seek(a.offset, io.SeekStart); err != nil {
		return err
	}
	for reader := bufio.NewReader(file); ; {
		line, err := reader.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		}
		var event auditv1.Event
		if err := errors.Join(err, json.Unmarshal(line, &event)); err != nil {
			return err
		}
		a.offset += int64(len(line))
		delete(a.unanswered, event.AuditID)
		switch object := event.ObjectRef; {
		case object == nil:
		case event.Stage == auditv1.StageRequestReceived:
			a.unanswered[event.AuditID] = object.Namespace
		case event.ResponseStatus != nil:
			a.requests = append(a.requests, Request{event.Verb, object.Resource, object.Namespace, object.Name, event.ResponseStatus.Code})
		}
	}
}
