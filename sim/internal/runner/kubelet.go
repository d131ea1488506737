package runner

import (
	"slices"
	"strconv"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/backend"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// kubelet makes sandboxes and machines follow their objects. It reads the API with no
// lag, and no fault applies to it. Faults do apply to the CNI calls that it makes.
type kubelet struct {
	world    *world.World
	control  backend.ControlPlane
	syncNode func(name string) error

	// changed are the objects that it has yet to look at, and wake has it look.
	changed []change
	wake    func()
	// calls has the CNI calls of each sandbox that exists.
	calls   map[*world.Sandbox]*cniCalls
	history map[string]podHistory
}

type change struct {
	object ref.Ref
	cause  int
}

// podHistory is what the kubelet remembers of all pods that have had one name.
type podHistory struct {
	made int
	// sandboxes are oldest first: those that are still in use, and the last two, for late calls.
	sandboxes []*cniCalls
}

func startKubelet(w *world.World, control backend.ControlPlane, syncNode func(name string) error) *kubelet {
	k := &kubelet{world: w, control: control, syncNode: syncNode, calls: map[*world.Sandbox]*cniCalls{}, history: map[string]podHistory{}}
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

func (k *kubelet) syncPod(name string, cause int) error {
	o, p := k.world.Get(seam.KindPod, name), k.world.FindPod(name)
	if p != nil && (o == nil || o.UID != p.Latest.UID) {
		k.deleteSandbox(p, cause)
		k.world.RemovePod(p)
		p = nil
	}
	if o == nil {
		return nil
	}
	if p == nil {
		p = k.world.AddPod(o)
	}
	switch {
	case o.Terminating:
		k.deleteSandbox(p, cause)
		k.writeStatus(p, "Terminating")
	case p.Current == nil:
		return k.addSandbox(p, cause)
	default:
		k.writeStatus(p, seam.Status[seam.PodStatus](o).Reason)
		k.calls[p.Current].retryIfWaiting(cause)
	}
	return nil
}

func (k *kubelet) addSandbox(p *world.Pod, cause int) error {
	h := k.history[p.Name]
	h.made++
	sb, err := k.world.AddSandbox(p, p.Name+"."+strconv.Itoa(h.made))
	if err != nil {
		return err
	}
	c := newCNICalls(k, sb)
	if last := len(h.sandboxes) - 1; last > 0 {
		unused := func(c *cniCalls) bool { return c.Sandbox.Gone && !c.running }
		h.sandboxes = append(slices.DeleteFunc(slices.Clone(h.sandboxes[:last]), unused), h.sandboxes[last])
	}
	h.sandboxes = append(h.sandboxes, c)
	k.calls[sb], k.history[p.Name] = c, h
	k.writeStatus(p, "")
	c.callNow(cause)
	return nil
}

// deleteSandbox takes a pod's sandbox from it, and calls DEL.
func (k *kubelet) deleteSandbox(p *world.Pod, cause int) {
	if c := k.calls[p.Current]; c != nil {
		p.Current.Disown()
		c.failures = 0
		c.callNow(cause)
	}
}

func (k *kubelet) retryWaitingOn(n *world.Node, cause int) {
	for _, sb := range n.NotRunning {
		k.calls[sb].retryIfWaiting(cause)
	}
}

// writeStatus writes a pod's status, if that is not what it should be. The reason is
// why the pod is pending, unless it runs.
func (k *kubelet) writeStatus(p *world.Pod, reason string) {
	o, n := k.world.Get(seam.KindPod, p.Name), k.world.Machine(p.Node)
	if o == nil || o.UID != p.Latest.UID || n == nil {
		return
	}
	status := seam.PodStatus{
		Phase: seam.Pending, Reason: reason, IP: p.IP, IPv6: p.IPv6,
		HostIP: n.Addresses().IP, HostIPv6: n.Addresses().IPv6, Sandbox: p.Sandbox,
	}
	if p.Running {
		status.Phase, status.Reason = seam.Running, ""
	}
	if status == seam.Status[seam.PodStatus](o) {
		return
	}
	writer := k.world.Trace.Writer
	k.world.Trace.Writer = ref.Kubelet
	if _, err := k.control.Writer().Update(seam.WithStatus(o, status)); err != nil {
		k.control.Abort(err)
	}
	k.world.Trace.Writer = writer
}
