package inventory

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

const relistPause = 2 * time.Second

// News is one of: every object of a feed, one changed object, one deleted object, or a failure to list.
type News struct {
	Feed Feed
	// All is a full listing when Listed is true.
	All              []Object
	Listed           bool
	Changed, Deleted *Object
	Err              error
}

// Follow sends news of the feeds until ctx ends. Whenever a watch ends it lists again, so it rides
// out a restart of the hub, and works for a user who may not watch.
func (h *Hub) Follow(ctx context.Context, feeds []Feed) <-chan News {
	news := make(chan News)
	for _, feed := range feeds {
		go h.follow(ctx, feed, func(item News) {
			item.Feed = feed
			select {
			case news <- item:
			case <-ctx.Done():
			}
		})
	}
	return news
}

func (h *Hub) follow(ctx context.Context, feed Feed, send func(News)) {
	for ctx.Err() == nil {
		if objects, version, err := h.list(ctx, feed, ""); err != nil {
			send(News{Err: h.explain(err, "list", feed.Kind, feed.Namespace)})
		} else {
			send(News{All: objects, Listed: true})
			h.watch(ctx, feed, version, send)
		}
		select {
		case <-time.After(relistPause):
		case <-ctx.Done():
		}
	}
}

// watch reports no error, since the next listing either replaces it or meets the same trouble.
func (h *Hub) watch(ctx context.Context, feed Feed, version string, send func(News)) {
	options := feed.listOptions()
	options.ResourceVersion = version
	watcher, err := h.client(feed.Kind, feed.Namespace).Watch(ctx, options)
	if err != nil {
		return
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		item, ok := event.Object.(*metav1.PartialObjectMetadata)
		if !ok {
			return
		}
		if object := ObjectOf(feed.Kind, &item.ObjectMeta); event.Type == watch.Deleted {
			send(News{Deleted: &object})
		} else {
			send(News{Changed: &object})
		}
	}
}
