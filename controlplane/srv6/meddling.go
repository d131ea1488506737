package srv6

import (
	"fmt"

	"github.com/netchurn/netchurn/controlplane/internal/kit"
	"github.com/netchurn/netchurn/internal/features"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

// These moves go behind the control plane's back. They remove rows, or add some
// that lead nowhere: a row that is made to lead to another tenant would break
// isolation under any control plane.

func tamperWithNode(g sim.Gen) []string {
	node, _ := place(g)
	if g.World.Get(seam.KindNode, node) == nil {
		return nil
	}
	in := fmt.Sprintf("block: %q", block)
	return kit.Step("tamper: node/%s, table: %s", node, sim.Pick(g,
		"locator_table, clear: true", "function_table, clear: true", "vrf_table, clear: true", "remote_sids, clear: true",
		"locator_table, put: {"+in+", node: 99}",
		`function_table, put: {block: "2001:db8:aaaa::/48", function: 14}`,
		"vrf_table, put: {"+in+", argument: 1, table: 1999, tag: 999999}",
		"vrf_table, put: {"+in+", argument: 9, table: 1999, tag: 999999}",
		`remote_sids, put: {tag: 999999, ip: 10.1.0.2, sid: "2001:db8:ff01:63:e001::"}`))
}

func tamperWithPod(g sim.Gen) []string {
	pod := vpcPod(g)
	if pod == nil {
		return nil
	}
	if _, linked := g.World.Node(pod.Node).Machine().Interface(pod.Sandbox); !linked {
		return nil
	}
	change := sim.Pick(g, "routes, delete: {link: %s}", "neighbors, delete: {link: %s}", "vrf_links, delete: {name: %s}",
		"routes, put: {table: 1999, to: 10.1.0.99/32, link: %s}", `neighbors, put: {link: %s, ip: 10.1.0.99, mac: "02:00:00:00:00:99"}`)
	return kit.Step("tamper: node/%s, table: "+change, pod.Node, pod.Sandbox)
}

// leaveKernelRoute plays older software, which had the kernel decapsulate.
func leaveKernelRoute(g sim.Gen) []string {
	node := g.Node()
	if node == "" || features.Check("seg6") != nil {
		return nil
	}
	return kit.Step(`tamper: node/%s, table: seg6_routes, put: {sid: "2001:db8:ff01:%d:e001::", table: 1999}`, node, sim.Pick(g, 1, 2, 99))
}

// inject sends a pod's SID what no node of the cluster would.
func inject(g sim.Gen) []string {
	pod := vpcPod(g)
	if pod == nil || !statusOf(pod).SID.IsValid() {
		return nil
	}
	inner := fmt.Sprintf(`ipv6: {src: "fd01::99", dst: %q`, pod.IPv6)
	if pod.IP.IsValid() && (!pod.IPv6.IsValid() || g.Rand.IntN(2) == 0) {
		inner = fmt.Sprintf("ipv4: {src: 10.1.0.99, dst: %s", pod.IP)
	}
	return kit.Step("inject: node/%s, packet: [{ipv6: {src: %q, dst: %q%s}}, %s{%s%s}}, udp]",
		pod.Node, sim.Pick(g, "2001:db8:ff01:63::", "2001:db8:ff01:63:0:ffff:0:1", "2001:db8:aaaa::1"), statusOf(pod).SID,
		sim.Pick(g, "", "", ", ecn: ce"), sim.Pick(g, "", "", "srh, ", "{srh: {left: 1}}, "), inner, sim.Pick(g, "", "", ", ttl: 1", ", ecn: ect0"))
}
