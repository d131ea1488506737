package runner

import (
	"fmt"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/trace"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// callNodeCNI carries out a GC or a STATUS as the node's agent. No process runs while a
// step is applied, so a GC overlaps no other call, as the specification demands.
func (r *Run) callNodeCNI(step *scenario.CNI) error {
	n, err := r.world.ExistingMachine(step.Node)
	if err != nil && step.Expect == scenario.Any {
		return nil
	} else if err != nil {
		return err
	}
	event := trace.Event{
		Cause: r.trace.Cause, Actor: ref.Agent(n.Name()), Node: n.Name(),
		Type: trace.Call, Target: ref.Ref{Kind: string(step.Command)}, Key: ref.Node(n.Name()).String(),
	}
	event.Cause = r.trace.Record(event)
	err = r.callPluginsOn(n, step.Command)
	event.Type, event.Detail = trace.Return, trace.Succeeded
	if err != nil {
		event.Detail = err.Error()
		activity := r.world.Activity(event.Actor)
		activity.Logged = append(activity.Logged, "error: "+event.Detail)
	}
	r.trace.Record(event)
	r.awaited = append(r.awaited, &extraCall{CNI: step, done: true, err: err})
	return nil
}

func (r *Run) callPluginsOn(n *world.Node, command scenario.Command) error {
	if agent := ref.Agent(n.Name()); r.control.Behind(agent).Stopped {
		return fmt.Errorf("%s is stopped", agent)
	}
	var live []string
	for _, sb := range n.Sandboxes {
		live = append(live, sb.ID)
	}
	return scenario.PluginsOf(r.world.Settings()).CallNode(n, command, live)
}
