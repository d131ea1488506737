package virtual

import (
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/content"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

func (in *instance) Get(kind, name string) (*seam.Object, error) {
	if _, err := in.plane.read(ref.API(kind), name); err != nil {
		return nil, err
	}
	if o := in.plane.store.Get(kind, name); o != nil {
		return o, nil
	}
	return nil, &notFoundError{kind, name}
}

// notFoundError is cheap to make, since looking for what is not there is common.
type notFoundError struct{ kind, name string }

func (e *notFoundError) Error() string { return "get " + e.kind + "/" + e.name + ": not found" }
func (e *notFoundError) Unwrap() error { return seam.ErrNotFound }

func (in *instance) List(kind string, selector map[string]string) ([]*seam.Object, error) {
	a, err := in.plane.read(ref.API(kind), "")
	if a.process.activity.APILists++; err != nil {
		return nil, err
	}
	return append([]*seam.Object(nil), in.plane.store.List(kind, selector)...), nil
}

func (in *instance) Create(o *seam.Object) (*seam.Object, error) {
	return in.plane.writeObject(o, false, in.plane.store.Create)
}

func (in *instance) Update(o *seam.Object) (*seam.Object, error) {
	return in.plane.writeObject(o, false, in.plane.store.Update)
}

func (in *instance) Delete(o *seam.Object) error {
	remove := in.plane.store.Delete
	if o.Kind == seam.KindPod && in.plane.world.Scenario.Defaults().GracefulDelete {
		remove = in.plane.store.Terminate
	}
	_, err := in.plane.writeObject(o, true, func(o *seam.Object) (*seam.Object, error) { return nil, remove(o) })
	return err
}

func (c *ControlPlane) writeObject(o *seam.Object, deletes bool, write func(*seam.Object) (*seam.Object, error)) (stored *seam.Object, _ error) {
	target := ref.API(o.Kind)
	err := c.write(target, o.Name, func(a *actor) (err error) {
		version := c.store.Latest()
		c.trace.Writer, c.trace.Cause = a.process.name, *a.cause
		var edited bool
		if stored, edited, err = c.editedObject(o, deletes); edited {
			return err
		}
		// The runner traces a write that changes something.
		if stored, err = write(o); err == nil && c.store.Latest() == version {
			e := trace.Event{Cause: *a.cause, Actor: a.process.name, Type: trace.Update, Target: target, Key: o.Name, Detail: "no change"}
			c.trace.RecordWrite(e, func() content.Content { return content.OfObject(c.store.Get(o.Kind, o.Name)) })
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return stored, nil
}
