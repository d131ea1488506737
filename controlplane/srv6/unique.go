package srv6

import (
	"cmp"

	"github.com/netchurn/netchurn/controlplane/internal/kit"
	"github.com/netchurn/netchurn/controlplane/internal/lazymap"
	"github.com/netchurn/netchurn/controlplane/internal/srv6/api"
	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

// checked is what uniqueArgument has already seen.
type checked struct {
	pods int64
	// byNode holds the running VPC pods.
	byNode map[string][]*sim.Pod
	// nodes holds the version of each node's vrf_links.
	nodes map[string]int64
}

// number is an argument or a routing table on one node.
type number struct {
	node, kind string
	value      int
}

// users holds the first pod seen with each number.
type users map[number]*sim.Pod

func (u users) add(pod *sim.Pod, kind string, value int) error {
	key := number{pod.Node, kind, value}
	if first := u[key]; first == nil {
		u[key] = pod
	} else if value != 0 && vpcOf(first) != vpcOf(pod) {
		return kit.Errorf("%s: %s %d serves both %s in %s and %s in %s", ref.Node(pod.Node), kind, value,
			ref.Pod(first.Name), ref.Ref{Kind: api.KindVPC, Name: vpcOf(first)}, ref.Pod(pod.Name), ref.Ref{Kind: api.KindVPC, Name: vpcOf(pod)})
	}
	return nil
}

// uniqueArgument compares the numbers that pods are announced with. When the
// cluster is calm, and so no renumbering is half done, it also compares the
// tables that the kernel really uses.
func uniqueArgument(w sim.World) error {
	seen := sim.State[checked](w)
	if seen.pods != w.Version(seam.KindPod) {
		if err := seen.uniqueNumbers(w); err != nil {
			return err
		}
	}
	if len(seen.byNode) == 0 || !w.Calm() {
		return nil
	}
	return seen.uniqueTables(w)
}

func (c *checked) uniqueNumbers(w sim.World) error {
	announced, whole := users{}, true
	c.byNode = map[string][]*sim.Pod{}
	for _, pod := range w.Pods() {
		if !pod.Running || vpcOf(pod) == "" {
			continue
		}
		if w.Node(pod.Node).Tampered() {
			whole = false
			continue
		}
		c.byNode[pod.Node] = append(c.byNode[pod.Node], pod)
		status := statusOf(pod)
		if err := cmp.Or(announced.add(pod, "argument", status.Argument), announced.add(pod, "routing table", int(status.Table))); err != nil {
			return err
		}
	}
	if whole {
		c.pods = w.Version(seam.KindPod)
	}
	return nil
}

func (c *checked) uniqueTables(w sim.World) error {
	for _, node := range w.Nodes() {
		version := node.Version(string(datapath.VRFLinks))
		if c.nodes[node.Name()] == version {
			continue
		}
		used := users{}
		for _, pod := range c.byNode[node.Name()] {
			link, err := datapath.VRFLinks.On(node).Get(kernel.LinkKey{Name: pod.Sandbox})
			if err != nil {
				continue // A missing row shows as a pod that cannot be reached.
			}
			if err := used.add(pod, "routing table", int(link.Table)); err != nil {
				return err
			}
		}
		c.nodes = lazymap.Put(c.nodes, node.Name(), version)
	}
	return nil
}
