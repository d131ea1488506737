package usercni

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/containernetworking/cni/libcni"
	"github.com/containernetworking/cni/pkg/invoke"

	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/agents"
	"github.com/netchurn/netchurn/sim/internal/mention"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// usualFolders are where distributions put the reference plugins.
var usualFolders = []string{"/opt/cni/bin", "/usr/lib/cni", "/usr/libexec/cni"}

// Settings are this system's fields of a scenario's cluster.
type Settings struct {
	CNI *Plugins `yaml:"cni" help:"CNI plugins of your own give the pods their network, in place of the datapath."`
}

// Plugins says which plugins the kubelet calls.
type Plugins struct {
	Config  *yamldoc.Value `yaml:"config,required" help:"A .conf or .conflist file, in which ${node}, ${number}, ${podCIDR} and ${podCIDRv6} are filled in for each node."`
	Path    []string       `yaml:"path" help:"The folder, or folders, of the binaries. If not given, /opt/cni/bin, /usr/lib/cni and /usr/libexec/cni."`
	Timeout time.Duration  `yaml:"timeout" help:"How long a plugin may run, in real time; 30s if not given."`

	CapabilityArgs capabilityArgs `yaml:"capabilityArgs" help:"Capability arguments for every pod, in which the same placeholders are filled in."`
	Overlap        bool           `yaml:"overlap" help:"The plugins of different pods run at the same time. Traces then need not repeat."`
	UnderlayRoutes *bool          `yaml:"underlayRoutes" help:"false keeps the pods' addresses from the underlay, so that the plugins must carry traffic between nodes."`

	config *config
	// ofAgent is nil unless the plugins are those of a real agent's description.
	ofAgent *agents.CNI
	// sample is the network of the first node, for what is the same on all.
	sample  *libcni.NetworkConfigList
	folders []string
	// relative are the folders that the scenario names by a relative path.
	relative []string
	missing  error
}

func pluginsOf(s sim.Settings) *Plugins { return sim.Setting[Settings](s).CNI }

// Chosen reports whether a scenario has plugins.
func Chosen(s sim.Settings) bool { return pluginsOf(s) != nil }

// Validate reads the configuration, and looks for its plugins.
func (s *Settings) Validate(settings sim.Settings) error {
	var err error
	if a := agents.Of(settings).WithCNI(); a != nil {
		s.CNI, err = pluginsOfAgent(a.CNI)
		return err
	}
	p := s.CNI
	if p == nil {
		return nil
	}
	if p.config, err = readConfig(settings.Path(p.Config.Text), p.Config.Text); err != nil {
		return p.Config.Errorf("%v", err)
	}
	if p.sample, err = p.config.network(sampleNode()); err != nil {
		return p.Config.Errorf("%v", err)
	}
	if err := p.CapabilityArgs.checkPlaceholders(); err != nil {
		return err
	}
	if p.folders = usualFolders; len(p.Path) > 0 {
		p.folders = nil
	}
	for _, folder := range p.Path {
		if !filepath.IsAbs(folder) {
			p.relative = append(p.relative, settings.Path(folder))
		}
		if folder, err = filepath.Abs(settings.Path(folder)); err != nil {
			return err
		}
		p.folders = append(p.folders, folder)
	}
	if err = p.findAll(); err == nil {
		return nil
	}
	// A package that is not installed is the machine's lack, not the file's fault.
	if slices.ContainsFunc(p.folders, func(folder string) bool { return slices.Contains(usualFolders, folder) && !exists(folder) }) &&
		!slices.ContainsFunc(usualFolders, func(folder string) bool { return slices.Contains(p.folders, folder) && exists(folder) }) {
		p.missing = fmt.Errorf("%w; on Debian and Ubuntu, apt-get install containernetworking-plugins", err)
		return nil
	}
	return p.Config.Errorf("%s: %v", p.Config.Text, err)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// binaries names the plugins of the network, with those that they call for addresses.
func (p *Plugins) binaries() (names []string) {
	for _, plugin := range p.sample.Plugins {
		names = append(names, plugin.Network.Type)
		if ipam := plugin.Network.IPAM.Type; ipam != "" {
			names = append(names, ipam)
		}
	}
	return names
}

func (p *Plugins) findAll() error {
	for _, name := range p.binaries() {
		if _, err := invoke.FindInPath(name, p.folders); err != nil {
			return fmt.Errorf("there is no plugin %q in %s", name, strings.Join(p.folders, " or "))
		}
	}
	return nil
}

// NamedFiles are the files of the network's folder, and the plugins that lie with the scenario.
func (s *Settings) NamedFiles() (paths []string) {
	if s.CNI == nil {
		return nil
	}
	if path := s.CNI.config.main.path; s.CNI.ofAgent != nil && path != "" {
		paths = append(paths, path)
	}
	for _, file := range s.CNI.config.folder {
		paths = append(paths, file.path)
	}
	for _, name := range s.CNI.binaries() {
		if path, err := invoke.FindInPath(name, s.CNI.relative); err == nil {
			paths = append(paths, path)
		}
	}
	return append(paths, s.CNI.relative...)
}

// UsedFiles are all the programs in the plugins' folders, since a plugin may delegate to any, and
// the files that those and the configuration mention.
func (s *Settings) UsedFiles(dir string) []string {
	if s.CNI == nil {
		return nil
	}
	search := mention.From(dir)
	for _, folder := range s.CNI.relative {
		entries, _ := os.ReadDir(folder) // A folder of the list need not exist.
		for _, entry := range entries {
			path := filepath.Join(folder, entry.Name())
			if info, err := os.Stat(path); err == nil && info.Mode()&0o111 != 0 {
				search.Program(path)
			}
		}
	}
	for _, file := range append([]template{s.CNI.config.main}, s.CNI.config.folder...) {
		search.Text(file.text)
	}
	return search.Paths
}

// Unmet makes the scenario a skip on a machine without the reference plugins.
func (s *Settings) Unmet() error {
	if s.CNI == nil {
		return nil
	}
	return s.CNI.missing
}

// Programs are the folders that a guest needs.
func (s *Settings) Programs() []string {
	if s.CNI == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.CNI.folders), func(folder string) bool { return !exists(folder) })
}
