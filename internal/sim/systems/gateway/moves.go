package gateway

import (
	"fmt"
	"strings"

	"github.com/netchurn/netchurn/internal/controlplane/gateway/api"
	srv6 "github.com/netchurn/netchurn/internal/controlplane/srv6/api"
	"github.com/netchurn/netchurn/internal/datapath"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

func moves() []sim.Move {
	return []sim.Move{
		{Name: "port", Weight: 8, Make: createPort},
		{Name: "port-update", Weight: 3, Make: updatePort},
		{Name: "port-stop-start", Weight: 8, Make: stopAndStart},
		{Name: "port-fault", Weight: 2, Make: armFault},
		{Name: "address-move", Weight: 2, Make: moveAddress},
		{Name: "vpc-routes", Weight: 3, Make: changeRoutes},
		{Name: "gateway", Weight: 2, Make: changeGateway},
		{Name: "nat-send", Weight: 3, Make: send},
		{Name: "gateway-derived", Weight: 1, Make: deleteDerived},
		{Name: "gateway-tamper", Weight: 1, Make: tamper},
	}
}

// The lower half of each range is a VPC's first gateway's by default.
const (
	lowerHalf = `203.0.113.0/25, "2001:db8:e::/121"`
	upperHalf = `203.0.113.128/25, "2001:db8:e::80/121"`
)

func step(format string, args ...any) []string { return []string{fmt.Sprintf(format, args...)} }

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

// needWayOut gives a VPC a gateway and default routes, if it has none.
func needWayOut(g sim.Gen, name string) (steps []string) {
	routes := fmt.Sprintf(`routes: [{to: 0.0.0.0/0, target: gateway/%[1]s-1}, {to: "::/0", target: gateway/%[1]s-1}]`, name)
	if vpc := g.World.Get(srv6.KindVPC, name); vpc == nil {
		steps = step(`create: vpc/%s, subnets: [10.1.0.0/24, "fd01::/64"], %s`, name, routes)
	} else if len(seam.Spec[api.VPCSpec](vpc).Routes) == 0 {
		steps = step("update: vpc/%s, %s", name, routes)
	}
	if g.World.Get(api.KindGateway, name+"-1") == nil {
		steps = append(steps, step("create: gateway/%[1]s-1, vpc: %[1]s, addresses: [%s]", name, lowerHalf)...)
	}
	return steps
}

func createPort(g sim.Gen) []string {
	name := g.FreePod()
	node, vpc := place(g)
	if name == "" || node == "" {
		return nil
	}
	create := step("create: pod/%s, node: %s, vpc: %s, role: %s, %s%s",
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
	return step("update: pod/%s, %s", pod.Name,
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
		return step("together: [{%s}, {%s}]", stop, start)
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
	process, write, change := agent, "table/nat", step("update: pod/%s, %s", pod.Name, externals(g))
	switch g.Rand.IntN(3) {
	case 0:
		process, write = "operator", "api/gatewaymap"
	case 1:
		if g.World.Get(srv6.KindVPC, vpcName(pod)) != nil {
			write, change = "table/router", step("update: vpc/%s, routes: [%s]", vpcName(pod), routes(g, vpcName(pod)))
		}
	}
	if !g.World.CaughtUp(process) {
		return nil
	}
	fault := sim.Pick(g, "crash: %s, write: %s, nth: %d", "pause: %s, write: %s, nth: %d",
		"fail: %s, write: %s, nth: %d, error: timeout", "fail: %s, write: %s, nth: %d, error: lost-reply")
	return append(step(fault, process, write, sim.Pick(g, 1, 1, 2)), change...)
}

// moveAddress hands a floating address from one pod to another, in either order.
func moveAddress(g sim.Gen) []string {
	from, to := port(g), port(g)
	if from == nil || from.Name == to.Name {
		return nil
	}
	floating := seam.Spec[api.PodSpec](from.Object).FloatingIPs
	if len(floating) == 0 {
		return step("update: pod/%s, floatingIPs: [%s]", from.Name, address(g))
	}
	give := fmt.Sprintf("update: pod/%s, floatingIPs: []", from.Name)
	take := fmt.Sprintf("update: pod/%s, floatingIPs: [%q]", to.Name, sim.Pick(g, floating...))
	return sim.Pick(g, []string{give, take}, []string{take, give}, step("together: [{%s}, {%s}]", give, take))
}

func routes(g sim.Gen, vpc string) string {
	var list []string
	if g.Rand.IntN(4) > 0 {
		list = step("{to: 0.0.0.0/0, target: gateway/%s-1}", vpc)
	}
	for range g.Rand.IntN(3) {
		list = append(list, fmt.Sprintf("{to: %s, target: %s, custom: %t}",
			sim.Pick(g, "0.0.0.0/0", "198.51.100.0/24", "192.0.2.0/24", "10.1.0.0/24", "10.1.0.2/32", `"::/0"`),
			sim.Pick(g, "gateway/"+vpc+"-1", "gateway/"+vpc+"-2", "drop", "10.1.0.3"), g.Rand.IntN(2) == 0))
	}
	return strings.Join(list, ", ")
}

func changeRoutes(g sim.Gen) []string {
	_, vpc := place(g)
	if g.World.Get(srv6.KindVPC, vpc) == nil {
		return nil
	}
	return step("update: vpc/%s, routes: [%s]", vpc, routes(g, vpc))
}

func changeGateway(g sim.Gen) []string {
	_, vpc := place(g)
	name, addresses := vpc+sim.Pick(g, "-1", "-2"), sim.Pick(g, lowerHalf, upperHalf, lowerHalf+", "+upperHalf)
	switch {
	case g.World.Get(srv6.KindVPC, vpc) == nil:
		return nil
	case g.World.Get(api.KindGateway, name) == nil:
		return step("create: gateway/%s, vpc: %s, addresses: [%s]", name, vpc, addresses)
	case g.Rand.IntN(3) == 0:
		return step("delete: gateway/%s", name)
	default:
		return step("update: gateway/%s, addresses: [%s]", name, addresses)
	}
}

// send goes to the internet, or to an external address from there or from a pod.
func send(g sim.Gen) []string {
	pod := port(g)
	if pod == nil {
		return nil
	}
	options := "protocol: " + sim.Pick(g, "udp", "udp", "tcp", "icmp") + sim.Pick(g, "", ", reply: true")
	if to := sim.Pick(g, grants(g.World)...).IP; to.IsValid() && g.Rand.IntN(2) == 0 {
		if g.Rand.IntN(3) == 0 && pod.IP.IsValid() && pod.IPv6.IsValid() {
			return step("send: pod/%s, to: %q, %s", pod.Name, to, options)
		}
		return step("send: internet, to: %q, %s", to, options)
	}
	if pod.IPv6.IsValid() && g.Rand.IntN(4) == 0 {
		options += ", family: 6"
	}
	return step("send: pod/%s, to: internet, %s", pod.Name, options)
}

func deleteDerived(g sim.Gen) []string {
	if o := sim.Pick(g, g.World.List(sim.Pick(g, api.KindRouteSet, api.KindGatewayMap))...); o != nil {
		return step("delete: %s", o.Ref())
	}
	return nil
}

// tamper removes rows, or adds some that lead nowhere.
func tamper(g sim.Gen) []string {
	pod := port(g)
	if pod == nil || g.World.Get(seam.KindNode, pod.Node) == nil {
		return nil
	}
	owner := sim.Pick(g, pod.Name, "ghost")
	return step("tamper: node/%s, table: %s", pod.Node, sim.Pick(g,
		"ports, clear: true", "router, clear: true", "nat, clear: true", "flows, clear: true",
		"ports, put: {port: "+owner+", link: ghost-"+owner+".1}",
		"router, delete: {port: "+pod.Name+", to: 0.0.0.0/0}",
		"router, put: {port: "+owner+", to: 0.0.0.0/0, action: drop}",
		"nat, put: {port: "+owner+", direction: out, address: 203.0.113.99, action: floating}"))
}
