package oracle

import (
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// moment is a time at which the cluster was settled.
type moment struct {
	event int
	// behind are the processes that had a backlog, the kubelets that had one, the nodes that
	// were tampered with, the uplinks whose flap cost a row, and the pods with an address that
	// an old sandbox still had.
	behind []ref.Ref
}

// Settled is told whenever the cluster has settled.
func (o *Oracle) Settled() {
	now := moment{o.world.Trace.Latest(), o.world.Control.Backlogged()}
	for _, n := range o.world.Machines() {
		if n.Tampered() && n.OnlyFlapped {
			now.behind = append(now.behind, uplinkOf(n.Name()))
		} else if n.Tampered() {
			now.behind = append(now.behind, ref.Node(n.Name()))
		}
		// What a kubelet has yet to report is missed only by those who watch pods.
		if n.KubeletBehind && o.world.Control.Watched(seam.KindPod) {
			now.behind = append(now.behind, kubeletOf(n.Name()))
		}
		for _, sb := range n.NotRunning {
			if sb.Owner == nil {
				now.behind = append(now.behind, o.heirsOf(sb)...)
			}
		}
	}
	if last := len(o.moments) - 1; last >= 0 && slices.Equal(o.moments[last].behind, now.behind) {
		o.moments = o.moments[:last]
	}
	o.moments = append(o.moments, now)
}

// heirsOf returns the pods that have been given an address of a sandbox whose DEL is still to come.
func (o *Oracle) heirsOf(old *world.Sandbox) (pods []ref.Ref) {
	ip, ipv6 := old.Netns.Addrs()
	for _, sb := range slices.Concat(o.world.SandboxesWith(ip), o.world.SandboxesWith(ipv6)) {
		if sb.Owner != nil && o.world.Pod(sb.Owner.Name).Network == old.Network {
			pods = append(pods, ref.Pod(sb.Owner.Name))
		}
	}
	return pods
}

// now is the latest moment. Packets are sent only in a settled cluster, so it still holds.
func (o *Oracle) now() moment { return o.moments[len(o.moments)-1] }

// behindOn returns the first process, node or pod that keeps the path from being calm.
func (m moment) behindOn(p path) (ref.Ref, bool) {
	for _, who := range m.behind {
		for _, sb := range p.ends() {
			if serves(who, sb.Node.Name()) || who == ref.CNI(sb.Object.Name) || who == ref.Pod(sb.Object.Name) ||
				who == uplinkOf(sb.Node.Name()) && p.way() != sim.SameNode {
				return who, true
			}
		}
	}
	return ref.Ref{}, false
}

// serves reports whether who, of those that are behind, is a node, one of its agents or its
// kubelet; or a process that runs once, such as the operator, and so serves all.
func serves(who ref.Ref, node string) bool {
	return who.Name == "" || who.Name == node && who.Kind != ref.KindPod && who.Kind != ref.KindCNI && who.Kind != ref.KindUplink
}

func kubeletOf(node string) ref.Ref { return ref.Ref{Kind: ref.KindKubelet, Name: node} }

func uplinkOf(node string) ref.Ref { return ref.Ref{Kind: ref.KindUplink, Name: node} }

// calmSince reports whether the path has been calm at some moment from a time on.
func (o *Oracle) calmSince(p path, since int) bool {
	for _, m := range slices.Backward(o.moments) {
		if m.event < since {
			break
		}
		if _, behind := m.behindOn(p); !behind {
			return true
		}
	}
	return false
}

// due reports whether the processes on a path have had their chance to make it work.
// Whatever befalls them afterwards must not break it, unless the scenario allows that.
func (o *Oracle) due(p path) bool {
	if o.Allowed(scenario.Undisturbed) {
		_, behind := o.now().behindOn(p)
		return !behind
	}
	return o.calmSince(p, max(o.disturbedAt(p), o.opened))
}

// calmOnItsWay is sim.Probe.Calm, for a packet whose places are still those of the lab.
func (o *Oracle) calmOnItsWay(p *Packet) bool {
	return !slices.ContainsFunc(o.now().behind, func(who ref.Ref) bool {
		for _, end := range []*sim.Pod{p.From, p.To} {
			if end != nil && (serves(who, end.Node) || who == ref.CNI(end.Name)) {
				return true
			}
		}
		return slices.ContainsFunc(p.Fate.Path, func(hop kernel.Hop) bool {
			if sb := o.world.SandboxAt(hop.Place); sb != nil {
				return serves(who, sb.Node.Name()) || who == ref.CNI(sb.Object.Name)
			}
			node := ref.Parse(hop.Place).Name
			return serves(who, node) || who == uplinkOf(node)
		})
	})
}
