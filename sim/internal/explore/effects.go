package explore

import (
	"maps"
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// effects has the reads and writes that each type of step has caused. With it a fault can be
// aimed at an operation that will come, and at a rare one as often as at a common one, with
// no knowledge of the systems.
type effects map[stepType][]effect

// effect says that a process in some role did an operation, up to most times in one step.
type effect struct {
	role role
	operation
	most int
}

type operation struct {
	target ref.Ref
	read   bool
}

// merged returns all effects of both. It changes neither, so runs can share the result.
func (known effects) merged(more effects) (out effects, grew bool) {
	out = known
	for t, list := range more {
		for _, e := range list {
			if slices.ContainsFunc(out[t], e.sameAs) {
				continue
			}
			if !grew {
				out, grew = effects{}, true
				maps.Copy(out, known)
			}
			out[t] = append(slices.Clip(out[t]), e)
		}
	}
	return out, grew
}

func (e effect) sameAs(other effect) bool {
	return e.role == other.role && e.operation == other.operation
}

// effectWatcher learns the effects of a run's steps.
type effectWatcher struct {
	effects effects
	// current, node and counts describe the step under way.
	current stepType
	node    string
	counts  map[doing]int
}

type doing struct {
	process ref.Ref
	operation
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
	if step.Verb == "create" || step.Verb == "update" {
		if i := slices.IndexFunc(step.Value.Entries[1:], func(e yamldoc.Entry) bool { return e.Key != "node" }); i >= 0 {
			t.field = step.Value.Entries[1+i].Key
		}
	}
	return t
}

func (x *effectWatcher) begin(step scenario.Step, w sim.World) {
	x.current, x.counts = typeOf(step), map[doing]int{}
	x.node, _ = locate(step, w)
}

// end keeps what follows, such as converging, from counting for the step.
func (x *effectWatcher) end() { x.counts = nil }

func (x *effectWatcher) did(process ref.Ref, op operation) {
	if x.counts == nil || !process.IsProcess() {
		return
	}
	seen := effect{role: rolePeer, operation: op}
	switch {
	case process == ref.Operator:
		seen.role = roleOperator
	case process.Kind == ref.KindCNI:
		seen.role = roleCNI
	case process.Name == x.node:
		seen.role = roleAgent
	}
	list := x.effects[x.current]
	i := slices.IndexFunc(list, seen.sameAs)
	if i < 0 {
		i, list = len(list), append(list, seen)
		x.effects[x.current] = list
	}
	times := x.counts[doing{process, op}] + 1
	x.counts[doing{process, op}], list[i].most = times, max(list[i].most, times)
}
