package runner

import (
	"time"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/backend"
	"github.com/netchurn/netchurn/sim/internal/oracle"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// kubelet makes sandboxes and machines follow their objects. It reads the API with no
// lag, on each node that can reach it. No fault applies to it, but faults do apply to
// the CNI calls that it makes.
type kubelet struct {
	world    *world.World
	control  backend.ControlPlane
	oracle   *oracle.Oracle
	defaults scenario.Defaults
	syncNode func(name string) error

	// changed are the objects that it has yet to look at, and wake has it look.
	changed []change
	wake    func()
	pods    map[string]*podState
	// calls has the CNI calls of each sandbox that exists.
	calls   map[*world.Sandbox]*cniCalls
	history map[string]podHistory
	offline offlineWork
}

type change struct {
	object ref.Ref
	cause  int
}

// podState is what the kubelet knows of one pod object, beyond what runs for it.
type podState struct {
	uid string
	// seen means that the kubelet has looked at the object, and started that the pod has
	// had a sandbox since its machine booted.
	seen, started bool
	// leaving is the sandbox whose DEL must succeed before the pod can go on, or nil.
	leaving *world.Sandbox

	// deleted means that the kubelet has heard of the pod's deletion. A graceful one waits
	// for DEL, which waits for the grace.
	deleted, graceful bool
	grace             time.Duration
	// graceEnds holds while cancelGrace is set.
	graceEnds   time.Duration
	cancelGrace func()
	// shortened means that it has yet to hear of a later delete, with less grace.
	shortened bool
	// final is the status to write once the pod is torn down. It has no phase until that begins.
	final seam.PodStatus
}

func (s *podState) awaitsDel() bool { return s.leaving != nil && !s.leaving.Gone }

func startKubelet(w *world.World, control backend.ControlPlane, o *oracle.Oracle, syncNode func(name string) error) *kubelet {
	k := &kubelet{
		world: w, control: control, oracle: o, defaults: w.Scenario.Defaults(), syncNode: syncNode,
		pods: map[string]*podState{}, calls: map[*world.Sandbox]*cniCalls{}, history: map[string]podHistory{},
	}
	k.wake = control.StartKubelet(func() {
		for len(k.changed) > 0 {
			next := k.changed[0]
			k.changed = k.changed[1:]
			if err := k.sync(next); err != nil {
				control.Abort(err)
			}
		}
	})
	return k
}

// mark has the kubelet look at an object, if it is a pod or a node.
func (k *kubelet) mark(o *seam.Object, cause int) {
	if o.Kind == seam.KindPod || o.Kind == seam.KindNode {
		k.changed = append(k.changed, change{ref.Ref{Kind: o.Kind, Name: o.Name}, cause})
		k.wake()
	}
}

func (k *kubelet) markPodsOn(n *world.Node) {
	for _, sb := range n.Sandboxes {
		k.mark(sb.Object, k.world.Trace.Cause)
	}
}

func (k *kubelet) sync(c change) error {
	k.world.Trace.Writer, k.world.Trace.Cause = ref.Kubelet, c.cause
	if c.object.Kind == seam.KindNode {
		return k.syncNode(c.object.Name)
	}
	return k.syncPod(c.object.Name, c.cause)
}

func (k *kubelet) stateOf(o *seam.Object) *podState {
	s := k.pods[o.Name]
	if s == nil || s.uid != o.UID {
		s = &podState{uid: o.UID, graceful: k.defaults.GracefulDelete}
		k.pods[o.Name] = s
	}
	return s
}

func (k *kubelet) syncPod(name string, cause int) error {
	o, p := k.world.Get(seam.KindPod, name), k.world.FindPod(name)
	if p != nil && (o == nil || o.UID != p.Latest.UID || seam.Finished(o)) {
		k.dropPod(p, cause)
		p = nil
	}
	if o == nil || seam.Finished(o) {
		delete(k.pods, name)
		return nil
	}
	s, n := k.stateOf(o), k.world.Machine(seam.Spec[seam.PodSpec](o).Node)
	isNew := !s.seen
	switch s.seen = true; {
	case n == nil && isNew:
		// It counts as a pod that never ran.
		k.world.RemovePod(k.world.AddPod(o))
		return nil
	case n == nil:
		return nil
	case s.final.Phase != "":
		return k.endPod(o, s, n)
	case p == nil:
		p = k.world.AddPod(o)
	}
	s.deleted = s.deleted || o.Terminating && k.reachesAPI(n, name)
	switch {
	case s.deleted && !s.graceful:
		k.deleteSandbox(p, cause)
		k.writeStatus(p, "Terminating")
	case s.deleted && !k.inGrace(p, s):
		k.stopPod(p, s, cause)
		return k.endPod(o, s, n)
	case s.awaitsDel():
		k.writeStatus(p, reasonDown)
	case p.Current != nil:
		k.writeStatus(p, seam.Status[seam.PodStatus](o).Reason)
		k.calls[p.Current].retryIfWaiting(cause)
	case s.started || k.reachesAPI(n, name):
		s.started = true
		return k.startSandbox(p, cause)
	}
	return nil
}

// dropPod lets go of a pod that the API no longer has on this machine.
func (k *kubelet) dropPod(p *world.Pod, cause int) {
	if c := k.calls[p.Current]; c != nil && !k.world.ReachesAPI(c.Sandbox.Node) {
		k.postponeDel(c)
	} else {
		k.deleteSandbox(p, cause)
	}
	k.world.RemovePod(p)
}

// writeStatus writes a pod's status, if that is not what it should be. The reason is
// why the pod is pending, unless it runs.
func (k *kubelet) writeStatus(p *world.Pod, reason string) {
	o, n := k.world.Get(seam.KindPod, p.Name), k.world.Machine(p.Node)
	if o == nil || o.UID != p.Latest.UID || n == nil || seam.Finished(o) || o.Terminating && !p.Running && k.stateOf(o).graceful {
		return
	}
	status := seam.PodStatus{
		Phase: seam.Pending, Reason: reason, IP: p.IP, IPv6: p.IPv6,
		HostIP: n.Addresses().IP, HostIPv6: n.Addresses().IPv6, Sandbox: p.Sandbox,
	}
	if p.Running {
		status.Phase, status.Reason = seam.Running, ""
	}
	if status == seam.Status[seam.PodStatus](o) || !k.reachesAPI(n, p.Name) {
		return
	}
	writer := k.world.Trace.Writer
	k.world.Trace.Writer = ref.Kubelet
	if _, err := k.control.Writer().Update(seam.WithStatus(o, status)); err != nil {
		k.control.Abort(err)
	}
	k.world.Trace.Writer = writer
}
