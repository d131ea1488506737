package runner

import (
	"maps"
	"slices"
	"time"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
)

// collectionDelay is how long Kubernetes waits for a missing node before it deletes its pods.
const collectionDelay = 40 * time.Second

// collection is the wait for one missing node.
type collection struct {
	cause  int
	cancel func()
	// overdue means that the wait is over, and the API is down.
	overdue bool
}

// podsOf returns the pod objects that name a node.
func (r *Run) podsOf(node string) (pods []*seam.Object) {
	for _, o := range r.world.List(seam.KindPod) {
		if seam.Spec[seam.PodSpec](o).Node == node {
			pods = append(pods, o)
		}
	}
	return pods
}

func (r *Run) scheduleCollection(node string) {
	c := &collection{cause: r.trace.Cause}
	c.cancel = r.control.After(collectionDelay, func() {
		c.overdue = true
		writer, cause := r.trace.Writer, r.trace.Cause
		if err := r.collectOverdue(); err != nil {
			r.control.Abort(err)
		}
		r.trace.Writer, r.trace.Cause = writer, cause
	})
	r.collections[node] = c
}

// cancelCollection hands the pods that wait for a node to the kubelet of its machine.
func (r *Run) cancelCollection(node string) {
	if c := r.collections[node]; c != nil {
		c.cancel()
		delete(r.collections, node)
		for _, o := range r.podsOf(node) {
			r.kubelet.mark(o, r.trace.Cause)
		}
	}
}

// collectOverdue marks each pod of a missing node as failed, and deletes it with no grace.
func (r *Run) collectOverdue() error {
	for _, node := range slices.Sorted(maps.Keys(r.collections)) {
		c := r.collections[node]
		if !c.overdue || r.world.APIDown {
			continue
		}
		delete(r.collections, node)
		r.trace.Writer, r.trace.Cause = ref.Collector, c.cause
		for _, o := range r.podsOf(node) {
			if err := r.collect(o); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Run) collect(o *seam.Object) (err error) {
	r.oracle.StepChanges(seam.Event{Old: o})
	if status := seam.Status[seam.PodStatus](o); !seam.Finished(o) {
		status.Phase, status.Sandbox = seam.Failed, ""
		if o, err = r.control.Writer().Update(seam.WithStatus(o, status)); err != nil {
			return err
		}
	}
	return r.control.Writer().Delete(o)
}
