package runner

import (
	"context"
	"fmt"
	"net/netip"
	"reflect"
	"strings"
	"time"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

var _ sim.World = (*Run)(nil)

// Context ends when the run is interrupted, for a system that waits in real time.
func (r *Run) Context() context.Context { return r.ctx }

// Settings implements sim.World.
func (r *Run) Settings() sim.Settings { return r.Scenario.Settings }

// Now implements sim.World.
func (r *Run) Now() time.Duration { return r.sched.Now() }

// Get implements sim.World.
func (r *Run) Get(kind, name string) *seam.Object { return r.store.Get(kind, name) }

// List implements sim.World.
func (r *Run) List(kind string) []*seam.Object { return r.store.List(kind, nil) }

// Version implements sim.World.
func (r *Run) Version(kind string) int64 { return r.store.Version(kind) }

// Probe implements sim.World.
func (r *Run) Probe() *sim.Probe { return r.traffic.last }

// Nodes implements sim.World.
func (r *Run) Nodes() []sim.Node {
	if r.nodeList == nil {
		for _, n := range r.nodes.values() {
			r.nodeList = append(r.nodeList, n)
		}
	}
	return r.nodeList
}

// Node implements sim.World.
func (r *Run) Node(name string) sim.Node {
	if n := r.nodes.get(name); n != nil {
		return n
	}
	return nil
}

// Pods implements sim.World.
func (r *Run) Pods() []*sim.Pod {
	r.refreshPods()
	return r.podList
}

// Pod implements sim.World.
func (r *Run) Pod(name string) *sim.Pod {
	r.refreshPods()
	if p := r.pods.get(name); p != nil {
		return &p.Pod
	}
	return nil
}

// stamp changes whenever an object, a machine or a sandbox does.
func (r *Run) stamp() int64 { return r.store.Latest() + r.generation }

func (r *Run) refreshPods() {
	if r.podsFresh == r.stamp() {
		return
	}
	r.podsFresh = r.stamp()
	r.podList = make([]*sim.Pod, r.pods.len())
	for i, p := range r.pods.values() {
		r.podList[i] = &p.Pod
		p.Object = p.latest
	}
	for _, p := range r.pods.values() {
		p.Network = ""
		for i := range r.systems {
			if network := r.systems[i].Traffic.Network; network != nil && p.Network == "" {
				p.Network = network(r, &p.Pod)
			}
		}
		if p.sandbox != nil {
			p.sandbox.network = p.Network
		}
	}
}

// CaughtUp implements sim.World.
func (r *Run) CaughtUp(name string) bool {
	if p := r.processes[name]; p != nil {
		return p.caughtUp()
	}
	return strings.HasPrefix(name, cniPrefix)
}

// Informed implements sim.World.
func (r *Run) Informed(name, kind string) bool {
	p := r.processes[name]
	if p == nil || p.life == nil {
		return false
	}
	w := p.life.watch(kind)
	return w == nil || !w.Behind()
}

// Calm implements sim.World.
func (r *Run) Calm() bool {
	for _, n := range r.nodes.values() {
		if n.cut || n.Tampered() {
			return false
		}
	}
	return r.allCaughtUp()
}

func (r *Run) allCaughtUp() bool {
	for _, p := range r.processes {
		if p.exists() && !p.caughtUp() {
			return false
		}
	}
	return true
}

// State implements sim.World.
func (r *Run) State(t reflect.Type) reflect.Value {
	state, ok := r.states[t]
	if !ok {
		state = reflect.New(t)
		r.states[t] = state
	}
	return state
}

// Resolve implements sim.World.
func (r *Run) Resolve(address sim.Address, family int) (netip.Addr, error) {
	text := string(address)
	var v4, v6 netip.Addr
	switch prefix, name, isName := strings.Cut(text, "/"); {
	case text == kernel.Internet:
		v4, v6 = cluster.InternetIP, cluster.InternetIPv6
	case !isName:
		addr, err := netip.ParseAddr(text)
		if err != nil || addr.Is4() != (family == 4) {
			return netip.Addr{}, fmt.Errorf("%s is not an IPv%d address", text, family)
		}
		return addr, nil
	case prefix == seam.KindPod:
		p, err := r.runningPod(name)
		if err != nil {
			return netip.Addr{}, err
		}
		v4, v6 = p.IP, p.IPv6
	case prefix == seam.KindNode:
		n, err := r.node(name)
		if err != nil {
			return netip.Addr{}, err
		}
		v4, v6 = n.addresses.IP, n.addresses.IPv6
	default:
		form, ok := r.Scenario.Language.Addresses[prefix]
		if !ok {
			return netip.Addr{}, fmt.Errorf("%s is not an address", text)
		}
		return form.Resolve(r, name, family)
	}
	if family == 6 {
		v4 = v6
	}
	if !v4.IsValid() {
		return v4, fmt.Errorf("%s has no IPv%d address", text, family)
	}
	return v4, nil
}

func (r *Run) runningPod(name string) (*pod, error) {
	r.refreshPods()
	p := r.pods.get(name)
	switch {
	case p == nil:
		return nil, fmt.Errorf("pod/%s does not exist", name)
	case p.Running:
		return p, nil
	case p.Object.Terminating:
		return nil, fmt.Errorf("pod/%s is terminating", name)
	}
	why := seam.Status[seam.PodStatus](p.Object).Reason
	if p.sandbox != nil && p.sandbox.lastError != "" {
		why += ": " + p.sandbox.lastError
	}
	if why == "" {
		why = "its ADD has not finished"
	}
	return nil, fmt.Errorf("pod/%s is Pending (%s)", name, why)
}

func (r *Run) node(name string) (*node, error) {
	if n := r.nodes.get(name); n != nil {
		return n, nil
	}
	return nil, fmt.Errorf("node/%s does not exist", name)
}

// Endpoint returns the namespace of a running pod, given as pod/NAME, or of the internet.
func (r *Run) Endpoint(place string) (cluster.Endpoint, error) {
	if place == kernel.Internet {
		return r.Lab.Cluster.Internet(), nil
	}
	p, err := r.runningPod(strings.TrimPrefix(place, "pod/"))
	if err != nil {
		return nil, err
	}
	return p.sandbox.netns, nil
}
