// Package world is the ground truth of a run: which machines and sandboxes exist, and
// which addresses they hold. The runner changes it. The oracle reads it, and so do
// the systems, to which it is a sim.World.
package world

import (
	"context"
	"io"
	"net/netip"
	"reflect"
	"time"

	"github.com/netchurn/netchurn/internal/lab"
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/sorted"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// World is the cluster of one run.
type World struct {
	Lab      *lab.Lab
	Scenario *scenario.Scenario
	Trace    *trace.Recorder
	// Control must be set before the world is used.
	Control ControlPlane
	// LastProbe is what Probe returns.
	LastProbe *sim.Probe
	// APIDown means that a step has stopped the API.
	APIDown bool

	ctx      context.Context
	states   map[reflect.Type]reflect.Value
	activity map[ref.Ref]*Activity

	nodes     sorted.Map[*Node]
	nodeList  []sim.Node
	nodesMade int
	// formerNames are those that machines have given up.
	formerNames []string
	pods        sorted.Map[*Pod]
	// podList is nil once a pod has come or gone.
	podList    []*sim.Pod
	podChanges podChanges
	// goneUnrun are the pods that were deleted before they ever ran.
	goneUnrun []*Pod
	sandboxes map[string]*Sandbox
	byAddress map[netip.Addr][]*Sandbox

	// changes counts the changes to machines and sandboxes, and tableWrites those to tables.
	changes, tableWrites int64
	// underlayAt is the version at which the underlay's routes were last brought up to date.
	underlayAt int64
	wiring     wiring
}

var _ sim.World = (*World)(nil)

// New makes a world with no nodes.
func New(ctx context.Context, lab *lab.Lab, sc *scenario.Scenario, recorder *trace.Recorder) *World {
	return &World{
		Lab: lab, Scenario: sc, Trace: recorder, ctx: ctx,
		states: map[reflect.Type]reflect.Value{}, activity: map[ref.Ref]*Activity{},
		sandboxes: map[string]*Sandbox{}, byAddress: map[netip.Addr][]*Sandbox{},
		podChanges: podChanges{watching: map[*Pod]bool{}},
	}
}

// Close closes what the systems kept with sim.State. The lab is the caller's.
func (w *World) Close() {
	for _, state := range w.states {
		if closer, ok := reflect.TypeAssert[io.Closer](state); ok {
			_ = closer.Close() // The result stands.
		}
	}
	clear(w.states)
}

// Context ends when the run is interrupted, for a system that waits in real time.
func (w *World) Context() context.Context { return w.ctx }

// Systems are those that the scenario has enabled.
func (w *World) Systems() []sim.System { return w.Scenario.Language.Systems }

// version changes whenever an object, a machine or a sandbox does.
func (w *World) version() int64 { return w.Control.Objects().Latest() + w.changes }

func (w *World) Settings() sim.Settings             { return w.Scenario.Settings }
func (w *World) Now() time.Duration                 { return w.Control.Now() }
func (w *World) Get(kind, name string) *seam.Object { return w.Control.Objects().Get(kind, name) }
func (w *World) List(kind string) []*seam.Object    { return w.Control.Objects().List(kind, nil) }
func (w *World) Version(kind string) int64          { return w.Control.Objects().Version(kind) }
func (w *World) Probe() *sim.Probe                  { return w.LastProbe }

func (w *World) State(t reflect.Type) reflect.Value {
	state, ok := w.states[t]
	if !ok {
		state = reflect.New(t)
		w.states[t] = state
	}
	return state
}
