package srv6

import (
	"cmp"
	"slices"

	"github.com/sirupsen/logrus"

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
	// local holds the cache's VPC pods on this node, by name.
	local map[string]*seam.Object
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
	a.vpcs = a.client.Watch(api.KindVPC, func(seam.Event) { a.comparePods() })
	a.instances = a.client.Watch(api.KindVRFInstance, a.onOwned)
	a.ads = a.client.Watch(api.KindAdvertisement, func(e seam.Event) {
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
	return api.InVPC(pod) && seam.Spec[seam.PodSpec](pod).Node == a.node
}

func (a *agent) onPod(e seam.Event) {
	if a.isLocal(e.New) {
		a.local[e.New.Name] = e.New
		a.comparePods()
	} else {
		delete(a.local, e.Latest().Name)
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
	for _, pod := range a.local {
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
