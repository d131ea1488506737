package explore

import (
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// experience is which writes each sort of step has caused in this run. With it a
// fault can be aimed at a write that will come, and at a rare one as often as at
// a common one, with no knowledge of the systems.
type experience struct {
	effects []*effect
	// sort, cast and counts belong to the step under way.
	sort   string
	cast   cast
	counts map[point]int
}

// effect is that a sort of step had a process write to a target, up to most times.
type effect struct {
	sort   string
	role   role
	target string
	most   int
}

// role is how a process stands to a step.
type role int

const (
	roleOperator role = iota
	roleCNI
	// roleAgent is the agent of the node that the step is about, and rolePeer any other.
	roleAgent
	rolePeer
)

// cast is the node and the pod that a step is about, if any, or else the operator.
type cast struct {
	node, pod string
	operator  bool
}

// lead is the step that stands for a together.
func lead(step scenario.Step) scenario.Step {
	if together, ok := step.Action.(*scenario.Together); ok && len(together.Steps) > 0 {
		return lead(together.Steps[len(together.Steps)-1])
	}
	return step
}

func castOf(step scenario.Step, w sim.World) (c cast) {
	step = lead(step)
	switch name := nameOf(step.Subject.String()); classOf(step.Subject.String()) {
	case ref.Operator.Kind:
		c.operator = true
	case seam.KindNode, "agent":
		c.node = name
	case seam.KindPod, "cni":
		if create, ok := step.Action.(*scenario.Create); ok {
			c.pod, c.node = name, seam.Spec[seam.PodSpec](create.Object).Node
		} else if pod := w.Pod(name); pod != nil {
			c.pod, c.node = name, pod.Node
		}
	}
	return c
}

func sortOf(step scenario.Step) string {
	step = lead(step)
	sort := step.Verb + " " + classOf(step.Subject.String())
	if step.Verb == "update" && len(step.Value.Entries) > 1 {
		sort += " " + step.Value.Entries[1].Key
	}
	return sort
}

func (x *experience) begin(step scenario.Step, w sim.World) {
	x.sort, x.cast, x.counts = sortOf(step), castOf(step, w), map[point]int{}
}

func (x *experience) wrote(e *trace.Event) {
	if x.counts == nil || !isProcess(e.Actor.String()) {
		return
	}
	role := rolePeer
	switch class := classOf(e.Actor.String()); {
	case class == ref.Operator.Kind:
		role = roleOperator
	case class == "cni":
		role = roleCNI
	case nameOf(e.Actor.String()) == x.cast.node:
		role = roleAgent
	}
	i := slices.IndexFunc(x.effects, func(f *effect) bool { return f.role == role && f.target == e.Target.String() && f.sort == x.sort })
	if i < 0 {
		i, x.effects = len(x.effects), append(x.effects, &effect{sort: x.sort, role: role, target: e.Target.String()})
	}
	p := point{e.Actor.String(), e.Target.String()}
	x.counts[p]++
	x.effects[i].most = max(x.effects[i].most, x.counts[p])
}

func (x *experience) effectsOf(step scenario.Step) []*effect {
	sort := sortOf(step)
	return slices.DeleteFunc(slices.Clone(x.effects), func(f *effect) bool { return f.sort != sort })
}
