package srv6

import (
	"fmt"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/controlplane/internal/kit"
	"github.com/netchurn/netchurn/controlplane/internal/srv6/api"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

// crowd is as many pods as a run needs. A probe's cost grows with its square.
const crowd = 5

func generate(g sim.Gen) string {
	return sim.Pick(g, "", "", "limits: {arguments: 1}", "limits: {arguments: 2}")
}

func moves() []sim.Move {
	return []sim.Move{
		{Name: "vpc-pod", Weight: 4, Make: createPod},
		{Name: "vpc-pair", Weight: 8, Make: createPair},
		{Name: "vpc-send", Weight: 2, Make: sendToAddress},
		{Name: "vpc-change", Weight: 2, Make: changeVPC},
		{Name: "srv6-id", Weight: 2, Steps: changeID},
		{Name: "vrfinstance", Weight: 2, Steps: writeInstance},
		{Name: "vpc-cni", Weight: 2, Make: repeatCNI},
		{Name: "srv6-tamper", Weight: 2, Make: tamperWithNode},
		{Name: "vpc-pod-tamper", Weight: 2, Make: tamperWithPod},
		{Name: "srv6-inject", Weight: 1, Make: inject},
		{Name: "seg6-route", Weight: 3, Make: leaveKernelRoute},
	}
}

func vpcName(g sim.Gen) string { return sim.Pick(g, "red", "red", "blue", "blue", "green") }

// subnets overlap between VPCs, and with the cluster network. One holds a single pod.
func subnets(g sim.Gen) string {
	const dual = `[10.1.0.0/24, "fd01::/64"]`
	return sim.Pick(g, dual, dual, dual, "[10.1.0.0/24]", "[10.1.0.0/24]", "[10.0.0.0/24]", `["fd01::/64"]`, "[10.1.0.0/30]")
}

// needVPC creates the VPC if it is missing, except now and then.
func needVPC(g sim.Gen, name string) []string {
	if g.World.Get(api.KindVPC, name) != nil || g.Rand.IntN(12) == 0 {
		return nil
	}
	return kit.Step("create: vpc/%s, subnets: %s", name, subnets(g))
}

func podStep(g sim.Gen, name, node, vpc string) string {
	return fmt.Sprintf("create: pod/%s, node: %s, vpc: %s", name, node, vpc) +
		sim.Pick(g, "", "", "", "", ", ip: 10.1.0.2", ", ip: 10.1.0.3") + sim.Pick(g, "", "", "", ", interface: tap")
}

// vpcPod picks a running VPC pod, or returns nil.
func vpcPod(g sim.Gen) *sim.Pod {
	pods := slices.DeleteFunc(slices.Clone(g.World.Pods()), func(p *sim.Pod) bool { return !p.Running || vpcOf(p) == "" })
	return sim.Pick(g, pods...)
}

func takesPods(g sim.Gen, node string) bool {
	o := g.World.Get(seam.KindNode, node)
	return o != nil && !o.Terminating
}

// place picks a node and a VPC, often those of a pod that is there already.
func place(g sim.Gen) (node, vpc string) {
	node, vpc = g.Node(), vpcName(g)
	if pod := vpcPod(g); pod != nil && takesPods(g, pod.Node) {
		node, vpc = sim.Pick(g, node, pod.Node), sim.Pick(g, vpc, vpcOf(pod))
	}
	return node, vpc
}

func createPod(g sim.Gen) []string {
	name := g.FreePod()
	node, vpc := place(g)
	if name == "" || node == "" || len(g.World.Pods()) > crowd {
		return nil
	}
	return append(needVPC(g, vpc), podStep(g, name, node, vpc))
}

// createPair gives a VPC pods on two nodes, so that there is a tunnel to break.
func createPair(g sim.Gen) []string {
	first, second, here, there, vpc := g.FreePod(), g.FreePod(), g.Node(), g.Node(), vpcName(g)
	if first == second || here == there || len(g.World.Pods()) >= crowd {
		return createPod(g)
	}
	return append(needVPC(g, vpc), podStep(g, first, here, vpc), podStep(g, second, there, vpc))
}

// sendToAddress sends to an address that may be anybody's, or nobody's any more.
func sendToAddress(g sim.Gen) []string {
	pod := vpcPod(g)
	switch {
	case pod == nil:
		return nil
	case pod.IP.IsValid():
		return kit.Step("send: pod/%s, to: %s", pod.Name, sim.Pick(g, "10.1.0.2", "10.1.0.3", "10.1.0.4", "10.0.0.2"))
	default:
		return kit.Step("send: pod/%s, to: %q, family: 6", pod.Name, sim.Pick(g, "fd01::2", "fd01::3"))
	}
}

func changeVPC(g sim.Gen) []string {
	name := vpcName(g)
	if g.World.Get(api.KindVPC, name) == nil {
		return needVPC(g, name)
	}
	if g.Rand.IntN(2) == 0 {
		return kit.Step("delete: vpc/%s", name)
	}
	return kit.Step("update: vpc/%s, subnets: %s", name, sim.Pick(g, subnets(g), subnets(g), "[10.1.0.1/24]"))
}

func changeID(g sim.Gen) []sim.Step {
	node := &seam.Object{Kind: seam.KindNode, Name: g.Node()}
	if node.Name == "" {
		return nil
	}
	return []sim.Step{{Verb: "update", Object: seam.WithSpec(node, api.NodeSpec{SRv6ID: new(sim.Pick(g, 1, 2, 20, 21, 22))})}}
}

// writeInstance plays older code, which wrote instances of its own.
func writeInstance(g sim.Gen) []sim.Step {
	node, vpc := place(g)
	if node == "" {
		return nil
	}
	instance, verb := &seam.Object{Kind: api.KindVRFInstance, Name: api.InstanceName(node, vpc)}, "update"
	if g.World.Get(instance.Kind, instance.Name) == nil {
		verb = "create"
	}
	return []sim.Step{{Verb: verb, Object: seam.WithSpec(instance, api.VRFInstanceSpec{Argument: sim.Pick(g, 1, 2, 3)})}}
}

func repeatCNI(g sim.Gen) []string {
	pod := vpcPod(g)
	if pod == nil {
		return nil
	}
	calls := []string{"ADD", "CHECK"}
	if !strings.HasSuffix(pod.Sandbox, ".1") {
		calls = append(calls, "DEL, sandbox: previous", "ADD, sandbox: previous")
	}
	return kit.Step("cni: pod/%s, command: %s", pod.Name, sim.Pick(g, calls...))
}
