package srv6

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sirupsen/logrus"

	"github.com/netchurn/netchurn/controlplane/internal/lazymap"
	"github.com/netchurn/netchurn/controlplane/internal/srv6/api"
	"github.com/netchurn/netchurn/seam"
)

// agent is a node's agent and its CNI plugin. Its caches only say when to look:
// what it writes for its own pods follows from live reads under the lock.
type agent struct {
	config Config
	node   string
	client seam.Client
	tables seam.TableSource
	lock   seam.Lock
	bugs   seam.Bugs
	log    logrus.FieldLogger

	queue                             seam.Queue
	nodes, pods, vpcs, instances, ads seam.Cache
	// local holds the cache's VPC pods on this node, by name, and byVPC their names.
	local map[string]*seam.Object
	byVPC lazymap.Sets[string, string]
	// suspects are those of them for which something has changed since they were last found up to date.
	suspects map[string]bool
	// ids counts the cache's nodes by srv6ID.
	ids map[int]int
}

// The keys of the agent's queue.
const (
	keyStart = "start"
	keyNode  = "node"
	keyPods  = "pods"
)

// StartAgent starts the agent's part, and serves the CNI plugin.
func StartAgent(p seam.Process, config Config) {
	a := &agent{
		config: config, node: p.Node(), client: p.Client(), tables: p, lock: p.Lock(), bugs: p.Bugs(), log: p.Log(),
		local: map[string]*seam.Object{}, ids: map[int]int{},
	}
	a.queue = p.Queue("srv6-node", a.reconcile)
	remotes := newRemotes(p)
	a.nodes = a.client.Watch(seam.KindNode, a.onNode)
	a.pods = a.client.Watch(seam.KindPod, a.onPod)
	a.vpcs = a.client.Watch(api.KindVPC, func(e seam.Event) {
		a.suspectVPC(e.Latest().Name)
		a.comparePods()
	})
	a.instances = a.client.Watch(api.KindVRFInstance, func(e seam.Event) {
		if vpc, ours := strings.CutPrefix(e.Latest().Name, api.InstanceName(a.node, "")); ours {
			a.suspectVPC(vpc)
		}
		a.onOwned(e)
	})
	a.ads = a.client.Watch(api.KindAdvertisement, func(e seam.Event) {
		a.suspect(api.PodOf(e.Latest().Name))
		a.onOwned(e)
		remotes.onAdvertisement(e)
	})
	remotes.follow(a.ads)
	for _, cache := range a.caches() {
		cache.OnSynced(a.comparePods)
	}
	a.queue.Add(keyStart)
	p.Sweep("srv6-node", func() error { return a.locked(true) })
	p.ServeCNI(a)
}

func (a *agent) caches() []seam.Cache {
	return []seam.Cache{a.nodes, a.pods, a.vpcs, a.instances, a.ads}
}

func (a *agent) onNode(e seam.Event) {
	old, id := api.SRv6ID(e.Old), api.SRv6ID(e.New)
	if e.Old != nil {
		a.ids[old]--
	}
	if e.New != nil {
		a.ids[id]++
	}
	if e.Latest().Name == a.node && old != id {
		for name := range a.local {
			a.suspect(name)
		}
	}
	self := a.nodes.Get(a.node)
	if e.Latest().Name == a.node && (old != id || e.Old == nil || e.New == nil || e.Old.UID != e.New.UID) ||
		self != nil && seam.Status[api.NodeStatus](self).Reason != a.nodeReason(self) {
		a.queue.Add(keyNode)
	}
}

func (a *agent) nodeReason(node *seam.Object) string {
	rivals := a.ids[api.SRv6ID(node)]
	if cached := a.nodes.Get(a.node); cached != nil && api.SRv6ID(cached) == api.SRv6ID(node) {
		rivals--
	}
	switch {
	case a.nodeID(node) == 0:
		return api.InvalidSRv6ID
	case rivals > 0:
		return api.DuplicateSRv6ID
	default:
		return ""
	}
}

func (a *agent) isLocal(pod *seam.Object) bool {
	return api.InVPC(pod) && !seam.Finished(pod) && seam.Spec[seam.PodSpec](pod).Node == a.node
}

func (a *agent) onPod(e seam.Event) {
	name := e.Latest().Name
	if old := a.local[name]; old != nil {
		delete(a.local, name)
		a.byVPC.Remove(vpcOf(old), name)
	}
	if a.isLocal(e.New) {
		a.local[name] = e.New
		a.byVPC.Add(vpcOf(e.New), name)
		a.suspect(name)
		a.comparePods()
	}
}

func (a *agent) suspect(pod string) {
	if a.local[pod] != nil {
		a.suspects = lazymap.Put(a.suspects, pod, true)
	}
}

func (a *agent) suspectVPC(vpc string) {
	for pod := range a.byVPC[vpc] {
		a.suspect(pod)
	}
}

func (a *agent) onOwned(e seam.Event) {
	if e.Latest().Labels[api.LabelNode] == a.node {
		a.comparePods()
	}
}

func (a *agent) comparePods() {
	if len(a.local) > 0 {
		a.queue.Add(keyPods)
	}
}

func (a *agent) reconcile(key string) error {
	switch {
	case key == keyStart:
		return a.removeSeg6Routes()
	case key == keyPods && !a.drifted():
		return nil
	default:
		return a.locked(false)
	}
}

// drifted reports whether the caches show a running pod whose status or
// advertisement is out of date.
func (a *agent) drifted() bool {
	if slices.ContainsFunc(a.caches(), func(c seam.Cache) bool { return !c.Synced() }) {
		return false
	}
	for name := range a.suspects {
		pod := a.local[name]
		if !running(pod) {
			continue
		}
		status := seam.Status[api.PodStatus](pod)
		t := attachment{
			pod:     pod,
			numbers: numbersOf(a.instances.Get(api.InstanceName(a.node, vpcOf(pod)))),
			tag:     cmp.Or(seam.Status[api.VPCStatus](a.vpcs.Get(vpcOf(pod))).Tag, status.Tag),
			nodeID:  a.nodeID(a.nodes.Get(a.node)),
		}
		if status != a.status(t) || !a.advertised(t, a.ads.Get(sandboxOf(pod))) {
			return true
		}
	}
	a.suspects = nil
	return false
}

// running reports whether ADD has finished for the pod, and no DEL has begun.
func running(pod *seam.Object) bool {
	return seam.Status[seam.PodStatus](pod).Phase == seam.Running && seam.Status[api.PodStatus](pod).Tag != 0
}

func (a *agent) locked(sweep bool) error {
	a.lock.Lock()
	defer a.lock.Unlock()
	return a.repair(sweep)
}
