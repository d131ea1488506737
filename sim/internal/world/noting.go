package world

import (
	"net/netip"
	"reflect"
	"time"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

// notingWorld is a sim.World that notes whether anything that can change was read from it.
type notingWorld struct {
	world *World
	read  bool
}

func (n *notingWorld) use() *World {
	n.read = true
	return n.world
}

func (n *notingWorld) Settings() sim.Settings             { return n.world.Settings() }
func (n *notingWorld) Now() time.Duration                 { return n.use().Now() }
func (n *notingWorld) Get(kind, name string) *seam.Object { return n.use().Get(kind, name) }
func (n *notingWorld) List(kind string) []*seam.Object    { return n.use().List(kind) }
func (n *notingWorld) Version(kind string) int64          { return n.use().Version(kind) }
func (n *notingWorld) Nodes() []sim.Node                  { return n.use().Nodes() }
func (n *notingWorld) Node(name string) sim.Node          { return n.use().Node(name) }
func (n *notingWorld) Pods() []*sim.Pod                   { return n.use().Pods() }
func (n *notingWorld) Pod(name string) *sim.Pod           { return n.use().Pod(name) }
func (n *notingWorld) CaughtUp(process string) bool       { return n.use().CaughtUp(process) }
func (n *notingWorld) Informed(process, kind string) bool { return n.use().Informed(process, kind) }
func (n *notingWorld) Calm() bool                         { return n.use().Calm() }
func (n *notingWorld) Probe() *sim.Probe                  { return n.use().Probe() }
func (n *notingWorld) State(t reflect.Type) reflect.Value { return n.use().State(t) }

func (n *notingWorld) Resolve(addr sim.Address, family int) (netip.Addr, error) {
	return n.use().Resolve(addr, family)
}
