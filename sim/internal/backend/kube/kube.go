// Package kube is the back end for unmodified programs, which run in real time against a
// real API server.
//
//  1. The kubelet and its CNI calls are the harness's own, so they run on the virtual back
//     end, whose clock follows the wall's. Its store is the ground truth, and each change
//     to it is mirrored to the server at once.
//  2. A process is a name, such as flannel/a, with what the scenario has done to it. An
//     instance is its program from one start to its death, with a proxy of its own.
//  3. Each API request and each kernel operation of an instance passes its gate, where
//     faults fire.
//  4. Gates, proxies and logs report from goroutines of their own. They touch only what the
//     mutex guards, and leave their events in an inbox, which the runner's goroutine traces.
package kube

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/netchurn/netchurn/internal/lab/kubeapi"
	"github.com/netchurn/netchurn/internal/lab/spawn"
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/backend"
	"github.com/netchurn/netchurn/sim/internal/backend/virtual"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/trace"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// ControlPlane implements backend.RealTime. What it does not override is the kubelet's.
type ControlPlane struct {
	*virtual.ControlPlane
	world    *world.World
	trace    *trace.Recorder
	listener backend.Listener
	mirror   *mirror
	// epoch is the wall's time at which the kubelet's clock was at zero.
	epoch time.Time

	processes map[ref.Ref]*process
	// islands are the namespaces of the agents that run once.
	islands map[string]*spawn.Files
	// everReady has the names of the agents of which some instance has got ready.
	everReady map[string]bool
	// watched has the resources that some instance has watched.
	watched  map[string]bool
	programs []result.Program

	mu sync.Mutex
	// resumed is signalled when an instance that is paused may go on, or has been killed.
	resumed *sync.Cond
	inbox   []report
}

var _ backend.RealTime = (*ControlPlane)(nil)

// New makes a control plane that has no API server yet.
func New(w *world.World, listener backend.Listener, bugs seam.Bugs) *ControlPlane {
	c := &ControlPlane{
		world: w, trace: w.Trace, listener: listener, mirror: newMirror(w), epoch: time.Now(),
		processes: map[ref.Ref]*process{}, islands: map[string]*spawn.Files{}, everReady: map[string]bool{}, watched: map[string]bool{},
	}
	c.resumed = sync.NewCond(&c.mu)
	c.ControlPlane = virtual.New(w, mirroringListener{listener, c}, bugs)
	return c
}

// mirroringListener sends each change of the store on to the server.
type mirroringListener struct {
	backend.Listener
	plane *ControlPlane
}

func (l mirroringListener) ObjectChanged(e seam.Event) int {
	id := l.Listener.ObjectChanged(e)
	if err := l.plane.mirror.follow(e, id); err != nil {
		l.plane.Abort(fmt.Errorf("the API server did not take %s: %w", e.Latest().Ref(), err))
	}
	return id
}

func (c *ControlPlane) Open(ctx context.Context) error {
	server, err := kubeapi.Acquire(ctx)
	if err != nil {
		return &result.Failure{Symptom: result.SymptomError, MachineFault: true, Problem: err.Error()}
	}
	c.mirror.server = server
	if err := c.noteSupportingPrograms(server); err != nil {
		return err
	}
	if err := c.mirror.install(ctx, c.world.Scenario.Agents); err != nil {
		return err
	}
	for _, a := range c.world.Scenario.Agents {
		if !a.Once() {
			continue
		}
		if c.islands[a.Name], err = spawn.NewIsland(ctx); err != nil {
			delete(c.islands, a.Name)
			return fmt.Errorf("make namespaces for %s: %w", a.Name, err)
		}
		c.process(a.Process("")).wanted = true
	}
	c.epoch = time.Now()
	return nil
}

func (c *ControlPlane) Close() {
	c.endAll(c.sortedProcesses(), false)
	c.ControlPlane.Close()
	for _, island := range c.islands {
		_ = island.Close() // The result stands.
	}
	clear(c.islands)
	if server := c.mirror.server; server != nil {
		c.mirror.server = nil
		server.Release()
	}
}

func (c *ControlPlane) sortedProcesses() []*process {
	return slices.SortedFunc(maps.Values(c.processes), func(a, b *process) int { return a.name.Compare(b.name) })
}

// instances returns those that have not been seen to end, in the order of their names.
func (c *ControlPlane) instances() (all []*instance) {
	for _, p := range c.sortedProcesses() {
		if p.instance != nil {
			all = append(all, p.instance)
		}
	}
	return all
}
