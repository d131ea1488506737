package oracle

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/lab/probe"
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/trace"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// traffic is a sort of packet that every path must carry.
type traffic struct {
	protocol string
	size     int
	// suffix tells it from the others in a failure.
	suffix string
}

var (
	smallUDP   = traffic{probe.UDP, 0, ""}
	tcp        = traffic{probe.TCP, 0, " by TCP"}
	allTraffic = []traffic{smallUDP, tcp, {probe.UDP, probe.FullMTU, " with a packet of the full MTU"}}
)

// trial is one sort of packet on one path.
type trial struct {
	path
	traffic
}

// Remember notes that a step's packet, and its reply, got through. The invariant
// undisturbed then holds their paths to it.
func (o *Oracle) Remember(from *world.Pod, sent *Packet) {
	if from == nil {
		return
	}
	family, answered := world.Family(sent.Dst), sent.reply != nil && sent.reply.receiver == from.Current
	if sent.receiver == nil && (!answered || sent.Fate.Place != kernel.Internet) {
		return
	}
	paths := []path{{from.Current, sent.receiver, family}}
	if answered && sent.receiver != nil {
		paths = append(paths, path{sent.receiver, from.Current, family})
	}
	for _, p := range paths {
		o.noteWorked(trial{p, smallUDP}, sent.event)
	}
	if sent.Protocol == probe.TCP {
		o.noteWorked(trial{paths[0], tcp}, sent.event)
	}
}

// noteWorked ignores a success that a process with a backlog may rightly be about to end.
func (o *Oracle) noteWorked(t trial, at int) {
	if _, behind := o.now().behindOn(t.path); !behind || o.calmSince(t.path, o.disturbedAt(t.path)) {
		o.worked[t] = at
	}
}

// ProbeCluster holds the cluster to the invariants reachable and undisturbed: it sends
// within each network, and to the internet.
func (o *Oracle) ProbeCluster() error { return o.probeCluster(false) }

// ProbeConverged is ProbeCluster once the processes have had all their time, so that a
// backlog excuses nothing.
func (o *Oracle) ProbeConverged() error { return o.probeCluster(true) }

func (o *Oracle) probeCluster(converged bool) error {
	o.Settled()
	for _, p := range o.world.AllPods() {
		if err := o.checkRuns(p, converged); err != nil {
			return err
		}
	}
	var paths []path
	for _, members := range groupPods(o.world.AllPods(), func(p *world.Pod) string { return p.Network }) {
		among := pathsAmong(slices.DeleteFunc(slices.Clone(members), func(p *world.Pod) bool { return !p.Running }))
		o.tally.NotTried += len(allTraffic) * max(countPaths(members)-len(among), 0)
		paths = slices.Concat(paths, among, o.waysOut(members))
	}
	// All paths carry one sort of packet before any carries the next, so that a failure
	// shows the plainest packet that is lost.
	round := round{Oracle: o, converged: converged, sourcePort: o.nextSourcePort(), excused: map[path]excuse{}}
	if err := round.prepareSkipping(); err != nil {
		return err
	}
	for _, traffic := range allTraffic {
		if err := round.tryAll(paths, traffic); err != nil {
			return err
		}
	}
	return o.probeDestinations(converged)
}

func (o *Oracle) checkRuns(p *world.Pod, converged bool) error {
	_, pending := o.world.RunningPod(p.Name)
	if pending == nil {
		return nil
	}
	e := o.pendingExcuse(p, converged)
	if e.name == "" && !o.Allowed(scenario.Reachable) {
		return &result.Failure{
			Symptom: scenario.Reachable, Origin: "pending", Defect: result.Defect{Fault: result.Harm, What: "a pod gets no network"},
			Problem: pending.Error() + ", with no excuse", Objects: podAndNode(&p.Pod),
		}
	}
	o.traceExcuse(trace.Event{Cause: o.world.Trace.Cause, Actor: ref.Pod(p.Name), Node: p.Node}, cmp.Or(e, allowed))
	return nil
}

// waysOut returns the paths to the internet that the systems promise.
func (o *Oracle) waysOut(pods []*world.Pod) (paths []path) {
	for _, p := range pods {
		for _, family := range []int{4, 6} {
			promises := func(s sim.System) bool { return s.Traffic.WayOut != nil && s.Traffic.WayOut(o.world, &p.Pod, family) }
			if p.Addr(family).IsValid() && slices.ContainsFunc(o.world.Systems(), promises) {
				paths = append(paths, path{from: p.Current, family: family})
			}
		}
	}
	return paths
}

// round is one probe of the cluster.
type round struct {
	*Oracle
	converged  bool
	sourcePort uint16
	// excused has the paths that have lost a small UDP packet, and why.
	excused map[path]excuse
	// skips says that it leaves out the trials whose last delivery still stands, and began is when it began.
	skips bool
	began world.Moment
}

// tryAll returns the first failure. In a cluster that is not calm it goes on to look for
// one of undisturbed, which says more: that a fault has broken what worked.
func (r round) tryAll(paths []path, traffic traffic) (first error) {
	for _, p := range paths {
		if r.excused[p].wholePath {
			r.tally.NotTried++
			continue
		}
		err := r.try(trial{p, traffic})
		if f, ok := errors.AsType[*result.Failure](err); ok && f.Symptom == scenario.Reachable && !r.world.Calm() {
			first = cmp.Or(first, err)
		} else if err != nil {
			return err
		}
	}
	return first
}

func (r round) try(t trial) error {
	if r.stillDelivered(t) {
		r.noteWorked(t, r.world.Trace.Latest())
		return nil
	}
	sent, err := r.sendTrial(t)
	if err != nil {
		return err
	}
	lost, got := r.lossOf(t.path, sent)
	if r.noteDelivery(t, sent, lost == nil); lost == nil {
		r.noteWorked(t, sent.event)
		return nil
	}
	owed := r.worked[t] > r.disturbedAt(t.path) && !r.Allowed(scenario.Undisturbed)
	e := r.standingExcuse(t.path, sent, lost)
	if _, smallLost := r.excused[t.path]; !owed && !r.converged && e.name == "" {
		e = r.lagExcuse(t.path, lost, t.size == probe.FullMTU && !smallLost)
	}
	if !owed && r.Allowed(scenario.Reachable) {
		e = cmp.Or(e, allowed)
	}
	if e.name == "" {
		return r.blame(sent, r.unreachable(t, owed, got), lost.Fate)
	}
	if r.excusePacket(sent, e); t.traffic == smallUDP {
		r.excused[t.path] = e
	}
	return nil
}

// sendTrial asks the internet for a reply, since it opens no path of its own.
func (r round) sendTrial(t trial) (*Packet, error) {
	s := probe.Send{Protocol: t.protocol, Size: t.size, Port: DefaultPort, SrcPort: r.sourcePort, Often: true}
	if t.to != nil {
		s.To = t.to.Owner.Addr(t.family)
		return r.Send(world.Sender{Pod: t.from.Owner}, &t.to.Owner.Pod, s)
	}
	if s.To, s.Reply = cluster.InternetIP, true; t.family == 6 {
		s.To = cluster.InternetIPv6
	}
	return r.Send(world.Sender{Pod: t.from.Owner}, nil, s)
}

// lossOf returns the packet or the reply that went astray, and tells how. It returns nil
// if the path carried all that it had to.
func (o *Oracle) lossOf(p path, sent *Packet) (lost *Packet, got string) {
	switch {
	case p.to != nil && sent.receiver == p.to:
		if detour := detour(sent.Fate, p); detour != "" {
			return sent, o.describe(&sent.Probe) + ", by way of " + detour
		}
		return nil, ""
	case p.to == nil && sent.Fate.Place == kernel.Internet && sent.reply != nil:
		if sent.reply.receiver != p.from {
			return sent.reply, o.describe(&sent.Probe) + ", but the reply was " + o.describe(&sent.reply.Probe)
		}
		return nil, ""
	}
	return sent, o.describe(&sent.Probe)
}

// detour names a node on the packet's way that is neither end's.
func detour(f *kernel.Fate, p path) string {
	for _, hop := range f.Path {
		if at := ref.Parse(hop.Place); at.Kind == ref.KindNode && at.Name != p.from.Node.Name() && at.Name != p.to.Node.Name() {
			return hop.Place
		}
	}
	return ""
}

var wayNames = map[sim.Paths]string{sim.SameNode: "within a node", sim.OtherNodes: "between nodes", sim.Internet: "to the internet"}

// unreachable is a failure of undisturbed if the trial has worked before, and of reachable otherwise.
func (o *Oracle) unreachable(t trial, owed bool, got string) *result.Failure {
	f := &result.Failure{
		Symptom: scenario.Reachable, Problem: fmt.Sprintf("pod/%s -> %s over IPv%d%s", t.from.Owner.Name, t.receiver(), t.family, t.suffix),
		Want: "delivered to " + t.receiver().String(), Got: got,
		Defect: result.Defect{Fault: result.Harm, What: "traffic" + t.suffix + " is lost " + wayNames[t.way()]},
	}
	if t.to == nil {
		f.Want += ", and answered"
	}
	if owed {
		const since = ", and no step has touched it since"
		f.Symptom, f.Unnumbered = scenario.Undisturbed, f.Problem+" worked before"+since
		f.Problem += fmt.Sprintf(" worked at line %d%s", o.world.Trace.Events[o.worked[t]-1].Line, since)
	}
	return f
}
