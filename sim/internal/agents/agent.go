// Package agents reads the descriptions of unmodified programs, which a scenario lists
// under cluster.agents. A description is inert: reading one starts nothing, and needs no root.
package agents

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// Agent is the description of one program.
type Agent struct {
	Name string `yaml:"name" help:"Its processes are NAME/NODE, or NAME if it runs once."`
	Runs string `yaml:"runs" enum:"each-node|once" help:"each-node if not given."`
	Launch
	Needs     []string            `yaml:"needs" help:"Other programs that it calls. On a machine without one, the scenario is skipped."`
	CNI       *CNI                `yaml:"cni" help:"The plugins that give pods their network."`
	Internet  bool                `yaml:"internet" help:"Pods must reach the internet over IPv4."`
	Services  *bool               `yaml:"services" help:"Whether the explorer makes Services for it. If not given, it does once the agent watches them."`
	Manifests []*yamldoc.Value    `yaml:"manifests" help:"Files of objects, such as CRDs, that exist before it starts."`
	Kinds     map[string]KindName `yaml:"kinds" help:"Kinds for steps, besides those of its CRDs."`
	Maps      []string            `yaml:"maps" help:"Its BPF maps, which become tables."`
	Moves     []Move              `yaml:"moves" help:"What the explorer may do besides its own moves, such as changing the agent's kinds."`

	// Objects are those of the manifests, in order.
	Objects []*yamldoc.Value `yaml:"-"`
	// Dir is the folder of the description's file, or empty if it has none.
	Dir string `yaml:"-"`
	// files are those that the description was read from, or names.
	files []string
}

// CNI says where the kubelet gets the network configuration of a node. Exactly one of
// Config, Text and Written is set.
type CNI struct {
	Config    *yamldoc.Value   `yaml:"config" help:"A .conf or .conflist file."`
	Text      *yamldoc.Value   `yaml:"text" help:"The text of such a file."`
	Written   string           `yaml:"written" help:"Where on the node the agent writes such a file."`
	Variables string           `yaml:"variables" help:"A file of NAME=VALUE lines that the agent writes on the node. Each becomes a placeholder."`
	Path      []*yamldoc.Value `yaml:"path" help:"Folders of plugins, which come before the reference ones."`
}

// Once reports whether the cluster has one process of the agent, and not each node.
func (a *Agent) Once() bool { return a.Runs == "once" }

// WorkingFolder is that of the agent's processes.
func (a *Agent) WorkingFolder(scenarioFolder string) string { return cmp.Or(a.Dir, scenarioFolder) }

// Process names the agent's process on a node.
func (a *Agent) Process(node string) ref.Ref {
	if a.Once() {
		return ref.Ref{Kind: a.Name}
	}
	return ref.Ref{Kind: a.Name, Name: node}
}

var namePattern = regexp.MustCompile(`^[a-z][a-z0-9-]{0,62}$`)

// reservedNames are those that traces and steps use for something else.
var reservedNames = []string{
	ref.KindPod, ref.KindNode, ref.KindAgent, ref.KindCNI, ref.KindTable, ref.KindAPI, ref.KindKubelet, ref.KindUplink,
	ref.KindService, ref.KindEndpointSlice,
	ref.Operator.Kind, ref.Collector.Kind, ref.SliceController.Kind, ref.Scenario.Kind, ref.Underlay.Kind, ref.Internet.Kind,
}

// KernelTables are the tables, besides BPF maps, whose reads and writes by a real program can be intercepted.
var KernelTables = []string{"addresses", "conntrack", "links", "neighbors", "netfilter", "routes", "rules", "tc", "xfrm"}

// otherTables are those that a cluster with agents can have besides.
var otherTables = []string{"fdb", "reservations", "sandboxes"}

func checkMaps(at *yamldoc.Value, names []string) error {
	for _, name := range names {
		switch {
		case name == "" || strings.Contains(name, "/"):
			return at.Errorf("maps: want the name of a map or of its pin, with no folder, not %q", name)
		case slices.Contains(KernelTables, name) || slices.Contains(otherTables, name):
			return at.Errorf("maps: %s is a table of the kernel already; give the name of the map's pin if that differs, or else rename the map", name)
		}
	}
	return nil
}

func checkName(at *yamldoc.Value, what, name string) error {
	switch {
	case !namePattern.MatchString(name):
		return at.Errorf("%q cannot name %s: use lower-case letters, digits and dashes, starting with a letter", name, what)
	case slices.Contains(reservedNames, name):
		return at.Errorf("%q cannot name %s, since scenarios use that word already", name, what)
	}
	return nil
}

// complete checks a description that has been decoded, and reads the files that it names.
func (a *Agent) complete(at *yamldoc.Value) error {
	if a.Name == "" {
		return at.Errorf("an agent needs a name")
	}
	if err := checkName(at, "an agent", a.Name); err != nil {
		return err
	}
	if err := a.Launch.complete(at, a.Once()); err != nil {
		return err
	}
	if a.Once() && (a.CNI != nil || len(a.Maps) > 0) {
		return at.Errorf("%s runs once, on no node, so it can have neither cni nor maps", a.Name)
	}
	if err := cmp.Or(a.CNI.check(at), checkMaps(at, a.Maps)); err != nil {
		return err
	}
	return a.readManifests(at)
}

func (c *CNI) check(at *yamldoc.Value) error {
	if c == nil {
		return nil
	}
	sources := 0
	for _, given := range []bool{!c.Config.IsNull(), !c.Text.IsNull(), c.Written != ""} {
		if given {
			sources++
		}
	}
	switch {
	case sources != 1:
		return at.Errorf("cni needs exactly one of config, text and written")
	case c.Written != "" && c.Variables != "":
		return at.Errorf("cni: variables goes with config or text, since a written file is used as it is")
	}
	for _, path := range []string{c.Written, c.Variables} {
		if path != "" {
			if err := checkNodePath(at, "cni", path); err != nil {
				return err
			}
		}
	}
	return nil
}
