package ipam

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/netchurn/netchurn/controlplane/internal/lazymap"
	vpcapi "github.com/netchurn/netchurn/controlplane/internal/srv6/api"
	"github.com/netchurn/netchurn/seam"
)

// A survivor is a pod whose node object has gone, and with it the record of its block.
// It may still run, so its address is granted to nobody but a new node of that name.

// residents are addresses that pods list.
type residents []netip.Addr

func (r residents) liveIn(block netip.Prefix) bool { return slices.ContainsFunc(r, block.Contains) }

// AddressesOf returns those of the cluster network that a pod, which may be nil, may still be using.
func AddressesOf(pod *seam.Object) []netip.Addr {
	if vpcapi.InVPC(pod) || seam.Finished(pod) {
		return nil
	}
	status := seam.Status[seam.PodStatus](pod)
	return slices.DeleteFunc([]netip.Addr{status.IP, status.IPv6}, func(a netip.Addr) bool { return !a.IsValid() })
}

func nodeOf(pod *seam.Object) string { return seam.Spec[seam.PodSpec](pod).Node }

func (o *operator) watchSurvivors() {
	o.Client().Watch(seam.KindPod, func(e seam.Event) {
		if node := nodeOf(e.Old); o.vacated[node] {
			o.nodeQueue.Add(node)
		}
	})
	// A pod that comes and goes between two listings leaves no event.
	o.Sweep("ipam-survivors", func() error {
		for _, node := range slices.Sorted(maps.Keys(o.vacated)) {
			o.nodeQueue.Add(node)
		}
		return nil
	})
}

// vacate drops the record of a node that has gone, and leaves its blocks for the next
// pass to judge. It reports false if there is no record, or if no pod can survive.
func (o *operator) vacate(name string) bool {
	if _, known := o.nodes[name]; !known || !o.config.PodsOutliveNodes {
		return false
	}
	delete(o.nodes, name)
	o.vacated = lazymap.Put(o.vacated, name, true)
	o.nodeQueue.Add(name)
	return true
}

// survivorsOn reads the pods live, since the cache may lack one that has just started.
func (o *operator) survivorsOn(node string) (survivors residents, _ error) {
	if !o.vacated[node] {
		return nil, nil
	}
	pods, err := o.Client().List(seam.KindPod, nil)
	if err != nil {
		return nil, fmt.Errorf("list the pods of node/%s: %w", node, err)
	}
	for _, pod := range pods {
		if nodeOf(pod) == node {
			survivors = append(survivors, AddressesOf(pod)...)
		}
	}
	return survivors, nil
}

// releaseEmpty frees the blocks of a missing node that no survivor lives in.
func (o *operator) releaseEmpty(node string, survivors residents) {
	for _, b := range o.books.Blocks(node) {
		if !survivors.liveIn(b.Prefix) {
			o.release(node, b.Prefix)
		}
	}
	if len(o.books.Blocks(node)) == 0 {
		delete(o.vacated, node)
	}
}

// restoreSurvivors follows restore. Nothing says any more how large a survivor's block
// was, so each address that lies in no block becomes one of its own.
func (o *operator) restoreSurvivors() error {
	if o.survivorsRestored || !o.config.PodsOutliveNodes {
		return nil
	}
	pods, err := o.Client().List(seam.KindPod, nil)
	if err != nil {
		return fmt.Errorf("list the pods of deleted nodes: %w", err)
	}
	for _, pod := range pods {
		for _, addr := range AddressesOf(pod) {
			if block, node := netip.PrefixFrom(addr, addr.BitLen()), nodeOf(pod); o.books.Claim(node, PoolOf(pod), block) == nil {
				o.vacated, o.waiting[node] = lazymap.Put(o.vacated, node, true), true
				o.rejudge(block)
			}
		}
	}
	o.survivorsRestored = true
	return nil
}
