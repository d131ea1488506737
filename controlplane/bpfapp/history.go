package bpfapp

import (
	"maps"
	"time"

	"github.com/netchurn/netchurn/controlplane/internal/bpfapp"
	"github.com/netchurn/netchurn/controlplane/internal/lazymap"
	"github.com/netchurn/netchurn/datapath/apps"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

// history is what the kernels did during a run.
type history struct {
	// apps is by UID, and empty in a run with no applications.
	apps  map[string]*appHistory
	nodes map[sim.Node]*nodeHistory
	// states holds the UIDs of the state objects that exist.
	states map[string]bool
	// recounted are the applications whose loads or status have changed since forgiveUncounted ran.
	recounted map[*appHistory]bool
	checked   checked
}

type appHistory struct {
	// latest is the object as it last was.
	latest *seam.Object
	loads  int
	// lost is how many of the loads may rightly be missing from the status: those
	// whose kernel state or state object went before they were counted.
	lost int
	// changes counts the edits that call for a load.
	changes int
}

// nodeHistory is one machine since it booted. It implements apps.Observer.
type nodeHistory struct {
	world sim.World
	// loads and refusedCode are by the application's UID.
	loads       map[string]int
	refusedCode map[string]apps.Code
	refused     map[apps.AttachmentKey]bool
	// restoreBy has, by application, the time of the sweep that must have put back
	// what an outside program detached.
	restoreBy map[string]time.Duration
	// changes counts what happened to the node that may call for a load.
	changes int
	seen    seenRows
}

func (h *history) app(uid string) *appHistory {
	if h.apps[uid] == nil {
		h.apps = lazymap.Put(h.apps, uid, &appHistory{})
	}
	return h.apps[uid]
}

func (h *history) boot(w sim.World, node sim.Node) *nodeHistory {
	h.forgiveUncounted(w)
	h.nodes = lazymap.Put(h.nodes, node, &nodeHistory{world: w, loads: map[string]int{}, refusedCode: map[string]apps.Code{}, refused: map[apps.AttachmentKey]bool{}})
	return h.nodes[node]
}

func (h *history) forgiveUncounted(w sim.World) {
	for a := range h.recounted {
		if w.Get(bpfapp.KindApp, a.latest.Name) == a.latest {
			a.lost = max(a.lost, a.loads-seam.Status[bpfapp.Status](a.latest).Loads)
		}
	}
	h.recounted = nil
}

// touch follows a change to an application's object, or to its loads.
func (h *history) touch(a *appHistory) {
	if a.latest != nil {
		h.recounted = lazymap.Put(h.recounted, a, true)
		h.checked.doubt(a.latest.Name)
	}
}

func (n *nodeHistory) Loaded(_ apps.LoadKey, load apps.Load, err error) {
	h := sim.State[history](n.world)
	app := h.app(load.UID)
	h.touch(app)
	if err != nil {
		n.refusedCode[load.UID] = load.Code
		return
	}
	app.loads++
	n.loads[load.UID]++
	if !h.states[load.State] {
		app.lost++
	}
}

func (n *nodeHistory) Attached(key apps.AttachmentKey, err error) {
	n.refused[key] = err != nil
	sim.State[history](n.world).checked.doubt(key.App)
}

func (n *nodeHistory) Lost(key apps.AttachmentKey) {
	if n.restoreBy == nil {
		n.restoreBy = map[string]time.Duration{}
	}
	n.restoreBy[key.App] = n.world.Now() + seam.SweepInterval
}

// awaitsSweep reports whether the agent may not yet have seen that an attachment of
// the application was lost.
func (n *nodeHistory) awaitsSweep(app string) bool {
	deadline, lost := n.restoreBy[app]
	return lost && n.world.Now() <= deadline
}

func observe(w sim.World, _ string, e seam.Event) {
	switch o := e.Latest(); o.Kind {
	case bpfapp.KindApp:
		h := sim.State[history](w)
		app := h.app(o.UID)
		app.latest = o
		h.touch(app)
		if e.Old != nil && e.New != nil && reloads(seam.Spec[bpfapp.Spec](e.Old), seam.Spec[bpfapp.Spec](e.New)) {
			app.changes++
		}
	case bpfapp.KindState:
		h := sim.State[history](w)
		if h.states = lazymap.Put(h.states, o.UID, true); e.New == nil {
			delete(h.states, o.UID)
			h.forgiveUncounted(w)
		}
	case seam.KindNode:
		if e.Old != nil && e.New != nil && maps.Equal(e.Old.Labels, e.New.Labels) {
			return
		}
		if n := sim.State[history](w).nodes[w.Node(o.Name)]; n != nil && e.Old != nil {
			n.changes++
		}
	}
}

func reloads(old, next bpfapp.Spec) bool {
	return !old.Code().Equal(next.Code()) || !maps.Equal(old.NodeSelector, next.NodeSelector) || old.Namespace != next.Namespace
}
