package controller

import (
	"math"
	"strconv"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/spokewatch/spokewatch/hub/internal/pace"
)

func priorityOf(lane pace.Lane) int { return int(pace.Normal - lane) }

// stoppableQueue works around a deadlock in controller-runtime v0.24
// (https://github.com/kubernetes-sigs/controller-runtime/issues/3538). If its priority queue is shut
// down while busy, it hands an item, with its locks held, to a worker that has left. The agent would
// then hang, and keep its Lease. So that queue is never shut down. Instead each worker is woken with
// a dummy item, and told that the queue has stopped.
type stoppableQueue struct {
	priorityqueue.PriorityQueue[reconcile.Request]
	stopped atomic.Bool
}

func newQueue(name string, limiter workqueue.TypedRateLimiter[reconcile.Request]) *stoppableQueue {
	return &stoppableQueue{PriorityQueue: priorityqueue.New(name, func(o *priorityqueue.Opts[reconcile.Request]) { o.RateLimiter = limiter })}
}

func (q *stoppableQueue) GetWithPriority() (request reconcile.Request, priority int, shutdown bool) {
	if !q.stopped.Load() {
		request, priority, _ = q.PriorityQueue.GetWithPriority()
	}
	return request, priority, q.stopped.Load()
}

func (q *stoppableQueue) ShuttingDown() bool { return q.stopped.Load() }

func (q *stoppableQueue) ShutDown() {
	q.stopped.Store(true)
	for worker := range workers {
		wake := reconcile.Request{NamespacedName: types.NamespacedName{Name: strconv.Itoa(worker)}}
		q.AddWithOpts(priorityqueue.AddOpts{Priority: new(math.MaxInt32)}, wake)
	}
}
