package source

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"reflect"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/spokewatch/spokewatch/internal/observe/remote"
)

const (
	// maxPageBytes allows for a server that ignores the size of page that was asked for.
	maxPageBytes = 64 << 20
	// readTimeout bounds a read that takes several requests.
	readTimeout = 2 * time.Minute
	// maxTroubled bounds the objects of one watched list that have something to report. A cluster has
	// about 35 operators, and fewer pools.
	maxTroubled = 256
)

var garbled = &remote.Failure{Reason: remote.Garbled}

func tooMany(limit int, what string) *remote.Failure {
	return &remote.Failure{Reason: remote.TooLarge, Detail: fmt.Sprintf("over %d %s", limit, what)}
}

func byName(name string) url.Values { return url.Values{"fieldSelector": {"metadata.name=" + name}} }

// cellsOnly asks for a Table whose rows have nothing but their cells, which is about 80 bytes a row.
func cellsOnly(path string) remote.Request {
	return remote.Request{Path: path, Accept: remote.TableType, Query: url.Values{"includeObject": {"None"}}}
}

// listPages hands each item of a list to each, and keeps none.
func listPages[T any](ctx context.Context, conn *remote.Conn, request remote.Request, perPage, limit int, each func(*T) *remote.Failure) *remote.Failure {
	query := url.Values{"limit": {strconv.Itoa(perPage)}}
	maps.Copy(query, request.Query)
	request.Query, request.MaxBytes = query, maxPageBytes
	for range limit / perPage {
		page, failure := remote.List(ctx, conn, request, each)
		if failure != nil || page.Continue == "" {
			return failure
		}
		query.Set("continue", page.Continue)
	}
	return tooMany(limit, "objects")
}

// watchOne makes the Watch function of a source that is one named object. If the object is missing,
// the watch still opens, so that its return is seen at once.
func watchOne[T any, Object interface {
	*T
	GetName() string
}](path, name string, interpret func(Object) Reading) func(context.Context, *remote.Conn) (Reading, *Feed) {
	request := remote.Request{Path: path, Query: byName(name)}
	missing := failed(remote.NotFound, "no object is named "+name)
	next := func(stream *remote.Stream) (Reading, *remote.Failure) {
		event, failure := remote.Next[T](stream)
		switch {
		case failure != nil:
			return Reading{}, failure
		case Object(event.Object).GetName() != name:
			return Reading{}, garbled
		case event.Type == watch.Deleted:
			return missing, nil
		}
		return interpret(event.Object), nil
	}
	return func(ctx context.Context, conn *remote.Conn) (Reading, *Feed) {
		reading := missing
		list, failure := remote.List(ctx, conn, request, func(object *T) *remote.Failure {
			if Object(object).GetName() == name {
				reading = interpret(object)
			}
			return nil
		})
		if failure != nil {
			return Reading{Failure: failure}, nil
		}
		return reading, &Feed{Request: request, ResourceVersion: list.ResourceVersion, Next: next}
	}
}

// mergeable is the facts about any number of objects. Those about objects with nothing to report
// are the zero value.
type mergeable[F any] interface{ Merge(F) F }

// watchAll makes the Watch function of an optional source that is every object of a kind. A kind that
// the cluster does not have counts as having no objects.
func watchAll[T any, F mergeable[F]](path string, interpret func(*T) (name string, facts F), store func(*Facts, *F)) func(context.Context, *remote.Conn) (Reading, *Feed) {
	request := remote.Request{Path: path}
	return func(ctx context.Context, conn *remote.Conn) (Reading, *Feed) {
		objects := troubled[F]{}
		list, failure := remote.List(ctx, conn, request, func(object *T) *remote.Failure {
			_, failure := objects.put(interpret(object))
			return failure
		})
		if isNotFound(failure) {
			return objects.reading(store), nil
		} else if failure != nil {
			return Reading{Failure: failure}, nil
		}
		// Most events change only a message or a count. They end here, and never wake the session.
		next := func(stream *remote.Stream) (Reading, *remote.Failure) {
			event, failure := remote.Next[T](stream)
			if failure != nil {
				return Reading{}, failure
			}
			name, facts := interpret(event.Object)
			if event.Type == watch.Deleted {
				facts = *new(F)
			}
			if changed, failure := objects.put(name, facts); !changed {
				return Reading{}, failure
			}
			return objects.reading(store), nil
		}
		return objects.reading(store), &Feed{Request: request, ResourceVersion: list.ResourceVersion, Next: next}
	}
}

// troubled has the facts of each object that has something to report, by its name. For a healthy
// cluster it is empty.
type troubled[F mergeable[F]] map[string]F

func (t troubled[F]) put(name string, facts F) (changed bool, failure *remote.Failure) {
	old, known := t[name]
	switch {
	case name == "" || len(name) > validation.DNS1123SubdomainMaxLength:
		return false, garbled
	case reflect.DeepEqual(old, facts):
		return false, nil
	case reflect.ValueOf(facts).IsZero():
		delete(t, name)
	case !known && len(t) == maxTroubled:
		return false, tooMany(maxTroubled, "objects in trouble")
	default:
		t[name] = facts
	}
	return true, nil
}

func (t troubled[F]) reading(store func(*Facts, *F)) Reading {
	var all F
	for _, facts := range t {
		all = all.Merge(facts)
	}
	return Reading{Apply: func(f *Facts) { store(f, &all) }}
}

func isNotFound(failure *remote.Failure) bool {
	return failure != nil && failure.Reason == remote.NotFound
}
