package source

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/spokewatch/spokewatch/internal/observe/remote"
)

const (
	// maxPageBytes allows for a server that ignores the size of page that was asked for.
	maxPageBytes = 64 << 20
	// ReadTimeout bounds a read that takes several requests.
	ReadTimeout = 2 * time.Minute
	// maxKept bounds the objects that are kept of one watched list. A cluster has about 35 operators,
	// and fewer pools.
	maxKept = 256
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

// watchOne makes the Watch function of a source that is one named object.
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

// watchAll makes the Watch function of a source that is every object of a kind. read returns nil for an
// object of which nothing is kept, and store is given the others in the order of their names.
func watchAll[T, F any](path string, read func(*T) (name string, kept *F), store func(*Facts, []F)) func(context.Context, *remote.Conn) (Reading, *Feed) {
	request := remote.Request{Path: path}
	return func(ctx context.Context, conn *remote.Conn) (Reading, *Feed) {
		objects := objectSet[F]{}
		list, failure := remote.List(ctx, conn, request, func(object *T) *remote.Failure {
			_, failure := objects.put(read(object))
			return failure
		})
		if failure != nil {
			return Reading{Failure: failure}, nil
		}
		// Most events change only a message or a count. They end here, and never wake the reconciler.
		next := func(stream *remote.Stream) (Reading, *remote.Failure) {
			event, failure := remote.Next[T](stream)
			if failure != nil {
				return Reading{}, failure
			}
			name, kept := read(event.Object)
			if event.Type == watch.Deleted {
				kept = nil
			}
			if changed, failure := objects.put(name, kept); !changed {
				return Reading{}, failure
			}
			return objects.reading(store), nil
		}
		return objects.reading(store), &Feed{Request: request, ResourceVersion: list.ResourceVersion, Next: next}
	}
}

// objectSet has what is kept of each object, by its name.
type objectSet[F any] map[string]*F

func (set objectSet[F]) put(name string, kept *F) (changed bool, failure *remote.Failure) {
	switch old := set[name]; {
	case name == "" || len(name) > validation.DNS1123SubdomainMaxLength:
		return false, garbled
	case reflect.DeepEqual(old, kept):
		return false, nil
	case kept == nil:
		delete(set, name)
	case old == nil && len(set) == maxKept:
		return false, tooMany(maxKept, "objects to keep track of")
	default:
		set[name] = kept
	}
	return true, nil
}

func (set objectSet[F]) reading(store func(*Facts, []F)) Reading {
	var all []F
	for _, name := range slices.Sorted(maps.Keys(set)) {
		all = append(all, *set[name])
	}
	return Reading{Apply: func(f *Facts) { store(f, all) }}
}

// getIfExists is for an object that a cluster can lack. It returns nil, and no failure, once two reads
// agree that it is not there: one 404 may come from an API server that is starting.
func getIfExists[T any](ctx context.Context, conn *remote.Conn, path string) (*T, *remote.Failure) {
	for range 2 {
		if object, failure := remote.Get[T](ctx, conn, remote.Request{Path: path}); failure == nil || failure.Reason != remote.NotFound {
			return object, failure
		}
	}
	return nil, nil
}
