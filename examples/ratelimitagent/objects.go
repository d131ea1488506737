package main

import (
	"context"
	"net/netip"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"
)

type object = unstructured.Unstructured

var (
	podResource   = schema.GroupVersionResource{Version: "v1", Resource: "pods"}
	limitResource = schema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: "ratelimits"}
)

// addressOf returns the zero address for a pod that does not run. One that has finished
// still lists its last address, which another pod may have by now.
func addressOf(pod *object) netip.Addr {
	phase, _, _ := unstructured.NestedString(pod.Object, "status", "phase")
	ip, _, _ := unstructured.NestedString(pod.Object, "status", "podIP")
	if addr, _ := netip.ParseAddr(ip); phase == "Running" && addr.Is4() {
		return addr
	}
	return netip.Addr{}
}

func keyOf(o *object) string { return cache.MetaObjectToName(o).String() }

// podOf returns the key of the pod that a limit names.
func podOf(limit *object) string {
	name, _, _ := unstructured.NestedString(limit.Object, "spec", "pod")
	return cache.NewObjectName(limit.GetNamespace(), name).String()
}

// rateOf reads the rate of a limit's spec or status, which the CRD keeps within 32 bits.
func rateOf(limit *object, part string) uint32 {
	rate, _, _ := unstructured.NestedInt64(limit.Object, part, "rate")
	return uint32(rate)
}

// informer is a cache of one kind, with one index.
type informer struct{ cache.SharedIndexInformer }

const indexName = "only"

func newInformer(client dynamic.ResourceInterface, fieldSelector string, index func(*object) string) informer {
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			options.FieldSelector = fieldSelector
			return client.List(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.FieldSelector = fieldSelector
			return client.Watch(ctx, options)
		},
	}
	indexers := cache.Indexers{indexName: func(o any) ([]string, error) { return []string{index(o.(*object))}, nil }}
	return informer{cache.NewSharedIndexInformer(source, &object{}, 0, indexers)}
}

// start returns once changed has had the first listing, or else ctx has ended. An object
// that does not exist, before or after a change, is an empty one.
func (i informer) start(ctx context.Context, changed func(before, after *object)) {
	// Only an informer that has stopped refuses a handler.
	handler, _ := i.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(o any) { changed(&object{}, o.(*object)) },
		UpdateFunc: func(before, after any) { changed(before.(*object), after.(*object)) },
		DeleteFunc: func(o any) {
			if missed, ok := o.(cache.DeletedFinalStateUnknown); ok {
				o = missed.Obj
			}
			changed(o.(*object), &object{})
		},
	})
	go i.RunWithContext(ctx)
	cache.WaitFor(ctx, "", handler.HasSyncedChecker())
}

// find returns the objects for which the index gives a value.
func (i informer) find(value string) (found []*object) {
	items, _ := i.GetIndexer().ByIndex(indexName, value) // The index exists.
	for _, item := range items {
		found = append(found, item.(*object))
	}
	return found
}
