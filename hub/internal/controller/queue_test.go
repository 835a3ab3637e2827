package controller

import (
	"strconv"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

func TestABusyQueueLetsEveryWorkerGo(t *testing.T) {
	for round := range 200 {
		q := newQueue("", nil)
		var running sync.WaitGroup
		for range workers {
			running.Go(func() {
				for request, _, stop := q.GetWithPriority(); !stop; request, _, stop = q.GetWithPriority() {
					q.Done(request)
					q.Add(request)
				}
			})
		}
		for i := range round % 40 {
			q.Add(reconcile.Request{NamespacedName: types.NamespacedName{Namespace: "ns", Name: strconv.Itoa(i)}})
		}
		stopped := make(chan struct{})
		go func() {
			q.ShutDown()
			running.Wait()
			close(stopped)
		}()
		select {
		case <-stopped:
		case <-time.After(time.Minute):
			t.Fatal("the workers are deadlocked")
		}
		if !q.ShuttingDown() {
			t.Fatal("the queue does not say that it has stopped")
		}
	}
}
