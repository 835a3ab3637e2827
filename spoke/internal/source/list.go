package source

import (
	"context"
	"net/url"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/spokewatch/spokewatch/spoke/internal/remote"
)

type list[T any] struct {
	Kind     string          `json:"kind"`
	Metadata metav1.ListMeta `json:"metadata"`
	Items    []T             `json:"items"`
}

// getList insists on a list's kind, since any other JSON object would pass for an empty list.
func getList[T any](ctx context.Context, conn *remote.Conn, request remote.Request) (*list[T], *remote.Failure) {
	answer, failure := remote.Get[list[T]](ctx, conn, request)
	if failure == nil && !strings.HasSuffix(answer.Kind, "List") {
		return nil, &remote.Failure{Reason: remote.Garbled}
	}
	return answer, failure
}

// watchOne makes the Watch function of a source that is one named object. If the object is missing,
// the watch still opens, so that its return is seen at once.
func watchOne[T any, Object interface {
	*T
	GetName() string
}](path, name string, interpret func(Object) Reading) func(context.Context, *remote.Conn) (Reading, *Feed) {
	request := remote.Request{Path: path, Query: url.Values{"fieldSelector": {"metadata.name=" + name}}}
	missing := failed(remote.NotFound, "no object is named "+name)
	next := func(stream *remote.Stream) (Reading, *remote.Failure) {
		event, failure := remote.Next[T](stream)
		switch {
		case failure != nil:
			return Reading{}, failure
		case Object(event.Object).GetName() != name:
			return Reading{}, &remote.Failure{Reason: remote.Garbled}
		case event.Type == watch.Deleted:
			return missing, nil
		}
		return interpret(event.Object), nil
	}
	return func(ctx context.Context, conn *remote.Conn) (Reading, *Feed) {
		answer, failure := getList[T](ctx, conn, request)
		if failure != nil {
			return Reading{Failure: failure}, nil
		}
		changes := &Feed{Request: request, ResourceVersion: answer.Metadata.ResourceVersion, Next: next}
		for i := range answer.Items {
			if object := Object(&answer.Items[i]); object.GetName() == name {
				return interpret(object), changes
			}
		}
		return missing, changes
	}
}
