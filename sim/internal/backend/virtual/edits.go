package virtual

import (
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/content"
	"github.com/netchurn/netchurn/sim/internal/table"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// editedRow makes the write that an edit has in place of w, if one applies.
func (g *tableGate) editedRow(a *actor, w table.Write) (edited bool, err error) {
	c := g.plane
	if len(c.Edits) == 0 {
		return false, nil
	}
	item := trace.ItemOn(g.node.Name(), ref.Table(g.name), w.Key)
	instead, edited, err := c.Edits.Instead(c.trace, item, content.OfRow(w))
	if !edited || err != nil || content.Agree(instead, c.trace.Ledger.Current(item).Content, nil) {
		return edited, err
	}
	return true, g.node.SetRow(a.process.name, *a.cause, item, instead)
}

// editedObject is the like for a write of o, which deletes it or not.
func (c *ControlPlane) editedObject(o *seam.Object, deletes bool) (stored *seam.Object, edited bool, err error) {
	if len(c.Edits) == 0 {
		return nil, false, nil
	}
	written, current := content.OfObject(o), c.store.Get(o.Kind, o.Name)
	switch {
	case !deletes && current != nil && current.ResourceVersion != o.ResourceVersion:
		// The write fails as it would have.
		return nil, false, nil
	case deletes, o.Terminating && len(o.Finalizers) == 0 && o.Kind != seam.KindPod:
		written = content.Content{}
	}
	instead, edited, err := c.Edits.Instead(c.trace, trace.Item{Target: ref.API(o.Kind), Key: o.Name}, written)
	if !edited || err != nil {
		return nil, edited, err
	}
	if stored, err = c.setObject(current, instead); stored == nil {
		stored = o
	}
	return stored, true, err
}

// setObject writes nothing if the object, which may be nil, has that content already.
func (c *ControlPlane) setObject(current *seam.Object, want content.Content) (*seam.Object, error) {
	switch {
	case content.Agree(content.OfObject(current), want, nil):
		return current, nil
	case !want.Exists():
		c.store.Remove(current)
		return nil, nil
	case current == nil:
		return c.store.Create(want.Object())
	}
	next := *want.Object()
	next.UID, next.ResourceVersion = current.UID, current.ResourceVersion
	return c.store.Update(&next)
}

// supplyWrites makes the writes that edits add to the step, where they are still lacking. It
// comes before and after the processes run, so one that fails has another chance, and the
// experiment shows if that fails too.
func (c *ControlPlane) supplyWrites() (supplied bool) {
	writer, before := c.trace.Writer, c.trace.Latest()
	for _, e := range c.Edits {
		if e.Supplier == (ref.Ref{}) || e.From != c.trace.Step {
			continue
		}
		current := c.trace.Ledger.Current(e.Item).Content
		if !content.Agree(current, e.Wrong, e.Fields) {
			continue
		}
		want := current.With(e.Right, e.Fields)
		if !e.Item.IsRow() {
			c.trace.Writer = e.Supplier
			_, _ = c.setObject(current.Object(), want)
		} else if n := c.world.Machine(e.Item.Node); n != nil {
			_ = n.SetRow(e.Supplier, c.trace.Cause, e.Item, want)
		}
	}
	c.trace.Writer = writer
	return c.trace.Latest() > before
}
