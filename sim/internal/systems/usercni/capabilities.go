package usercni

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/containernetworking/cni/libcni"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/placeholder"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// portMappings is the capability by which plugins get a pod's host ports.
const portMappings = "portMappings"

// podSpec is this system's part of a pod.
type podSpec struct {
	HostPorts      hostPorts      `yaml:"hostPorts,fixed" help:"Ports of the node that lead to the pod. Plugins get them as the capability portMappings."`
	CapabilityArgs capabilityArgs `yaml:"capabilityArgs,fixed" help:"Each goes, as JSON, to the plugins that declare the capability of its name."`
}

// capabilityArgs holds arguments by the name of their capability.
type capabilityArgs map[string]*yamldoc.Value

func (a *capabilityArgs) UnmarshalValue(v *yamldoc.Value) error {
	for _, e := range v.Entries {
		switch {
		case e.Key == portMappings:
			return e.Errorf("portMappings comes from a pod's hostPorts, such as [{port: 8080, to: 80}]")
		case e.Value.IsNull():
			return e.Errorf("the capability argument %s has no value", e.Key)
		}
	}
	if v.Kind != yamldoc.Map {
		return fmt.Errorf("want a map, got %s", v.Describe())
	}
	return yamldoc.Decode(v, (*map[string]*yamldoc.Value)(a))
}

func (*capabilityArgs) JSONSchema() *yamldoc.JSONSchema {
	return &yamldoc.JSONSchema{Type: []string{"object"}}
}

func (a capabilityArgs) names() []string { return slices.Sorted(maps.Keys(a)) }

func (a capabilityArgs) checkPlaceholders() error {
	for _, name := range a.names() {
		if err := sampleNode().Check(a[name].String()); err != nil {
			return a[name].Errorf("%s: %v", name, err)
		}
	}
	return nil
}

func (a capabilityArgs) filled(node placeholder.Values) capabilityArgs {
	filled := capabilityArgs{}
	for name, arg := range a {
		for old, text := range node {
			arg = arg.Replace(old, text)
		}
		filled[name] = arg
	}
	return filled
}

// forPod returns these arguments, with the pod's own in place of any of the same name.
func (a capabilityArgs) forPod(pod podSpec) map[string]any {
	args := map[string]any{}
	for _, source := range []capabilityArgs{a, pod.CapabilityArgs} {
		for name, arg := range source {
			args[name] = toJSON(arg)
		}
	}
	if len(pod.HostPorts) > 0 {
		args[portMappings] = pod.HostPorts
	}
	return args
}

var jsonNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)

// toJSON gives a scalar the type that it looks like, since no field says which it has.
func toJSON(v *yamldoc.Value) any {
	switch v.Kind {
	case yamldoc.Scalar:
		return scalarToJSON(v)
	case yamldoc.List:
		list := make([]any, len(v.Items))
		for i, item := range v.Items {
			list[i] = toJSON(item)
		}
		return list
	case yamldoc.Map:
		object := map[string]any{}
		for _, e := range v.Entries {
			object[e.Key] = toJSON(e.Value)
		}
		return object
	default:
		return nil
	}
}

func scalarToJSON(v *yamldoc.Value) any {
	var integer int64
	switch {
	case v.Quoted:
		return v.Text
	case strings.EqualFold(v.Text, "true"), strings.EqualFold(v.Text, "false"):
		return strings.EqualFold(v.Text, "true")
	case jsonNumber.MatchString(v.Text):
		return json.Number(v.Text)
	case yamldoc.Decode(v, &integer) == nil:
		// It is written as 0x10 or 1_000.
		return integer
	}
	return v.Text
}

func (p *Plugins) declare(capability string) bool {
	return slices.ContainsFunc(p.sample.Plugins, func(plugin *libcni.PluginConfig) bool { return plugin.Network.Capabilities[capability] })
}

// unusedArgs holds a sentence for each argument of a run that no plugin gets.
type unusedArgs []string

func (u *unusedArgs) note(plugins *Plugins, owner, field, capability string) {
	if plugins.declare(capability) {
		return
	}
	if sentence := fmt.Sprintf("%s has %s, but no plugin declares the capability %s", owner, field, capability); !slices.Contains(*u, sentence) {
		*u = append(*u, sentence)
	}
}

// noteUnusedCapabilities looks at each new pod, since it may be gone when the run ends.
func noteUnusedCapabilities(w sim.World, o *seam.Object) {
	unused, plugins, pod := sim.State[unusedArgs](w), pluginsOf(w.Settings()), seam.Spec[podSpec](o)
	for _, name := range plugins.CapabilityArgs.names() {
		unused.note(plugins, "cluster.cni", "capabilityArgs", name)
	}
	for _, name := range pod.CapabilityArgs.names() {
		unused.note(plugins, o.Ref(), "capabilityArgs", name)
	}
	if len(pod.HostPorts) > 0 {
		unused.note(plugins, o.Ref(), "hostPorts", portMappings)
	}
}

func unusedCapabilities(w sim.World) []string { return *sim.State[unusedArgs](w) }
