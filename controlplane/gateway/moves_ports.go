package gateway

import (
	"fmt"

	"github.com/netchurn/netchurn/controlplane/internal/gateway/api"
	"github.com/netchurn/netchurn/controlplane/internal/kit"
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
