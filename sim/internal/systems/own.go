package systems

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/netchurn/netchurn/controlplane/ipsec"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/agents"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
	"github.com/netchurn/netchurn/sim/internal/systems/command"
	"github.com/netchurn/netchurn/sim/internal/systems/plain"
	"github.com/netchurn/netchurn/sim/internal/systems/realagents"
	"github.com/netchurn/netchurn/sim/internal/systems/userbpf"
	"github.com/netchurn/netchurn/sim/internal/systems/usercni"
	"github.com/netchurn/netchurn/sim/internal/systems/xfrmverb"
)

// Tools returns the systems that bring no pod network: the verbs exec and xfrm, and a
// user's BPF object.
func Tools() []sim.System {
	return []sim.System{command.System(), xfrmverb.System(), userbpf.System()}
}

// Extend adds a user's systems to builtIn, or to Tools if one of them brings the
// pod network.
func Extend(builtIn, own []sim.System) []sim.System {
	if HasPodNetwork(own) {
		builtIn = Tools()
	}
	// A user's setting keeps its name.
	if slices.ContainsFunc(own, func(s sim.System) bool {
		return s.Settings != nil && slices.Contains(yamldoc.Keys(s.Settings), "agents")
	}) {
		builtIn = slices.DeleteFunc(slices.Clone(builtIn), func(s sim.System) bool { return s.Name == realagents.Name })
	}
	// So does a user's verb.
	if slices.ContainsFunc(own, hasXFRMVerb) {
		builtIn = slices.DeleteFunc(slices.Clone(builtIn), hasXFRMVerb)
	}
	return slices.Concat(builtIn, own)
}

func hasXFRMVerb(s sim.System) bool {
	return slices.ContainsFunc(s.Verbs, func(v sim.Verb) bool { return v.Name == xfrmverb.Name })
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
	if list := agents.Of(s); len(list) > 0 {
		if err := n.checkWithAgents(list.WithCNI(), usercni.Chosen(s)); err != nil {
			return err
		}
	}
	switch {
	case n.Datapath != nil && *n.Datapath && usercni.Chosen(s):
		return errors.New("cni takes the place of the datapath, so datapath cannot be true")
	case !hasDatapath(s) && ipsec.Encrypted(s):
		return errors.New("ipsec needs the datapath, which this cluster leaves out")
	}
	return nil
}

// checkWithAgents wants exactly one pod network. withCNI is the agent that brings one, or nil.
func (n *network) checkWithAgents(withCNI *agents.Agent, ownPlugins bool) error {
	switch {
	case n.Datapath != nil && *n.Datapath:
		return errors.New("agents take the place of the datapath, so datapath cannot be true")
	case withCNI != nil && ownPlugins:
		return fmt.Errorf("both the cluster and %s have cni: remove the cluster's, or give the agent cni: null", withCNI.Name)
	case withCNI == nil && !ownPlugins && n.Datapath == nil:
		return errors.New("no agent gives pods a network: add flannel, or give an agent cni, or say datapath: false to have the kernel and the underlay route")
	}
	return nil
}

func hasDatapath(s sim.Settings) bool {
	on := sim.Setting[network](s).Datapath
	return (on == nil || *on) && !usercni.Chosen(s) && !realagents.Chosen(s)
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
	// The settings of each of these are validated with those of the ones before it.
	return append(append(systems, realagents.System(), routed, usercni.System()), Tools()...)
}
