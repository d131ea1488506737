// Package bpfapp is not part of the API: it plugs BPF applications into the engine.
package bpfapp

import (
	"reflect"
	"strings"

	"github.com/netchurn/netchurn/controlplane/internal/bpfapp"
	"github.com/netchurn/netchurn/controlplane/internal/kit"
	"github.com/netchurn/netchurn/datapath/apps"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

// System describes BPF applications.
func System() sim.System {
	return sim.System{
		Name: "bpfapp",
		Bugs: []sim.Bug{
			{Name: bpfapp.BugReloadPerAttach, Description: "Each link loads its own copy of the application"},
			{Name: bpfapp.BugDuplicateAfterCrash, Description: "Only the state object remembers what is attached"},
		},
		Kinds: []sim.Kind{
			{
				Name: bpfapp.KindApp, Spec: reflect.TypeFor[bpfapp.Spec](), Status: reflect.TypeFor[bpfapp.Status](),
				Admit: func(_ sim.World, o *seam.Object) *seam.Object {
					return seam.WithStatus(o, bpfapp.Status{Condition: bpfapp.Pending})
				},
				Disturbs: func(*seam.Object, *sim.Pod) bool { return true },
			},
			{Name: bpfapp.KindState, Derived: true, Spec: reflect.TypeFor[bpfapp.StateSpec](), Status: reflect.TypeFor[bpfapp.State]()},
		},
		Tables: []sim.Table{kit.Table(apps.Programs, apps.Open, (*apps.Node).Programs), kit.Table(apps.Attachments, apps.Open, (*apps.Node).Attachments)},
		Invariants: []sim.Invariant{
			{Name: "loaded-once", When: sim.AfterStep, Check: checkLoadedOnce},
			{Name: "no-leaks", When: sim.Converged, Check: checkNoLeaks},
		},
		Reasons:  []string{apps.ReasonPrefix},
		Moves:    moves(),
		Boot:     boot,
		Operator: func(p seam.Process, _ sim.World) { bpfapp.StartOperator(p) },
		Agent:    func(p seam.Process, _ sim.World) { bpfapp.StartAgent(p) },
		Observe:  observe,
		Traffic:  sim.Traffic{ExcuseDrop: excuseDrop},
	}
}

func boot(w sim.World, m kernel.Machine) error {
	node, err := kernel.Load(m, apps.Open)
	if err != nil {
		return err
	}
	node.Use(w.Settings().Dir, sim.State[history](w).boot(w, m.Name()))
	return nil
}

// excuseDrop accepts the drop of an application that should be running.
func excuseDrop(w sim.World, p *sim.Probe) bool {
	name, ok := strings.CutPrefix(p.Fate.Reason, apps.ReasonPrefix)
	if !ok {
		return false
	}
	app := w.Get(bpfapp.KindApp, name)
	return app != nil && !app.Terminating
}
