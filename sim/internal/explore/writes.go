package explore

import (
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// writeStats records which writes each type of step has caused in this run. With it a
// fault can be aimed at a write that will come, and at a rare one as often as at
// a common one, with no knowledge of the systems.
type writeStats struct {
	effects map[stepType][]*effect
	// current, node and counts describe the step under way.
	current stepType
	node    string
	counts  map[write]int
}

// effect says that a process in some role wrote to a target, up to most times in one step.
type effect struct {
	role   role
	target ref.Ref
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

// lastOf returns the last step of a together, which stands for all of it, or else the step itself.
func lastOf(step scenario.Step) scenario.Step {
	if together, ok := step.Action.(*scenario.Together); ok && len(together.Steps) > 0 {
		return lastOf(together.Steps[len(together.Steps)-1])
	}
	return step
}

// locate returns the node and the pod that a step is about. Either may be empty.
func locate(step scenario.Step, w sim.World) (node, pod string) {
	step = lastOf(step)
	switch name := step.Subject.Name; step.Subject.Kind {
	case ref.KindNode, ref.KindAgent:
		return name, ""
	case ref.KindPod, ref.KindCNI:
		if create, ok := step.Action.(*scenario.Create); ok {
			return seam.Spec[seam.PodSpec](create.Object).Node, name
		} else if p := w.Pod(name); p != nil {
			return p.Node, name
		}
	}
	return "", ""
}

func typeOf(step scenario.Step) stepType {
	step = lastOf(step)
	t := stepType{verb: step.Verb, kind: step.Subject.Kind}
	if _, ok := step.Action.(*scenario.Update); ok && len(step.Value.Entries) > 1 {
		t.field = step.Value.Entries[1].Key
	}
	return t
}

func (x *writeStats) begin(step scenario.Step, w sim.World) {
	x.current, x.counts = typeOf(step), map[write]int{}
	x.node, _ = locate(step, w)
}

func (x *writeStats) wrote(e *trace.Event) {
	if x.counts == nil || !e.Actor.IsProcess() {
		return
	}
	role := rolePeer
	switch {
	case e.Actor == ref.Operator:
		role = roleOperator
	case e.Actor.Kind == ref.KindCNI:
		role = roleCNI
	case e.Actor.Name == x.node:
		role = roleAgent
	}
	effects := x.effects[x.current]
	i := slices.IndexFunc(effects, func(f *effect) bool { return f.role == role && f.target == e.Target })
	if i < 0 {
		i, effects = len(effects), append(effects, &effect{role: role, target: e.Target})
		x.effects[x.current] = effects
	}
	w := write{e.Actor, e.Target}
	x.counts[w]++
	effects[i].most = max(effects[i].most, x.counts[w])
}
