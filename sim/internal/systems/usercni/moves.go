package usercni

import (
	"fmt"
	"slices"

	"github.com/containernetworking/cni/libcni"

	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario"
)

// moves are for what only real plugins have.
func moves() []sim.Move {
	return []sim.Move{
		{Name: "create a pod with a host port", Weight: 4, Make: createWithHostPort},
		{Name: "send to a host port", Weight: 2, Make: sendToHostPort},
		{Name: "call GC or STATUS", Weight: 2, Make: callNode},
	}
}

const movePort = 8080

func takesHostPorts(g sim.Gen) bool {
	return slices.ContainsFunc(pluginsOf(g.World.Settings()).sample.Plugins, func(p *libcni.PluginConfig) bool { return p.Network.Capabilities[portMappings] })
}

func createWithHostPort(g sim.Gen) []string {
	pod, node := g.FreePod(), g.Node()
	if pod == "" || node == "" || !takesHostPorts(g) {
		return nil
	}
	return []string{fmt.Sprintf("create: pod/%s, node: %s, hostPorts: [{port: %d, to: 80, protocol: %s}]", pod, node, movePort, sim.Pick(g, "udp", "tcp"))}
}

func sendToHostPort(g sim.Gen) []string {
	node := g.Node()
	if node == "" || !takesHostPorts(g) {
		return nil
	}
	return []string{fmt.Sprintf("send: internet, to: node/%s, port: %d, protocol: udp, flow: to-%[1]s", node, movePort)}
}

func callNode(g sim.Gen) []string {
	node, command := g.Node(), sim.Pick(g, scenario.CommandGC, scenario.CommandGC, scenario.CommandStatus)
	if node == "" || scenario.PluginsOf(g.World.Settings()).CheckNodeCommand(command) != nil {
		return nil
	}
	return []string{fmt.Sprintf("cni: node/%s, command: %s", node, command)}
}
