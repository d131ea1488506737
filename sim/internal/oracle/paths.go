package oracle

import (
	"maps"
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// allPairsUpTo is the largest network in which a probe tries every pair of pods.
const allPairsUpTo = 32

// path is one direction between two sandboxes. One to the internet has no to.
type path struct {
	from, to *world.Sandbox
	family   int
}

// way is how the path is seen from either of its ends.
func (p path) way() sim.Paths {
	switch {
	case p.to == nil:
		return sim.Internet
	case p.to.Node == p.from.Node:
		return sim.SameNode
	}
	return sim.OtherNodes
}

// ends are the one or two sandboxes of the path.
func (p path) ends() []*world.Sandbox {
	if p.to == nil {
		return []*world.Sandbox{p.from}
	}
	return []*world.Sandbox{p.from, p.to}
}

// receiver is the pod at the far end, or the internet.
func (p path) receiver() ref.Ref {
	if p.to == nil {
		return ref.Internet
	}
	return ref.Pod(p.to.Object.Name)
}

// countPaths is the number of all paths among pods. One that does not run yet is taken
// to have a single family.
func countPaths(pods []*world.Pod) int {
	var ipv4, ipv6 int
	for _, p := range pods {
		if p.IP.IsValid() || !p.Running {
			ipv4++
		}
		if p.IPv6.IsValid() {
			ipv6++
		}
	}
	return ipv4*(ipv4-1) + ipv6*(ipv6-1)
}

// groupPods returns the pods that have each key, in the order of the keys.
func groupPods(pods []*world.Pod, key func(*world.Pod) string) [][]*world.Pod {
	byKey := map[string][]*world.Pod{}
	for _, p := range pods {
		byKey[key(p)] = append(byKey[key(p)], p)
	}
	var groups [][]*world.Pod
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		groups = append(groups, byKey[key])
	}
	return groups
}

// pathsAmong returns every pair of a small network's pods. For a large one, it has every
// pair of nodes, and every pod sending and receiving.
func pathsAmong(pods []*world.Pod) (paths []path) {
	add := func(from, to *world.Pod) {
		for _, family := range []int{4, 6} {
			if from != to && from.Addr(family).IsValid() && to.Addr(family).IsValid() {
				paths = append(paths, path{from.Current, to.Current, family})
			}
		}
	}
	if len(pods) <= allPairsUpTo {
		for _, from := range pods {
			for _, to := range pods {
				add(from, to)
			}
		}
		return paths
	}
	nodes := groupPods(pods, func(p *world.Pod) string { return p.Node })
	for i, here := range nodes {
		for j, there := range nodes {
			if i != j {
				add(here[j%len(here)], there[i%len(there)])
			}
		}
		next := nodes[(i+1)%len(nodes)]
		for k, p := range here {
			add(p, here[(k+1)%len(here)])
			add(next[k%len(next)], p)
		}
	}
	return paths
}
