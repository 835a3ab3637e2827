package inventory

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

const relistPause = 2 * time.Second

// News is one of: every object, one changed object, one deleted object, or a failure to list.
type News struct {
	// All is a full listing when Listed is true.
	All              []Object
	Listed           bool
	Changed, Deleted *Object
	Err              error
}

// Follow sends news of the selected ClusterDeployments until ctx ends. Whenever the watch ends it
// lists again, so it rides out a restart of the hub, and works for a user who may not watch.
func (h *Hub) Follow(ctx context.Context, selection Selection) <-chan News {
	news := make(chan News)
	send := func(item News) {
		select {
		case news <- item:
		case <-ctx.Done():
		}
	}
	go func() {
		for ctx.Err() == nil {
			if objects, version, err := h.list(ctx, ClusterDeployment, selection); err != nil {
				send(News{Err: h.explain(err, "list", ClusterDeployment, selection.Namespace)})
			} else {
				send(News{All: objects, Listed: true})
				h.watch(ctx, selection, version, send)
			}
			select {
			case <-time.After(relistPause):
			case <-ctx.Done():
			}
		}
	}()
	return news
}

// watch reports no error, since the next listing either replaces it or meets the same trouble.
func (h *Hub) watch(ctx context.Context, selection Selection, version string, send func(News)) {
	options := selection.listOptions()
	options.ResourceVersion = version
	watcher, err := h.metadata.Resource(ClusterDeployment.resource).Namespace(selection.Namespace).Watch(ctx, options)
	if err != nil {
		return
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		item, ok := event.Object.(*metav1.PartialObjectMetadata)
		if !ok {
			return
		}
		if object := ObjectOf(&item.ObjectMeta); event.Type == watch.Deleted {
			send(News{Deleted: &object})
		} else {
			send(News{Changed: &object})
		}
	}
}
