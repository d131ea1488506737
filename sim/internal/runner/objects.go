package runner

import (
	"cmp"
	"fmt"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/scenario"
)

// taken says why the name of an object cannot be used.
func (r *Run) taken(old *seam.Object) error {
	switch node := seam.Spec[seam.PodSpec](old).Node; {
	case old.Terminating && len(old.Finalizers) > 0:
		return fmt.Errorf("%s is still terminating, for the finalizers %v", old.Ref(), old.Finalizers)
	case old.Terminating:
		return fmt.Errorf("%s is still terminating, until its DEL has succeeded: delete it with force: true to free its name at once", old.Ref())
	case r.collections[node] != nil:
		return fmt.Errorf("%s exists until it is collected, %s after node/%s went", old.Ref(), collectionDelay, node)
	}
	return fmt.Errorf("%s exists already", old.Ref())
}

func (r *Run) create(c *scenario.Create) (err error) {
	o := c.Object
	if old := r.world.Get(o.Kind, o.Name); old != nil {
		return r.taken(old)
	}
	switch o.Kind {
	case seam.KindNode:
		o, err = r.admitNode(o, c.Machine)
	case seam.KindPod:
		o, err = r.admitPod(o)
	}
	if err != nil {
		return err
	}
	for _, part := range r.world.Scenario.Language.Kinds[o.Kind].Parts {
		if part.Admit != nil {
			o = part.Admit(r.world, o)
		}
	}
	r.oracle.StepChanges(seam.Event{New: o})
	if o, err = r.control.Writer().Create(o); err != nil {
		return err
	}
	return r.afterWrite(o)
}

func (r *Run) admitPod(o *seam.Object) (*seam.Object, error) {
	spec := seam.Spec[seam.PodSpec](o)
	if _, err := r.existing(ref.Node(spec.Node)); err != nil {
		return nil, err
	}
	spec.Namespace = cmp.Or(spec.Namespace, "default")
	return seam.WithStatus(seam.WithSpec(o, spec), seam.PodStatus{Phase: seam.Pending}), nil
}

func (r *Run) existing(object ref.Ref) (*seam.Object, error) {
	if o := r.world.Get(object.Kind, object.Name); o != nil {
		return o, nil
	}
	return nil, fmt.Errorf("%s does not exist", object)
}

func (r *Run) update(u *scenario.Update) error {
	old, err := r.existing(u.Object)
	if err != nil {
		return err
	}
	next, err := u.Apply(old)
	if err != nil {
		return err
	}
	if n := r.world.Machine(old.Name); old.Kind == seam.KindNode && n != nil {
		next = withAddresses(next, n)
	}
	r.oracle.StepChanges(seam.Event{Old: old, New: next})
	if old.Terminating && len(next.Finalizers) == 0 {
		// The object now goes, unless it is a pod that waits for its kubelet.
		r.oracle.StepChanges(seam.Event{Old: old})
	}
	if _, err := r.control.Writer().Update(next); err != nil {
		return err
	}
	return r.afterWrite(next)
}

func (r *Run) delete(d *scenario.Delete) error {
	old, err := r.existing(d.Object)
	if err != nil {
		return err
	}
	if old.Kind == seam.KindNode {
		r.registered[old.Name] = d.NodeDeletion
	}
	if d.Grace == 0 {
		r.oracle.StepChanges(seam.Event{Old: old})
	}
	if old.Kind == seam.KindPod {
		return r.kubelet.deletePod(old, d.PodDeletion)
	}
	if err := r.control.Writer().Delete(old); err != nil {
		return err
	}
	return r.afterWrite(old)
}

// afterWrite follows a step's write. A machine follows its object at once, so that the
// next step of a together finds it as it should be.
func (r *Run) afterWrite(o *seam.Object) error {
	if o.Kind == seam.KindNode {
		return r.syncNode(o.Name)
	}
	return nil
}
