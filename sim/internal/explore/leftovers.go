package explore

import (
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// Objects outlast what ran for them, and go when a timer or a DEL lets them. This file
// keeps that from making the steps of a move impossible.

// spellOutDeletes returns a move's steps with force on the delete of a pod that the move
// creates again, and with no pods kept on a kept machine unless it says so. It returns nil
// if that changes nothing.
func spellOutDeletes(steps []scenario.Step) []*yamldoc.Value {
	all, changed := scenario.Values(steps).Items, false
	var spell func(step *yamldoc.Value) *yamldoc.Value
	spell = func(step *yamldoc.Value) *yamldoc.Value {
		createsAgain := func(other *yamldoc.Value) bool {
			return creates(other, ref.KindPod) && subjectOf(other) == subjectOf(step)
		}
		switch verb := verbOf(step); {
		case verb == "together":
			inner := yamldoc.NewList()
			for _, item := range step.Entries[0].Value.Items {
				inner.Items = append(inner.Items, spell(item))
			}
			return step.With(verb, inner)
		case verb != "delete":
		case step.Get("keepMachine") != nil && step.Get("keepPods") == nil:
			changed = true
			return step.With("keepPods", yamldoc.Text("false"))
		case len(step.Entries) == 1 && slices.ContainsFunc(flat(all), createsAgain):
			changed = true
			return step.With("force", yamldoc.Text("true"))
		}
		return step
	}
	spelt := make([]*yamldoc.Value, len(all))
	for i, step := range all {
		spelt[i] = spell(step)
	}
	if !changed {
		return nil
	}
	return spelt
}

// overtaken reports whether a step needs a name that a leftover object has, a pod that
// has gone since it was drawn, or the machine of a node that has lost it.
func (g *generator) overtaken(step scenario.Step) bool {
	steps := []scenario.Step{step}
	if together, ok := step.Action.(*scenario.Together); ok {
		steps = together.Steps
	}
	for i, s := range steps {
		named := func(earlier scenario.Step) bool { return earlier.Subject == s.Subject }
		if slices.ContainsFunc(steps[:i], named) {
			// A finalizer keeps the object that an earlier part of the step deletes.
			if o := g.World.Get(s.Subject.Kind, s.Subject.Name); s.Verb == "create" && o != nil && slices.Contains(o.Finalizers, linger) {
				return true
			}
		} else if g.overtakenAlone(s) {
			return true
		}
	}
	return false
}

func (g *generator) overtakenAlone(step scenario.Step) bool {
	name := step.Subject.Name
	if _, creates := step.Action.(*scenario.Create); creates {
		// A move that names its objects by their count does not expect the explorer to delete one.
		if o := g.World.Get(step.Subject.Kind, name); o != nil && (o.Terminating || o.Kind != ref.KindNode && o.Kind != ref.KindPod) {
			return true
		}
	}
	switch step.Subject.Kind {
	case ref.KindPod:
		object, pod := g.World.Get(seam.KindPod, name), g.World.Pod(name)
		switch step.Action.(type) {
		case *scenario.Create:
			return object != nil && (pod == nil || object.Terminating)
		case *scenario.Finish, *scenario.Kill:
			return pod == nil || !pod.Running
		case *scenario.Update, *scenario.Delete:
			return object == nil && slices.ContainsFunc(g.history.creates, func(c *yamldoc.Value) bool { return subjectOf(c) == step.Subject })
		}
	case ref.KindNode, ref.KindAgent:
		if _, signals := step.Action.(*scenario.Signal); signals && g.World.Node(name) == nil {
			return true
		}
		return g.World.Get(seam.KindNode, name) != nil && g.World.Node(name) == nil && step.Verb != "delete" && step.Verb != "update"
	}
	return false
}
