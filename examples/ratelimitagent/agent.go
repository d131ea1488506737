package main

import (
	"context"
	"log"
	"net/netip"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/workqueue"
)

// retryPeriod is also declared in agent.yaml.
const retryPeriod = 200 * time.Millisecond

// wholeMap, the zero address, stands in the queue for every address that the map has.
var wholeMap netip.Addr

type agent struct {
	client dynamic.Interface
	rates  rateMap
	fixed  bool

	// pods has those of this node by address, and limits has all of them by pod.
	pods, limits informer
	// queue has the addresses whose entries may be wrong.
	queue workqueue.TypedDelayingInterface[netip.Addr]
	// limited has the keys of the local pods that a limit has come to name.
	limited sync.Map
}

func (a *agent) run(ctx context.Context, node string) {
	a.pods = newInformer(a.client.Resource(podResource), "spec.nodeName="+node, func(pod *object) string { return addressOf(pod).String() })
	a.limits = newInformer(a.client.Resource(limitResource), "", podOf)
	a.queue = workqueue.NewTypedDelayingQueue[netip.Addr]()
	context.AfterFunc(ctx, a.queue.ShutDown)

	// Work waits for both listings, since an empty cache would have it lift every limit.
	a.pods.start(ctx, a.podChanged)
	a.limits.start(ctx, a.limitChanged)
	a.queue.Add(wholeMap)
	log.Print("caches are synced")

	for addr, _ := a.queue.Get(); ctx.Err() == nil; addr, _ = a.queue.Get() {
		if err := a.reconcile(ctx, addr); err != nil {
			log.Printf("%s will be tried again: %v", addr, err)
			a.queue.AddAfter(addr, retryPeriod)
		}
		a.queue.Done(addr)
	}
}

func (a *agent) limitChanged(before, after *object) {
	for _, key := range []string{podOf(before), podOf(after)} {
		pod, local, _ := a.pods.GetStore().GetByKey(key)
		if !local {
			// The pod is another node's, or will have an event of its own.
			continue
		}
		if key != podOf(before) {
			a.limited.Store(key, true)
		}
		a.enqueue(pod.(*object))
	}
}

// podChanged has the bug. Most pods have no limit, so it spares them the clean-up of their
// old address. But a limit that is seen before its pod is applied from here, and is never
// noted in limited. Its entry then outlives the pod, and throttles the next to get the address.
func (a *agent) podChanged(before, after *object) {
	if addressOf(before) != addressOf(after) {
		if _, limited := a.limited.Load(keyOf(before)); limited || a.fixed {
			a.enqueue(before)
		}
		a.enqueue(after)
	}
	if keyOf(after) == "" {
		a.limited.Delete(keyOf(before))
	}
}

func (a *agent) enqueue(pod *object) {
	if addr := addressOf(pod); addr.IsValid() {
		a.queue.Add(addr)
	}
}

// reconcile gives an address the lowest rate of its pod's limits, or no entry if there are none.
func (a *agent) reconcile(ctx context.Context, addr netip.Addr) error {
	if addr == wholeMap {
		all, err := a.rates.addresses()
		for _, addr := range all {
			a.queue.Add(addr)
		}
		return err
	}
	var limits []*object
	for _, pod := range a.pods.find(addr.String()) {
		limits = append(limits, a.limits.find(keyOf(pod))...)
	}
	var lowest uint32
	for _, limit := range limits {
		if rate := rateOf(limit, "spec"); lowest == 0 || rate < lowest {
			lowest = rate
		}
	}
	if err := a.rates.set(addr, lowest); err != nil {
		return err
	}
	for _, limit := range limits {
		if err := a.report(ctx, limit, lowest); err != nil {
			return err
		}
	}
	return nil
}

// report puts the rate that is in force in a limit's status.
func (a *agent) report(ctx context.Context, limit *object, rate uint32) error {
	if rateOf(limit, "status") == rate {
		return nil
	}
	limit = limit.DeepCopy()
	limit.Object["status"] = map[string]any{"rate": int64(rate)}
	_, err := a.client.Resource(limitResource).Namespace(limit.GetNamespace()).UpdateStatus(ctx, limit, metav1.UpdateOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
