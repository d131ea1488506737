package srv6

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/controlplane/internal/kit"
	"github.com/netchurn/netchurn/sim"
)

func createPodsTogether(g sim.Gen) (steps []string) {
	node := g.Node()
	var names, vpcs, pods []string
	for range 2 + g.Rand.IntN(2) {
		name, vpc := g.FreePod(), vpcName(g)
		if node == "" || name == "" || slices.Contains(names, name) {
			continue
		}
		if !slices.Contains(vpcs, vpc) {
			steps = append(steps, needVPC(g, vpc)...)
		}
		names, vpcs, pods = append(names, name), append(vpcs, vpc), append(pods, "{"+podStep(g, name, node, vpc)+"}")
	}
	if len(pods) < 2 {
		return nil
	}
	return append(steps, "together: ["+strings.Join(pods, ", ")+"]")
}

// addWrite picks one of the writes of an ADD.
func addWrite(g sim.Gen) string {
	return sim.Pick(g, "api/vrfinstance", "api/advertisement", "api/advertisement", "api/pod",
		"table/vrf_table", "table/vrf_links", "table/routes")
}

// overtakeAdd has another pod come to the node, or leave it, in the middle of an ADD.
func overtakeAdd(g sim.Gen) []string {
	slow, fast, other := g.FreePod(), g.FreePod(), vpcName(g)
	node, vpc := place(g)
	if slow == fast || node == "" {
		return nil
	}
	steps := needVPC(g, vpc)
	if other != vpc {
		steps = append(steps, needVPC(g, other)...)
	}
	at := sim.Pick(g, "write: api/vrfinstance", "write: "+addWrite(g), "read: api/vrfinstance, nth: 2")
	steps = append(steps, fmt.Sprintf("pause: cni/%s, %s", slow, at), podStep(g, slow, node, vpc))
	if pod := vpcPod(g); pod != nil && pod.Node == node && len(pod.Object.Finalizers) == 0 && g.Rand.IntN(2) == 0 {
		steps = append(steps, "delete: pod/"+pod.Name)
	}
	return append(steps, podStep(g, fast, node, other), "resume: cni/"+slow)
}

// createPodWithFault has a write of an ADD go wrong, and looks at the other pods
// before the retry can mend anything.
func createPodWithFault(g sim.Gen) []string {
	name := g.FreePod()
	node, vpc := place(g)
	if name == "" || node == "" {
		return nil
	}
	// Siblings share the most.
	if pod := vpcPod(g); pod != nil && takesPods(g, pod.Node) && g.Rand.IntN(3) > 0 {
		node, vpc = pod.Node, vpcOf(pod)
	}
	fault := sim.Pick(g, "crash: cni/%s, write: %s", "fail: cni/%s, write: %s, error: timeout", "fail: cni/%s, write: %s, error: lost-reply")
	return append(needVPC(g, vpc), "probe: cluster", fmt.Sprintf(fault, name, addWrite(g)), podStep(g, name, node, vpc), "probe: cluster")
}

// replacePod hands a pod's name, and often its place and address, to another.
// Its peers go on sending to that address.
func replacePod(g sim.Gen) []string {
	old := vpcPod(g)
	if old == nil || g.Node() == "" || len(old.Object.Finalizers) > 0 {
		return nil
	}
	vpc, node := sim.Pick(g, "red", "blue", "green"), g.Node()
	if takesPods(g, old.Node) {
		node = sim.Pick(g, old.Node, old.Node, old.Node, node)
	}
	create := podStep(g, old.Name, node, vpc)
	if old.IP.IsValid() && g.Rand.IntN(4) > 0 {
		create = fmt.Sprintf("create: pod/%s, node: %s, vpc: %s, ip: %s", old.Name, node, vpc, old.IP)
	}
	steps, lagging := []string{"delete: pod/" + old.Name, create}, ""
	for _, peer := range g.World.Pods() {
		if peer.Name == old.Name || !peer.Running || vpcOf(peer) != vpcOf(old) {
			continue
		}
		steps = append(steps, fmt.Sprintf("send: pod/%s, to: %q", peer.Name, cmp.Or(old.IP, old.IPv6)))
		if agent := "agent/" + peer.Node; peer.Node != old.Node && g.World.CaughtUp(agent) {
			lagging = agent
		}
	}
	// Half of the time, one of them has not heard.
	if lagging != "" && g.Rand.IntN(2) == 0 {
		steps = slices.Concat(kit.Step("hold: %s", lagging), steps, kit.Step("release: %s", lagging))
	}
	return append(needVPC(g, vpc), steps...)
}
