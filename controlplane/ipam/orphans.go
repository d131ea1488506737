package ipam

import (
	"net/netip"
	"slices"

	"github.com/netchurn/netchurn/controlplane/internal/ipam"
	"github.com/netchurn/netchurn/controlplane/internal/kit"
	"github.com/netchurn/netchurn/controlplane/internal/lazymap"
	vpcapi "github.com/netchurn/netchurn/controlplane/internal/srv6/api"
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

// barred holds the orphans from which a pod must not get an address: those that
// its agent knew of when the sandbox was made, and that have been orphans since.
type barred struct {
	byPod  map[string]bar
	broken error
}

type bar struct {
	node, pool string
	orphans    []netip.Prefix
}

func noAddressFromOrphan(w sim.World) error { return sim.State[barred](w).broken }

func (b *barred) podChanged(w sim.World, e seam.Event) {
	name, status := e.Latest().Name, seam.Status[seam.PodStatus](e.New)
	if status.Sandbox != seam.Status[seam.PodStatus](e.Old).Sandbox {
		delete(b.byPod, name)
		b.admit(w, e.New)
	}
	for _, orphan := range b.byPod[name].orphans {
		if b.broken == nil && (orphan.Contains(status.IP) || orphan.Contains(status.IPv6)) {
			err := kit.Errorf("%s was given an address of %s, which was an orphan already", ref.Pod(name), orphan)
			b.broken = involving(err, poolRef(b.byPod[name].pool), ref.Node(b.byPod[name].node))
		}
	}
}

func (b *barred) admit(w sim.World, pod *seam.Object) {
	if pod == nil || seam.Finished(pod) {
		return
	}
	node, pool := seam.Spec[seam.PodSpec](pod).Node, ipam.PoolOf(pod)
	orphans := seam.Status[ipam.NodeStatus](w.Get(seam.KindNode, node)).Orphans[pool]
	if len(orphans) == 0 || vpcapi.InVPC(pod) || !w.Informed("agent/"+node, seam.KindNode) {
		return
	}
	b.byPod = lazymap.Put(b.byPod, pod.Name, bar{node, pool, slices.Clone(orphans)})
}

func (b *barred) nodeChanged(node *seam.Object) {
	now := seam.Status[ipam.NodeStatus](node).Orphans
	for pod, bar := range b.byPod {
		if bar.node == node.Name {
			bar.orphans = slices.DeleteFunc(bar.orphans, func(block netip.Prefix) bool { return !now.Has(bar.pool, block) })
			b.byPod[pod] = bar
		}
	}
}
