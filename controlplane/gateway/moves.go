package gateway

import (
	"fmt"
	"strings"

	"github.com/netchurn/netchurn/controlplane/internal/gateway/api"
	"github.com/netchurn/netchurn/controlplane/internal/kit"
	srv6 "github.com/netchurn/netchurn/controlplane/internal/srv6/api"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

func moves() []sim.Move {
	return []sim.Move{
		{Name: "port", Weight: 8, Make: createPort},
		{Name: "port-update", Weight: 3, Make: updatePort},
		{Name: "address-move", Weight: 2, Make: moveAddress},
		{Name: "vpc-routes", Weight: 3, Make: changeRoutes},
		{Name: "gateway", Weight: 2, Make: changeGateway},
		{Name: "nat-send", Weight: 3, Make: send},
		{Name: "gateway-tamper", Weight: 1, Make: tamper},
	}
}

// The lower half of each range is a VPC's first gateway's by default.
const (
	lowerHalf = `203.0.113.0/25, "2001:db8:e::/121"`
	upperHalf = `203.0.113.128/25, "2001:db8:e::80/121"`
)

// needWayOut gives a VPC a gateway and default routes, if it has none.
func needWayOut(g sim.Gen, name string) (steps []string) {
	routes := fmt.Sprintf(`routes: [{to: 0.0.0.0/0, target: gateway/%[1]s-1}, {to: "::/0", target: gateway/%[1]s-1}]`, name)
	if vpc := g.World.Get(srv6.KindVPC, name); vpc == nil {
		steps = kit.Step(`create: vpc/%s, subnets: [10.1.0.0/24, "fd01::/64"], %s`, name, routes)
	} else if len(seam.Spec[api.VPCSpec](vpc).Routes) == 0 {
		steps = kit.Step("update: vpc/%s, %s", name, routes)
	}
	if g.World.Get(api.KindGateway, name+"-1") == nil {
		steps = append(steps, kit.Step("create: gateway/%[1]s-1, vpc: %[1]s, addresses: [%s]", name, lowerHalf)...)
	}
	return steps
}

func routes(g sim.Gen, vpc string) string {
	var list []string
	if g.Rand.IntN(4) > 0 {
		list = kit.Step("{to: 0.0.0.0/0, target: gateway/%s-1}", vpc)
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
	return kit.Step("update: vpc/%s, routes: [%s]", vpc, routes(g, vpc))
}

func changeGateway(g sim.Gen) []string {
	_, vpc := place(g)
	name, addresses := vpc+sim.Pick(g, "-1", "-2"), sim.Pick(g, lowerHalf, upperHalf, lowerHalf+", "+upperHalf)
	switch {
	case g.World.Get(srv6.KindVPC, vpc) == nil:
		return nil
	case g.World.Get(api.KindGateway, name) == nil:
		return kit.Step("create: gateway/%s, vpc: %s, addresses: [%s]", name, vpc, addresses)
	case g.Rand.IntN(3) == 0:
		return kit.Step("delete: gateway/%s", name)
	default:
		return kit.Step("update: gateway/%s, addresses: [%s]", name, addresses)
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
			return kit.Step("send: pod/%s, to: %q, %s", pod.Name, to, options)
		}
		return kit.Step("send: internet, to: %q, %s", to, options)
	}
	if pod.IPv6.IsValid() && g.Rand.IntN(4) == 0 {
		options += ", family: 6"
	}
	return kit.Step("send: pod/%s, to: internet, %s", pod.Name, options)
}

// tamper removes rows, or adds some that lead nowhere.
func tamper(g sim.Gen) []string {
	pod := port(g)
	if pod == nil || g.World.Get(seam.KindNode, pod.Node) == nil {
		return nil
	}
	owner := sim.Pick(g, pod.Name, "ghost")
	return kit.Step("tamper: node/%s, table: %s", pod.Node, sim.Pick(g,
		"ports, clear: true", "router, clear: true", "nat, clear: true", "flows, clear: true",
		"ports, put: {port: "+owner+", link: ghost-"+owner+".1}",
		"router, delete: {port: "+pod.Name+", to: 0.0.0.0/0}",
		"router, put: {port: "+owner+", to: 0.0.0.0/0, action: drop}",
		"nat, put: {port: "+owner+", direction: out, address: 203.0.113.99, action: floating}"))
}
