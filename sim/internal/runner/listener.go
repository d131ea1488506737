package runner

import (
	"cmp"
	"maps"
	"slices"

	"github.com/netchurn/netchurn/internal/parts"
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/content"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
	"github.com/netchurn/netchurn/sim/internal/trace"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// listener implements backend.Listener.
type listener struct{ *Run }

// ObjectChanged traces the change, and tells the kubelet and the systems.
func (l listener) ObjectChanged(e seam.Event) int {
	o, writer := e.Latest(), l.trace.Writer
	event := trace.Event{Cause: l.trace.Cause, Actor: writer, Type: trace.Update, Target: ref.API(o.Kind), Key: o.Name}
	switch {
	case e.New == nil:
		event.Type = trace.Delete
	case e.Old == nil:
		event.Type = trace.Create
	}
	if e.New != nil && !l.trace.Terse {
		event.Detail = describeChange(cmp.Or(e.Old, &seam.Object{}), o)
	}
	id := l.trace.RecordWrite(event, func() content.Content { return content.OfObject(e.New) })
	l.world.ObjectChanged(e)
	if writer != ref.Kubelet || e.New == nil {
		l.kubelet.mark(o, id)
	}
	systems := l.world.Systems()
	for i := range systems {
		if observe := systems[i].Observe; observe != nil {
			observe(l.world, writer.String(), e)
		}
	}
	return id
}

func describeChange(old, next *seam.Object) string {
	fields := scenario.Pointers(slices.Concat(parts.Differing(old.Spec, next.Spec), parts.Differing(old.Status, next.Status)))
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
	return string(yamldoc.AppendFields(nil, append(fields, &meta)...))
}

func (l listener) AgentProgressed(n *world.Node, cause int) { l.kubelet.retryWaitingOn(n, cause) }

func (l listener) CNIStarted(pod string, cause int) {
	for _, c := range l.kubelet.history[pod].sandboxes {
		c.callNow(cause)
	}
}
