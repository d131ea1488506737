package usercni

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/containernetworking/cni/libcni"
	"github.com/containernetworking/cni/pkg/utils"
	"github.com/containernetworking/cni/pkg/version"

	"github.com/netchurn/netchurn/sim/internal/placeholder"
)

// config is a network's configuration as it is written, with its placeholders.
type config struct {
	main template
	// folder has the plugins that follow those of main, from the folder named after the network.
	folder []template
}

// template is one file of a configuration.
type template struct {
	// shown is the path as the scenario would write it.
	path, shown string
	text        string
}

type jsonObject = map[string]json.RawMessage

func readTemplate(path, shown string) (template, error) {
	text, err := os.ReadFile(path)
	return template{path, shown, string(text)}, err
}

func readConfig(path, shown string) (*config, error) {
	main, err := readTemplate(path, shown)
	if err != nil {
		return nil, err
	}
	network, err := main.network(sampleNode())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", shown, err)
	}
	c, folder := &config{main: main}, filepath.Join(filepath.Dir(path), network.Name)
	// A plugin's binary may have the name of its network.
	if info, err := os.Stat(folder); err != nil || !info.IsDir() || network.LoadOnlyInlinedPlugins {
		return c, nil
	}
	paths, err := libcni.ConfFiles(folder, []string{".conf"})
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		plugin, err := readTemplate(path, filepath.Join(filepath.Dir(shown), network.Name, filepath.Base(path)))
		if err != nil {
			return nil, err
		}
		c.folder = append(c.folder, plugin)
	}
	return c, nil
}

// network is the configuration of one node.
func (c *config) network(node placeholder.Values) (*libcni.NetworkConfigList, error) {
	network, err := c.main.network(node)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.main.shown, err)
	}
	for _, file := range c.folder {
		plugin, err := file.plugin(node)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.shown, err)
		}
		network.Plugins = append(network.Plugins, plugin)
	}
	if len(network.Plugins) == 0 {
		return nil, fmt.Errorf("%s: missing 'type' or 'plugins', and there is no %s/*.conf beside it", c.main.shown, network.Name)
	}
	return network, nil
}

// fill returns the file of one node, as text and as fields.
func (t template) fill(node placeholder.Values) (text []byte, fields jsonObject, err error) {
	if err := node.Check(t.text); err != nil {
		return nil, nil, err
	}
	text = []byte(node.Fill(t.text))
	if err := json.Unmarshal(text, &fields); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, nil, fmt.Errorf("line %d: %w", 1+bytes.Count(text[:syntax.Offset], []byte("\n")), err)
		}
		return nil, nil, errors.New("want a JSON object")
	}
	return text, fields, nil
}

func (t template) plugin(node placeholder.Values) (*libcni.PluginConfig, error) {
	text, _, err := t.fill(node)
	if err != nil {
		return nil, err
	}
	return libcni.NetworkPluginConfFromBytes(text)
}

func (t template) network(node placeholder.Values) (*libcni.NetworkConfigList, error) {
	text, fields, err := t.fill(node)
	switch {
	case err != nil:
		return nil, err
	case fields["name"] == nil:
		return nil, errors.New(`the field "name" is required`)
	case fields["plugins"] != nil:
	case fields["cniVersion"] == nil && fields["cniVersions"] == nil:
		return nil, errors.New(`the field "cniVersion" is required, such as "1.0.0"`)
	case fields["type"] != nil:
		text = listOfOne(text, fields)
	}
	network, err := libcni.NetworkConfFromBytes(text)
	if err != nil {
		return nil, err
	}
	if fields["cniVersions"] != nil && network.CNIVersion == "" {
		return nil, fmt.Errorf(`"cniVersions" has no version up to %s`, version.Current())
	}
	if err := utils.ValidateNetworkName(network.Name); err != nil {
		return nil, err
	}
	return network, nil
}

// listOfOne turns the file of a single plugin into that of a network with no other.
func listOfOne(plugin []byte, fields jsonObject) []byte {
	list := jsonObject{"plugins": slices.Concat([]byte("["), plugin, []byte("]")), "loadOnlyInlinedPlugins": []byte("true")}
	for _, key := range []string{"name", "cniVersion", "cniVersions", "disableGC"} {
		if fields[key] != nil {
			list[key] = fields[key]
		}
	}
	text, _ := json.Marshal(list) // Every part has been parsed as JSON.
	return text
}
