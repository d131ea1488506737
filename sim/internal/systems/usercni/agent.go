package usercni

import (
	"errors"
	"io/fs"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/containernetworking/cni/libcni"

	"github.com/netchurn/netchurn/internal/lab/tools"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/agents"
	"github.com/netchurn/netchurn/sim/internal/placeholder"
)

// errNotConfigured keeps a pod waiting, as a runtime does whose network is not ready.
var errNotConfigured = &seam.WaitError{Reason: "NetworkNotReady"}

// pluginsOfAgent reads the configuration of a real agent's description.
func pluginsOfAgent(described *agents.CNI) (_ *Plugins, err error) {
	p := &Plugins{Config: described.Config, config: &config{}, sample: &libcni.NetworkConfigList{}, ofAgent: described}
	names := tools.Names()
	if described.Written == "" {
		if described.Config.IsNull() {
			p.Config, p.config.main = described.Text, template{shown: "text", text: described.Text.Text}
		} else if p.config.main, err = readTemplate(agents.PathOf(p.Config), p.Config.Text); err != nil {
			return nil, p.Config.Errorf("%v", err)
		}
		if p.sample, err = p.config.network(p.sampleVariables()); err != nil {
			return nil, p.Config.Errorf("cni: %v", err)
		}
		names = p.binaries()
	}
	for _, folder := range described.Path {
		path, err := filepath.Abs(agents.PathOf(folder))
		if err != nil {
			return nil, err
		}
		if p.folders = append(p.folders, path); !filepath.IsAbs(folder.Text) {
			p.relative = append(p.relative, agents.PathOf(folder))
		}
	}
	var unbuilt error
	for _, name := range names {
		if path, err := tools.Find(name); err == nil {
			p.folders = append(p.folders, filepath.Dir(path))
		} else if errors.Is(err, tools.ErrMissing) {
			unbuilt = err
		}
	}
	p.folders = append(slices.Compact(p.folders), usualFolders...)
	switch err := p.findAll(); {
	case err != nil && unbuilt != nil:
		p.missing = unbuilt
	case err != nil && len(described.Path) == 0:
		p.missing = errors.New(err.Error() + "; install it, or give its folder as the agent's cni.path")
	case err != nil:
		return nil, p.Config.Errorf("cni: %v", err)
	}
	return p, nil
}

// sampleVariables stands for every node, with a number for each variable that the agent will write.
func (p *Plugins) sampleVariables() placeholder.Values {
	values := sampleNode()
	for _, name := range values.Unknown(p.config.main.text) {
		if p.ofAgent.Variables != "" && name == strings.ToUpper(name) {
			values[name] = "0"
		}
	}
	return values
}

// followsAgent reports whether the configuration rests on a file that an agent writes.
func (p *Plugins) followsAgent() bool {
	return p.ofAgent != nil && p.ofAgent.Written+p.ofAgent.Variables != ""
}

// readAgentsFile brings the configuration up to date with that file. It comes before every call.
func (r *runtime) readAgentsFile() error {
	if !r.plugins.followsAgent() {
		return nil
	}
	described := r.plugins.ofAgent
	path := described.Written + described.Variables
	text, err := os.ReadFile(r.files.Path(path))
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(text) == 0 {
		return errNotConfigured
	} else if err != nil {
		return err
	}
	source, values := r.plugins.config, maps.Clone(r.values)
	if described.Written != "" {
		source = &config{main: template{shown: path, text: string(text)}}
	} else {
		addVariables(values, string(text))
	}
	network, err := source.network(values)
	if err == nil {
		r.network = network
	}
	return err
}

// addVariables reads NAME=VALUE lines. For an address with a prefix length, NAME_MASKED is its network.
func addVariables(values placeholder.Values, text string) {
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		values["${"+name+"}"] = value
		if prefix, err := netip.ParsePrefix(value); err == nil {
			values["${"+name+"_MASKED}"] = prefix.Masked().String()
		}
	}
}
