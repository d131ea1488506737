package service

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

// Frontend is an address and a port that a Service has, or has had.
type Frontend struct {
	Addr     netip.AddrPort
	Protocol string
}

func (f Frontend) String() string { return f.Addr.String() + "/" + f.Protocol }

// history is the state of a run.
type history struct {
	made int
	// last has each Service as it is, or as it was when it went.
	last map[string]*seam.Object
	// frontends are oldest first, and owners has the Service that had each last.
	frontends []Frontend
	owners    map[Frontend]string
}

// Admit fills in the namespace and the address of a new Service.
func Admit(w sim.World, o *seam.Object) *seam.Object {
	h, spec := sim.State[history](w), seam.Spec[Spec](o)
	h.made++
	first := Range.Addr().As4()
	for n := h.made; !spec.ClusterIP.IsValid(); n++ {
		addr := netip.AddrFrom4([4]byte{first[0], first[1], byte(1 + n>>8), byte(n)})
		if !slices.ContainsFunc(h.frontends, func(f Frontend) bool { return f.Addr.Addr() == addr }) {
			spec.ClusterIP = addr
		}
	}
	spec.Namespace = cmp.Or(spec.Namespace, "default")
	return seam.WithSpec(o, spec)
}

// Observe is told of each change to the API.
func Observe(w sim.World, _ string, e seam.Event) {
	if e.New == nil || e.New.Kind != ref.KindService {
		return
	}
	h := sim.State[history](w)
	if h.last == nil {
		h.last, h.owners = map[string]*seam.Object{}, map[Frontend]string{}
	}
	h.last[e.New.Name] = e.New
	for _, p := range PortsOf(e.New) {
		f := frontendOf(e.New, p)
		if h.owners[f] == "" {
			h.frontends = append(h.frontends, f)
		}
		h.owners[f] = e.New.Name
	}
}

func frontendOf(o *seam.Object, p Port) Frontend {
	return Frontend{netip.AddrPortFrom(seam.Spec[Spec](o).ClusterIP, p.Port), p.Protocol}
}

// Last returns a Service as it is, or as it was when it went; or nil.
func Last(w sim.World, name string) *seam.Object { return sim.State[history](w).last[name] }

// Resolve returns the address of a Service. One that is gone keeps its last, so that a
// step can show that it leads nowhere.
func Resolve(w sim.World, name string, family int) (netip.Addr, error) {
	switch o := Last(w, name); {
	case o == nil:
		return netip.Addr{}, fmt.Errorf("service/%s does not exist", name)
	case family != 4:
		return netip.Addr{}, fmt.Errorf("service/%s has no IPv%d address", name, family)
	default:
		return seam.Spec[Spec](o).ClusterIP, nil
	}
}

// Frontends returns all that there have been in the run, oldest first.
func Frontends(w sim.World) []Frontend { return sim.State[history](w).frontends }

// Target is where the packets for a frontend should go.
type Target struct {
	Service ref.Ref
	// Gone means that the Service is, or no longer has the frontend.
	Gone     bool
	Backends []*sim.Pod
	// Draining are the pods that still serve while they terminate, beside ready ones.
	Draining []*sim.Pod
	Port     uint16
}

// OfOpenFlow returns the target of a UDP flow that is open already, and so may stay with a draining pod.
func (t Target) OfOpenFlow() Target {
	t.Backends, t.Draining = slices.Concat(t.Backends, t.Draining), nil
	return t
}

// TargetOf reports false for an address and port that no Service has had.
func TargetOf(w sim.World, f Frontend) (Target, bool) {
	name := sim.State[history](w).owners[f]
	t := Target{Service: ref.Ref{Kind: ref.KindService, Name: name}, Gone: true}
	o := w.Get(ref.KindService, name)
	for _, p := range PortsOf(o) {
		if frontendOf(o, p) == f {
			t.Gone, t.Port = false, p.TargetPort
			t.Backends, t.Draining = backends(w, o)
		}
	}
	return t, name != ""
}
