package usercni

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/containernetworking/cni/libcni"
	"github.com/containernetworking/cni/pkg/invoke"
	"github.com/containernetworking/cni/pkg/types"
	"github.com/containernetworking/cni/pkg/version"

	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario"
)

var _ scenario.PluginSettings = (*Settings)(nil)

func (s *Settings) HasPlugins() bool { return s.CNI != nil }

func (s *Settings) PluginPaths() (paths []string) {
	for _, name := range s.CNI.binaries() {
		if path, err := invoke.FindInPath(name, s.CNI.folders); err == nil {
			paths = append(paths, path)
		}
	}
	return paths
}

// CheckNodeCommand lets GC pass at any version, since libcni still calls DEL for stale sandboxes.
func (s *Settings) CheckNodeCommand(command scenario.Command) error {
	has := s.CNI.sample.CNIVersion
	// A file that an agent writes has no version yet.
	if command != scenario.CommandStatus || s.CNI.Config == nil {
		return nil
	}
	recent, err := version.GreaterThanOrEqualTo(has, "1.1.0")
	if err == nil && !recent {
		err = fmt.Errorf("STATUS needs cniVersion 1.1.0, and %s has %q, so no plugin would be asked", s.CNI.config.main.shown, has)
	}
	return err
}

func (s *Settings) CallNode(node sim.Node, command scenario.Command, live []string) error {
	r, err := runtimeOf(node.Machine())
	if err != nil {
		return err
	}
	if err := r.readAgentsFile(); err != nil {
		return err
	}
	client := r.clientWith(&executor{runtime: r, title: string(command)})
	if command == scenario.CommandStatus {
		return client.GetStatusNetworkList(context.Background(), r.network)
	}
	if r.atGate > 0 {
		return errors.New("not called, since a paused call is under way")
	}
	// With no sandbox, the plugins must get an empty list and not null.
	valid := []types.GCAttachment{}
	for _, id := range live {
		valid = append(valid, types.GCAttachment{ContainerID: id, IfName: kernel.PodInterface})
	}
	if err := client.GCNetworkList(context.Background(), r.network, &libcni.GCArgs{ValidAttachments: valid}); err != nil {
		// The trace has one line for each event.
		return errors.New(strings.ReplaceAll(err.Error(), "\n", "; "))
	}
	return nil
}
