package runner

import (
	"fmt"
	"maps"
	"slices"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/backend/virtual/store"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

func (r *Run) create(o *seam.Object) (err error) {
	if old := r.Get(o.Kind, o.Name); old != nil {
		if old.Terminating {
			return fmt.Errorf("%s is still terminating, for the finalizers %v", o.Ref(), old.Finalizers)
		}
		return fmt.Errorf("%s exists already", o.Ref())
	}
	switch o.Kind {
	case seam.KindNode:
		o, err = r.admitNode(o)
	case seam.KindPod:
		o, err = r.admitPod(o)
	}
	if err != nil {
		return err
	}
	for _, part := range r.Scenario.Language.Kinds[o.Kind].Parts {
		if part.Admit != nil {
			o = part.Admit(r, o)
		}
	}
	if o, err = r.store.Create(o); err != nil {
		return err
	}
	return r.touched(o)
}

func (r *Run) admitPod(o *seam.Object) (*seam.Object, error) {
	spec := seam.Spec[seam.PodSpec](o)
	if r.Get(seam.KindNode, spec.Node) == nil {
		return nil, fmt.Errorf("node/%s does not exist", spec.Node)
	}
	if spec.Namespace == "" {
		spec.Namespace = "default"
	}
	return seam.WithStatus(seam.WithSpec(o, spec), seam.PodStatus{Phase: seam.Pending}), nil
}

func (r *Run) existing(ref scenario.Ref) (*seam.Object, error) {
	if o := r.Get(ref.Kind, ref.Name); o != nil {
		return o, nil
	}
	return nil, fmt.Errorf("%s does not exist", ref)
}

func (r *Run) update(u *scenario.Update) error {
	old, err := r.existing(u.Ref)
	if err != nil {
		return err
	}
	next, err := u.Apply(old)
	if err != nil {
		return err
	}
	if n := r.nodes.get(u.Name); u.Kind == seam.KindNode {
		next = withAddresses(next, addressesOf(next, n.addresses))
		if store.Differing(old.Spec, next.Spec) != nil {
			r.disturbNode(n)
		}
	}
	r.disturb(old)
	if _, err := r.store.Update(next); err != nil {
		return err
	}
	return r.touched(next)
}

func (r *Run) delete(d *scenario.Delete) error {
	old, err := r.existing(d.Ref)
	if err != nil {
		return err
	}
	if d.Kind == seam.KindNode {
		r.nodes.get(d.Name).keep = d.KeepMachine
	}
	if err := r.store.Delete(old); err != nil {
		return err
	}
	return r.touched(old)
}

// touched follows a step's write. A machine follows at once, so that the next
// step of a together finds it as it should be.
func (r *Run) touched(o *seam.Object) error {
	r.disturb(o)
	if o.Kind == seam.KindNode {
		return r.syncNode(o.Name)
	}
	return nil
}

// disturb lets the invariant undisturbed forgive the pods that o concerns.
func (r *Run) disturb(o *seam.Object) {
	if p := r.pods.get(o.Name); o.Kind == seam.KindPod && p != nil && p.sandbox != nil {
		p.sandbox.disturbed = len(r.events)
	}
	for _, part := range r.Scenario.Language.Kinds[o.Kind].Parts {
		if part.Disturbs == nil {
			continue
		}
		r.refreshPods()
		for _, p := range r.pods.values() {
			if p.sandbox != nil && part.Disturbs(o, &p.Pod) {
				p.sandbox.disturbed = len(r.events)
			}
		}
	}
}

// changed traces a change to the store, and tells the kubelet and the systems.
func (r *Run) changed(e seam.Event) int {
	o := e.Latest()
	event := trace.Event{Cause: r.cause, Actor: r.writer, Type: trace.Update, Target: "api/" + o.Kind, Key: o.Name}
	switch {
	case e.New == nil:
		event.Type = trace.Delete
	case e.Old == nil:
		event.Type, event.Detail = trace.Create, r.describeChange(&seam.Object{}, o)
	default:
		event.Detail = r.describeChange(e.Old, o)
	}
	id := r.record(event)
	if p := r.pods.get(o.Name); o.Kind == seam.KindPod && p != nil && p.latest.UID == o.UID {
		p.latest = o
	}
	if r.writer != kubeletName || e.New == nil {
		r.kubelet.markCaused(o.Kind, o.Name, id)
	}
	for i := range r.systems {
		if observe := r.systems[i].Observe; observe != nil {
			observe(r, r.writer, e)
		}
	}
	return id
}

func (r *Run) describeChange(old, next *seam.Object) string {
	if r.options.Terse {
		return ""
	}
	parts := scenario.Pointers(slices.Concat(store.Differing(old.Spec, next.Spec), store.Differing(old.Status, next.Status)))
	var meta struct {
		scenario.Metadata
		Terminating bool `yaml:"terminating"`
	}
	if !maps.Equal(old.Labels, next.Labels) {
		meta.Labels = next.Labels
	}
	if !slices.Equal(old.Finalizers, next.Finalizers) {
		meta.Finalizers = next.Finalizers
	}
	meta.Terminating = next.Terminating && !old.Terminating
	return string(yamldoc.AppendFields(nil, append(parts, &meta)...))
}
