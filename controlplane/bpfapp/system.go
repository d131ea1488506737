// Package bpfapp is not part of the API: it plugs BPF applications into the engine.
package bpfapp

import (
	"reflect"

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
		Name: "bpfapp", LooseNodes: true,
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
				// What an application drops is excused by name. It has no right to break anything else.
				Affects:  func(seam.Event, *sim.Pod) sim.Paths { return 0 },
				Requires: neededFeatures,
			},
			{Name: bpfapp.KindState, Derived: true, Spec: reflect.TypeFor[bpfapp.StateSpec](), Status: reflect.TypeFor[bpfapp.State]()},
		},
		Tables: []sim.Table{kit.Table(apps.Programs, apps.Open, (*apps.Node).Programs), kit.Table(apps.Attachments, apps.Open, (*apps.Node).Attachments)},
		Invariants: []sim.Invariant{
			{Name: "loaded-once", When: sim.AfterStep, Check: checkLoadedOnce},
			{Name: "no-leaks", When: sim.Converged, Check: checkNoLeaks},
		},
		Warnings: []sim.Warning{{Name: "app-never-loaded", Check: neverLoaded}},
		Reasons:  []string{apps.ReasonPrefix},
		Moves:    moves(),
		Boot:     boot,
		Operator: func(p seam.Process, _ sim.World) { bpfapp.StartOperator(p) },
		Agent:    func(p seam.Process, _ sim.World) { bpfapp.StartAgent(p) },
		Observe:  observe,
		Traffic:  sim.Traffic{Rows: droppingApplication, Excuses: []sim.Excuse{{Name: "application", Drop: droppedByApplication}}},
	}
}

func neededFeatures(app *seam.Object) (names []string) {
	for _, p := range seam.Spec[bpfapp.Spec](app).Programs {
		if name := p.Type.Feature(); name != "" {
			names = append(names, name)
		}
	}
	return names
}

func boot(w sim.World, m kernel.Machine) error {
	node, err := kernel.Load(m, apps.Open)
	if err != nil {
		return err
	}
	node.Use(w.Settings().Dir, sim.State[history](w).boot(w, w.Node(m.Name())))
	return nil
}
