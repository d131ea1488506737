// Package realagents is what the setting agents adds to the scenario language: Services,
// the agents' own kinds, and the tables of what such programs write.
package realagents

import (
	"maps"
	"net/netip"
	"reflect"
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/agents"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
	"github.com/netchurn/netchurn/sim/internal/service"
	"github.com/netchurn/netchurn/sim/internal/systems/kernelstate"
)

// Name is the system's.
const Name = "agents"

// System is part of the scenarios that set agents.
func System() sim.System {
	noPaths := func(seam.Event, *sim.Pod) sim.Paths { return 0 }
	return sim.System{
		Name: Name, LooseNodes: true,
		Settings: reflect.TypeFor[settings](),
		Enabled:  Chosen,
		Kinds: []sim.Kind{
			{Name: ref.KindService, Spec: reflect.TypeFor[service.Spec](), Admit: service.Admit, Affects: noPaths},
			{Name: ref.KindEndpointSlice, Status: reflect.TypeFor[service.Slice](), Derived: true},
			{Name: seam.KindPod, Spec: reflect.TypeFor[service.Readiness](), Affects: noPaths},
		},
		Addresses: []sim.AddressForm{{Prefix: ref.KindService, Kind: ref.KindService, Resolve: service.Resolve}},
		Observe:   service.Observe,
		Moves:     service.Moves(),
		Traffic:   sim.Traffic{WayOut: wayOut},
	}
}

// Chosen reports whether a scenario has agents.
func Chosen(s sim.Settings) bool { return len(agents.Of(s)) > 0 }

func wayOut(w sim.World, _ *sim.Pod, family int) bool {
	return family == 4 && slices.ContainsFunc(agents.Of(w.Settings()), func(a *agents.Agent) bool { return a.Internet })
}

type settings struct{ agents.Settings }

var _ scenario.Extender = (*settings)(nil)

func (*settings) Extension(s sim.Settings) []sim.System {
	list := agents.Of(s)
	if len(list) == 0 {
		return nil
	}
	own, kinds := sim.System{Name: "own kinds", LooseNodes: true}, list.Kinds()
	for _, name := range slices.Sorted(maps.Keys(kinds)) {
		own.Kinds = append(own.Kinds, sim.Kind{
			Name: name, Spec: reflect.TypeFor[agents.Fields](), Derived: kinds[name].Derived,
			// Nothing says what such an object means, and it may be a policy.
			Disturbs: func(*seam.Object, *sim.Pod) bool { return true },
		})
	}
	own.Moves = describedMoves(list, append(slices.Sorted(maps.Keys(kinds)), ref.KindNode, ref.KindPod, ref.KindService))
	return []sim.System{own, kernelstate.System(list.Maps(), owners)}
}

// owners returns the addresses and ranges that Services and the agents' own objects name.
func owners(w sim.World) kernelstate.Owners {
	named := kernelstate.Owners{}
	for _, kind := range slices.Sorted(maps.Keys(agents.Of(w.Settings()).Kinds())) {
		for _, o := range w.List(kind) {
			fields := seam.Spec[agents.Fields](o)
			for _, v := range []*yamldoc.Value{fields.Spec, fields.Data, seam.Status[agents.Status](o).Status} {
				addPrefixes(named, v, o.Ref())
			}
		}
	}
	for _, o := range w.List(ref.KindService) {
		addr := seam.Spec[service.Spec](o).ClusterIP
		named[netip.PrefixFrom(addr, addr.BitLen())] = o.Ref()
	}
	return named
}

func addPrefixes(named kernelstate.Owners, v *yamldoc.Value, owner string) {
	if v == nil {
		return
	}
	if addr, err := netip.ParseAddr(v.Text); err == nil {
		named[netip.PrefixFrom(addr, addr.BitLen())] = owner
	} else if prefix, err := netip.ParsePrefix(v.Text); err == nil {
		named[prefix.Masked()] = owner
	}
	for _, item := range v.Items {
		addPrefixes(named, item, owner)
	}
	for _, e := range v.Entries {
		addPrefixes(named, e.Value, owner)
	}
}
