package systems

import (
	"errors"
	"reflect"
	"slices"

	"github.com/netchurn/netchurn/controlplane/ipsec"
	"github.com/netchurn/netchurn/datapath/xfrm"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/systems/command"
	"github.com/netchurn/netchurn/sim/internal/systems/plain"
	"github.com/netchurn/netchurn/sim/internal/systems/userbpf"
	"github.com/netchurn/netchurn/sim/internal/systems/usercni"
)

// Tools returns the systems that bring no pod network: the verb exec, and a
// user's BPF object.
func Tools() []sim.System { return []sim.System{command.System(), userbpf.System()} }

// Extend adds a user's systems to builtIn, or to Tools if one of them brings the
// pod network.
func Extend(builtIn, own []sim.System) []sim.System {
	if HasPodNetwork(own) {
		builtIn = Tools()
	}
	return slices.Concat(builtIn, own)
}

// HasPodNetwork reports whether one of a user's systems brings the pod network.
func HasPodNetwork(own []sim.System) bool {
	return slices.ContainsFunc(own, func(s sim.System) bool { return s.PodNetwork })
}

// network is the setting that chooses between the pod networks.
type network struct {
	Datapath *bool `yaml:"datapath" help:"false leaves out the datapath and the built-in systems, and lets the kernel route between pods."`
}

func (n *network) Validate(s sim.Settings) error {
	switch {
	case n.Datapath != nil && *n.Datapath && usercni.Chosen(s):
		return errors.New("cni takes the place of the datapath, so datapath cannot be true")
	case !hasDatapath(s) && encrypted(s):
		return errors.New("ipsec needs the datapath, which this cluster leaves out")
	}
	return nil
}

// encrypted reports whether a cluster has IPsec, in which case it starts with a key.
func encrypted(s sim.Settings) bool { return len(ipsec.System(xfrm.None).Objects(s)) > 0 }

func hasDatapath(s sim.Settings) bool {
	on := sim.Setting[network](s).Datapath
	return (on == nil || *on) && !usercni.Chosen(s)
}

// withAlternatives lets a scenario replace the systems of the datapath.
func withAlternatives(systems []sim.System) []sim.System {
	for i, s := range systems {
		systems[i].Enabled = func(settings sim.Settings) bool {
			return hasDatapath(settings) && (s.Enabled == nil || s.Enabled(settings))
		}
	}
	routed := plain.System()
	routed.Settings = reflect.TypeFor[network]()
	routed.Enabled = func(s sim.Settings) bool { return !hasDatapath(s) && !usercni.Chosen(s) }
	return append(append(systems, routed, usercni.System()), Tools()...)
}
