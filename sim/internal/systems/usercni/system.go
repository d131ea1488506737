// Package usercni makes the kubelet call a user's CNI plugins, through libcni.
package usercni

import (
	"cmp"
	"fmt"
	"reflect"

	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/agents"
	"github.com/netchurn/netchurn/sim/internal/backend"
	"github.com/netchurn/netchurn/sim/internal/nodefiles"
	"github.com/netchurn/netchurn/sim/internal/systems/plain"
)

// System is part of the scenarios that set cni.
func System() sim.System {
	return sim.System{
		Name: "cni", LooseNodes: true,
		Settings: reflect.TypeFor[Settings](),
		Enabled:  Chosen,
		Kinds:    []sim.Kind{{Name: seam.KindPod, Spec: reflect.TypeFor[podSpec]()}},
		Warnings: []sim.Warning{{Name: "unused-capability", Check: unusedCapabilities}},
		Tables: []sim.Table{
			sim.NewTable(sandboxes, func(m kernel.Machine) (seam.Table[sandboxKey, addresses], error) {
				r, err := runtimeOf(m)
				return sandboxTable{r}, err
			}),
			sim.NewTable(reservations, func(m kernel.Machine) (seam.Table[reservationKey, reservation], error) {
				r, err := runtimeOf(m)
				return reservationTable{r}, err
			}),
		},
		Invariants: []sim.Invariant{
			{Name: "plugin-returns", When: sim.AfterStep, Check: func(w sim.World) error { return sim.State[broken](w).hang }},
			{Name: "plugin-result", When: sim.AfterStep, Check: func(w sim.World) error { return sim.State[broken](w).result }},
			{Name: "no-leaks", When: sim.Converged, Check: noStrayReservations},
			{Name: "no-leaks", When: sim.Converged, Check: noLeftovers},
		},
		Moves:   moves(),
		Boot:    boot,
		Observe: observe,
		Agent:   serve,
		Traffic: sim.Traffic{Routes: underlayRoutes, Excuses: []sim.Excuse{
			{Name: "no-address", Pending: rangeIsFull},
			{Name: "host-port-in-use", Pending: waitsForHostPort},
		}},
	}
}

func serve(p seam.Process, w sim.World) {
	// Boot has loaded it, so this cannot fail.
	r, _ := runtimeOf(w.Node(p.Node()).Machine())
	r.scheduler = p.(backend.PluginScheduler)
	p.ServeCNI(&admission{&caller{r, sandboxes.On(p)}, r, w})
}

func underlayRoutes(w sim.World) []kernel.UnderlayRoute {
	// Real agents must route pods themselves, unless the scenario says otherwise.
	if on := pluginsOf(w.Settings()).UnderlayRoutes; on != nil && !*on || on == nil && len(agents.Of(w.Settings())) > 0 {
		return nil
	}
	return plain.Routes(w)
}

// broken holds the first fault of each kind that the calls of a run have met.
type broken struct {
	// hang is a plugin that had to be killed, and result an ADD that reported what is not so.
	hang, result error
	// inventory is why leaks may have gone unnoted.
	inventory error
}

func boot(w sim.World, m kernel.Machine) (err error) {
	plugins, node := pluginsOf(w.Settings()), w.Node(m.Name())
	if plugins.missing != nil {
		return plugins.missing
	}
	r, err := runtimeOf(m)
	if err != nil {
		return err
	}
	r.plugins, r.dir, r.broken = plugins, w.Settings().Dir, sim.State[broken](w)
	settings := &Settings{plugins}
	r.visible = append(settings.Programs(), settings.UsedFiles(r.dir)...)
	r.deletesFailed, r.sharedWithAgents = w.Settings().Version < 2, len(agents.Of(w.Settings())) > 0
	if err := r.configure(node); err != nil {
		return err
	}
	r.files, err = nodefiles.Of(w, node)
	return err
}

// configure fills in the node's configuration.
func (r *runtime) configure(node sim.Node) (err error) {
	r.values = placeholdersOf(node)
	r.nodeArgs = r.plugins.CapabilityArgs.filled(r.values)
	if r.plugins.followsAgent() {
		r.network = cmp.Or(r.network, r.plugins.sample)
		return nil
	}
	r.network, err = r.plugins.config.network(r.values)
	return err
}

// observe configures a machine anew when it registers, since its name or its ranges may have changed.
func observe(w sim.World, _ string, e seam.Event) {
	switch {
	case e.Old != nil:
	case e.New.Kind == seam.KindPod:
		noteUnusedCapabilities(w, e.New)
	case e.New.Kind == seam.KindNode && w.Node(e.New.Name) != nil:
		node := w.Node(e.New.Name)
		r, err := runtimeOf(node.Machine())
		if err == nil {
			err = r.configure(node)
		}
		if b := sim.State[broken](w); err != nil && b.result == nil {
			b.result = &sim.Involving{Err: fmt.Errorf("configure the plugins of node/%s: %w", node.Name(), err), Objects: []*seam.Object{e.New}}
		}
	}
}

func noStrayReservations(w sim.World) error {
	for _, node := range w.Nodes() {
		if err := strayReservation(node); err != nil {
			return err
		}
	}
	return nil
}

func strayReservation(node sim.Node) error {
	r, err := runtimeOf(node.Machine())
	if err != nil {
		return err
	}
	rows, err := reservations.On(node).List()
	for _, row := range rows {
		if _, alive := node.Machine().Sandbox(row.Value.Sandbox); !alive {
			problem := "is still reserved for the sandbox " + row.Value.Sandbox + ", which is gone"
			return r.aboutSandboxes(&sim.AtRow{Node: node.Name(), Table: string(reservations), Key: row.Key.String(), Problem: problem}, row.Value.Sandbox)
		}
	}
	return err
}

// rangeIsFull lets a pod wait while host-local says that its range is full,
// and every reservation is a live sandbox's.
func rangeIsFull(w sim.World, pod *sim.Pod) bool {
	node := w.Node(pod.Node)
	r, err := runtimeOf(node.Machine())
	return err == nil && r.full[pod.Object.UID] && strayReservation(node) == nil
}
