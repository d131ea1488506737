package gateway

import (
	"fmt"
	"strings"

	"github.com/netchurn/netchurn/controlplane/internal/gateway/api"
	"github.com/netchurn/netchurn/controlplane/internal/kit"
	srv6 "github.com/netchurn/netchurn/controlplane/internal/srv6/api"
	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

func address(g sim.Gen) string {
	return sim.Pick(g, "203.0.113.1", "203.0.113.2", "203.0.113.3", "203.0.113.4", "203.0.113.5", "203.0.113.129", `"2001:db8:e::1"`)
}

func role(g sim.Gen) string {
	return sim.Pick(g, "instance", "instance", "instance", "instance", "service", "probe")
}

func snat(g sim.Gen) string {
	return "snat: {ip: 203.0.113.11, ports: " + sim.Pick(g, "1024-2047", "2048-4095", "4096-8191", "8192-8193", "2000-3000") + "}"
}

func externals(g sim.Gen) string {
	ephemeral := "ephemeralIP: " + address(g)
	return sim.Pick(g, ephemeral, ephemeral, snat(g), snat(g)+", "+ephemeral,
		"floatingIPs: ["+address(g)+"]", "floatingIPs: ["+address(g)+", "+address(g)+"]")
}

// port picks a running VPC pod, one with an external address if there is any.
func port(g sim.Gen) *sim.Pod {
	var plain, external []*sim.Pod
	for _, pod := range g.World.Pods() {
		if !pod.Running || vpcName(pod) == "" {
			continue
		}
		if len(api.PortOf(pod.Object).External) > 0 {
			external = append(external, pod)
		} else {
			plain = append(plain, pod)
		}
	}
	if len(external) > 0 && g.Rand.IntN(5) > 0 {
		return sim.Pick(g, external...)
	}
	return sim.Pick(g, append(plain, external...)...)
}

// place picks a node and a VPC, often those of a port that is there already.
func place(g sim.Gen) (node, vpc string) {
	node, vpc = g.Node(), sim.Pick(g, "red", "blue")
	if pod := port(g); pod != nil && g.World.Get(seam.KindNode, pod.Node) != nil {
		node, vpc = sim.Pick(g, node, pod.Node), sim.Pick(g, vpc, vpcName(pod), vpcName(pod))
	}
	return node, vpc
}

func createPort(g sim.Gen) []string {
	name := g.FreePod()
	node, vpc := place(g)
	if name == "" || node == "" {
		return nil
	}
	create := kit.Step("create: pod/%s, node: %s, vpc: %s, role: %s, %s%s",
		name, node, vpc, role(g), externals(g), sim.Pick(g, "", "", "", ", interface: tap"))
	return append(needWayOut(g, vpc), create...)
}

func updatePort(g sim.Gen) []string {
	pod := port(g)
	if pod == nil {
		return nil
	}
	other := api.Instance
	if seam.Spec[api.PodSpec](pod.Object).Role.Tagged() {
		other = sim.Pick(g, api.Service, api.Probe)
	}
	return kit.Step("update: pod/%s, %s", pod.Name,
		sim.Pick(g, externals(g), externals(g), "role: "+string(other), "floatingIPs: [], ephemeralIP: null, snat: null"))
}

// stopAndStart makes a pod again as it was, often faster than its agent can follow.
func stopAndStart(g sim.Gen) []string {
	pod := port(g)
	if pod == nil || len(pod.Object.Finalizers) > 0 || g.World.Get(seam.KindNode, pod.Node) == nil {
		return nil
	}
	stop, start := "delete: pod/"+pod.Name, fmt.Sprintf("create: pod/%s, node: %s, vpc: %s%s", pod.Name, pod.Node, vpcName(pod), fieldsOf(pod))
	switch process := sim.Pick(g, "agent/"+pod.Node, "agent/"+pod.Node, "operator", ""); {
	case process == "":
		return kit.Step("together: [{%s}, {%s}]", stop, start)
	case g.World.CaughtUp(process):
		return []string{"hold: " + process, stop, start, "release: " + process + ", as: " + sim.Pick(g, "ordered", "coalesced", "relist")}
	default:
		return []string{stop, start}
	}
}

func fieldsOf(pod *sim.Pod) (fields string) {
	spec := seam.Spec[api.PodSpec](pod.Object)
	if spec.Role != "" {
		fields += ", role: " + string(spec.Role)
	}
	var floating []string
	for _, claim := range spec.Claims() {
		switch claim.Kind {
		case datapath.Floating:
			floating = append(floating, fmt.Sprintf("%q", claim.IP))
		case datapath.Ephemeral:
			fields += fmt.Sprintf(", ephemeralIP: %q", claim.IP)
		default:
			fields += fmt.Sprintf(", snat: {ip: %s, ports: %s}", claim.IP, claim.Ports)
		}
	}
	return fields + ", floatingIPs: [" + strings.Join(floating, ", ") + "]"
}

// armFault has a write of the next change to a port go wrong.
func armFault(g sim.Gen) []string {
	pod := port(g)
	if pod == nil {
		return nil
	}
	agent := "agent/" + pod.Node
	process, write, change := agent, "table/nat", kit.Step("update: pod/%s, %s", pod.Name, externals(g))
	switch g.Rand.IntN(3) {
	case 0:
		process, write = "operator", "api/gatewaymap"
	case 1:
		if g.World.Get(srv6.KindVPC, vpcName(pod)) != nil {
			write, change = "table/router", kit.Step("update: vpc/%s, routes: [%s]", vpcName(pod), routes(g, vpcName(pod)))
		}
	}
	if !g.World.CaughtUp(process) {
		return nil
	}
	fault := sim.Pick(g, "crash: %s, write: %s, nth: %d", "pause: %s, write: %s, nth: %d",
		"fail: %s, write: %s, nth: %d, error: timeout", "fail: %s, write: %s, nth: %d, error: lost-reply")
	return append(kit.Step(fault, process, write, sim.Pick(g, 1, 1, 2)), change...)
}

// moveAddress hands a floating address from one pod to another, in either order.
func moveAddress(g sim.Gen) []string {
	from, to := port(g), port(g)
	if from == nil || from.Name == to.Name {
		return nil
	}
	floating := seam.Spec[api.PodSpec](from.Object).FloatingIPs
	if len(floating) == 0 {
		return kit.Step("update: pod/%s, floatingIPs: [%s]", from.Name, address(g))
	}
	give := fmt.Sprintf("update: pod/%s, floatingIPs: []", from.Name)
	take := fmt.Sprintf("update: pod/%s, floatingIPs: [%q]", to.Name, sim.Pick(g, floating...))
	return sim.Pick(g, []string{give, take}, []string{take, give}, kit.Step("together: [{%s}, {%s}]", give, take))
}
