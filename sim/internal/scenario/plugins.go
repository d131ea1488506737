package scenario

import (
	"reflect"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// The CNI commands that are for a node, and not for a sandbox.
const (
	CommandGC     Command = "GC"
	CommandStatus Command = "STATUS"
)

// Plugin is the target of a fault that fires just before a real CNI plugin starts. Any does not match it.
const Plugin = "plugin"

// NodeCNI holds the options of the verb cni for a node.
type NodeCNI struct {
	Command Command `yaml:"command,required" enum:"GC|STATUS"`
	Expect  string  `yaml:"expect,asserts" enum:"ok|error|any"`
}

// PluginSettings are a system's settings that can name real CNI plugins.
type PluginSettings interface {
	HasPlugins() bool
	// PluginPaths returns the binaries that the configuration names, as far as it is known.
	PluginPaths() []string
	// CheckNodeCommand returns why the plugins would never get a GC or a STATUS, or nil.
	CheckNodeCommand(Command) error
	// CallNode makes that call to its end, outside any process. live are the node's sandboxes.
	CallNode(node sim.Node, command Command, live []string) error
}

// PluginsOf returns nil for a cluster without real plugins.
func PluginsOf(settings sim.Settings) PluginSettings {
	for _, part := range settings.Parts {
		if plugins, ok := reflect.TypeAssert[PluginSettings](part); ok && plugins.HasPlugins() {
			return plugins
		}
	}
	return nil
}

// isNodeCNI reports whether the subject or the command of a cni step is that of a node.
func isNodeCNI(subject, options *yamldoc.Value) bool {
	command := options.Get("command")
	return ref.Parse(subject.Text).Kind == ref.KindNode && subject.Text != ref.KindNode ||
		given(command) && (Command(command.Text) == CommandGC || Command(command.Text) == CommandStatus)
}

func (p *parser) nodeCNI(subject, options *yamldoc.Value) (Action, error) {
	node, err := p.object(subject, seam.KindNode)
	if err != nil {
		return nil, err
	}
	var o NodeCNI
	if err := yamldoc.Decode(options, &o); err != nil {
		return nil, err
	}
	plugins, at := PluginsOf(p.settings), options.Get("command")
	if plugins == nil {
		return nil, at.Errorf("%s is for plugins of your own, and this cluster has no cni", o.Command)
	}
	if err := plugins.CheckNodeCommand(o.Command); err != nil {
		return nil, at.Errorf("%v", err)
	}
	return &CNI{Node: node.Name, Command: o.Command, Expect: o.Expect}, nil
}

// checkPluginFault refuses a fault on the target Plugin that would never fire.
func (p *parser) checkPluginFault(at *yamldoc.Value, f *Fault) error {
	switch {
	case f.Target.Kind != Plugin:
		return nil
	case PluginsOf(p.settings) == nil:
		return at.Errorf("the target plugin is for plugins of your own, and this cluster has no cni")
	case f.Process.Kind != ref.KindCNI || f.Read || f.Type == FailCall:
		return at.Errorf("the target plugin is only for a crash or a pause of cni/POD, as write: plugin")
	}
	return nil
}

// RunsPrograms reports whether the code under test is real agents or CNI plugins.
func (sc *Scenario) RunsPrograms() bool { return len(sc.Agents) > 0 || PluginsOf(sc.Settings) != nil }
