package usercni

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/containernetworking/cni/libcni"
	"github.com/containernetworking/cni/pkg/invoke"
	"github.com/containernetworking/cni/pkg/utils"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
	"github.com/netchurn/netchurn/sim/internal/systems/plain"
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

	template string
	folders  []string
	missing  error
}

func pluginsOf(s sim.Settings) *Plugins { return sim.Setting[Settings](s).CNI }

// Chosen reports whether a scenario has plugins.
func Chosen(s sim.Settings) bool { return pluginsOf(s) != nil }

// Validate reads the configuration, and looks for its plugins.
func (s *Settings) Validate(settings sim.Settings) error {
	p := s.CNI
	if p == nil {
		return nil
	}
	text, err := os.ReadFile(settings.Path(p.Config.Text))
	if err != nil {
		return p.Config.Errorf("%v", err)
	}
	p.template = string(text)
	network, err := p.network("a", 1)
	if err != nil {
		return p.Config.Errorf("%s: %v", p.Config.Text, err)
	}
	if p.folders = usualFolders; len(p.Path) > 0 {
		p.folders = nil
	}
	for _, folder := range p.Path {
		if folder, err = filepath.Abs(settings.Path(folder)); err != nil {
			return err
		}
		p.folders = append(p.folders, folder)
	}
	if err = p.findAll(network); err == nil {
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

func (p *Plugins) findAll(network *libcni.NetworkConfigList) error {
	for _, plugin := range network.Plugins {
		for _, name := range []string{plugin.Network.Type, plugin.Network.IPAM.Type} {
			if _, err := invoke.FindInPath(name, p.folders); name != "" && err != nil {
				return fmt.Errorf("there is no plugin %q in %s", name, strings.Join(p.folders, " or "))
			}
		}
	}
	return nil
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

var placeholder = regexp.MustCompile(`\$\{\w+\}`)

// network is the configuration of one node.
func (p *Plugins) network(node string, number int) (*libcni.NetworkConfigList, error) {
	ipv4, ipv6 := plain.PodCIDRs(number, seam.NodeRanges{})
	text := []byte(strings.NewReplacer("${node}", node, "${number}", strconv.Itoa(number),
		"${podCIDR}", ipv4.String(), "${podCIDRv6}", ipv6.String()).Replace(p.template))
	if unknown := placeholder.Find(text); unknown != nil {
		return nil, errors.New(yamldoc.Unknown("placeholder", string(unknown), []string{"${node}", "${number}", "${podCIDR}", "${podCIDRv6}"}))
	}
	var top map[string]json.RawMessage
	if err := json.Unmarshal(text, &top); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, fmt.Errorf("line %d: %w", 1+bytes.Count(text[:syntax.Offset], []byte("\n")), err)
		}
		return nil, errors.New("want a JSON object")
	}
	if top["name"] == nil {
		return nil, errors.New(`the field "name" is required`)
	}
	if top["plugins"] == nil {
		if top["cniVersion"] == nil {
			return nil, errors.New(`the field "cniVersion" is required, such as "1.0.0"`)
		}
		text, _ = json.Marshal(map[string]json.RawMessage{
			"name": top["name"], "cniVersion": top["cniVersion"], "plugins": slices.Concat([]byte("["), text, []byte("]")),
		})
	}
	network, err := libcni.NetworkConfFromBytes(text)
	if err != nil {
		return nil, err
	}
	if err := utils.ValidateNetworkName(network.Name); err != nil {
		return nil, err
	}
	return network, nil
}
