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

// checked is what uniqueArgument has already seen of the running VPC pods.
type checked struct {
	// since is for sim.ChangedPods.
	since int
	// These give the VPC of each number, by what each pod is announced with and by its row of vrf_links.
	arguments, tables, linkTables kit.Mapping[string, number, string]
	// unread are the pods whose rows have yet to be entered in linkTables.
	unread map[string]bool
	// versions holds that of each node's vrf_links. It is nil until a VPC pod has run.
	versions map[string]int64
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
		err := kit.Errorf("%s: %s %d serves both %s in %s and %s in %s", ref.Node(pod.Node), kind, value,
			ref.Pod(first.Name), ref.Ref{Kind: api.KindVPC, Name: vpcOf(first)}, ref.Pod(pod.Name), ref.Ref{Kind: api.KindVPC, Name: vpcOf(pod)})
		return involvingNumbers(err, first, pod)
	}
	return nil
}

// involvingNumbers adds the instances and the rows that hold the numbers of running pods.
func involvingNumbers(err error, pods ...*sim.Pod) error {
	involved := &sim.Involving{Err: err}
	for _, pod := range pods {
		argument := datapath.VRFKey{Block: block, Argument: uint16(statusOf(pod).Argument)}
		involved.Rows = append(involved.Rows,
			sim.Row{Node: pod.Node, Table: string(datapath.VRFLinks), Key: pod.Sandbox},
			sim.Row{Node: pod.Node, Table: string(datapath.VRFs), Key: argument.String()})
		involved.Objects = append(involved.Objects, &seam.Object{Kind: api.KindVRFInstance, Name: api.InstanceName(pod.Node, vpcOf(pod))})
	}
	return involved
}

// uniqueArgument compares the numbers that pods are announced with. When the
// cluster is calm, and so no renumbering is half done, it also compares the
// tables that the kernel really uses.
func uniqueArgument(w sim.World) error {
	c := sim.State[checked](w)
	c.followPods(w)
	if c.arguments.Ambiguous() || c.tables.Ambiguous() {
		if err := uniqueNumbers(w); err != nil {
			return err
		}
	}
	if c.versions == nil || !w.Calm() {
		return nil
	}
	if c.followLinks(w); c.linkTables.Ambiguous() {
		return uniqueTables(w)
	}
	return nil
}

func runsInVPC(pod *sim.Pod) bool { return pod != nil && pod.Running && vpcOf(pod) != "" }

func (c *checked) followPods(w sim.World) {
	var names []string
	names, c.since = sim.ChangedPods(w, c.since)
	for _, name := range names {
		c.arguments.Delete(name)
		c.tables.Delete(name)
		c.linkTables.Delete(name)
		if pod := w.Pod(name); runsInVPC(pod) {
			c.arguments.Set(name, number{pod.Node, "argument", statusOf(pod).Argument}, vpcOf(pod))
			c.tables.Set(name, number{pod.Node, "routing table", int(statusOf(pod).Table)}, vpcOf(pod))
			c.unread = lazymap.Put(c.unread, name, true)
			c.versions = lazymap.Put(c.versions, pod.Node, c.versions[pod.Node])
		}
	}
}

func (c *checked) followLinks(w sim.World) {
	relisted := map[string]bool{}
	for _, node := range w.Nodes() {
		keys, known := sim.WrittenRows(node, datapath.VRFLinks, c.versions[node.Name()])
		for _, key := range keys {
			c.unread = lazymap.Put(c.unread, api.PodOf(key.Name), true)
		}
		if c.versions[node.Name()] = node.Version(string(datapath.VRFLinks)); !known {
			relisted[node.Name()] = true
		}
	}
	if len(relisted) > 0 {
		for _, pod := range w.Pods() {
			if relisted[pod.Node] {
				c.unread = lazymap.Put(c.unread, pod.Name, true)
			}
		}
	}
	for name := range c.unread {
		c.linkTables.Delete(name)
		pod := w.Pod(name)
		if table, ok := linkTable(w, pod); ok {
			c.linkTables.Set(name, number{pod.Node, "routing table", table}, vpcOf(pod))
		}
	}
	c.unread = nil
}

// linkTable reads the routing table of a running VPC pod's link from the kernel. A
// missing row shows as a pod that cannot be reached.
func linkTable(w sim.World, pod *sim.Pod) (table int, ok bool) {
	if !runsInVPC(pod) {
		return 0, false
	}
	link, err := datapath.VRFLinks.On(w.Node(pod.Node)).Get(kernel.LinkKey{Name: pod.Sandbox})
	return int(link.Table), err == nil
}

func uniqueNumbers(w sim.World) error {
	announced := users{}
	for _, pod := range w.Pods() {
		if !runsInVPC(pod) || w.Node(pod.Node).Tampered() {
			continue
		}
		status := statusOf(pod)
		if err := cmp.Or(announced.add(pod, "argument", status.Argument), announced.add(pod, "routing table", int(status.Table))); err != nil {
			return err
		}
	}
	return nil
}

func uniqueTables(w sim.World) error {
	used := users{}
	for _, pod := range w.Pods() {
		if table, ok := linkTable(w, pod); ok {
			if err := used.add(pod, "routing table", table); err != nil {
				return err
			}
		}
	}
	return nil
}
