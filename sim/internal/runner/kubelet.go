package runner

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/backend/virtual/sched"
)

const kubeletName = "kubelet"

// kubelet makes sandboxes and machines follow their objects. It reads the store
// with no lag, and cannot be faulted.
type kubelet struct {
	run   *Run
	task  *sched.Task
	dirty []dirty
}

type dirty struct {
	kind, name string
	cause      int
}

type pod struct {
	sim.Pod
	latest *seam.Object
	// sandbox is nil while the pod is terminating, and just after a reboot.
	sandbox *sandbox
}

// sandbox is a pod's namespace, from before its ADD to after its DEL.
type sandbox struct {
	id      string
	pod     *seam.Object
	node    *node
	process *process
	netns   *cluster.Sandbox
	// owner is nil once the pod no longer wants this sandbox.
	owner   *pod
	gone    bool
	network string
	addrs   []netip.Addr
	// disturbed is the last event at which a step touched it.
	disturbed int

	calls
}

func (r *Run) startKubelet() {
	k := &r.kubelet
	k.run = r
	k.task = r.sched.Go(kubeletName, "", func() {
		for {
			for len(k.dirty) > 0 {
				next := k.dirty[0]
				k.dirty = k.dirty[1:]
				if err := k.sync(next); err != nil {
					r.sched.Abort(err)
				}
			}
			r.sched.Park()
		}
	})
}

func (k *kubelet) mark(kind, name string) { k.markCaused(kind, name, k.run.cause) }

func (k *kubelet) markCaused(kind, name string, cause int) {
	if kind == seam.KindPod || kind == seam.KindNode {
		k.dirty = append(k.dirty, dirty{kind, name, cause})
		k.run.sched.Wake(k.task)
	}
}

func (k *kubelet) sync(d dirty) error {
	k.run.writer, k.run.cause = kubeletName, d.cause
	if d.kind == seam.KindNode {
		return k.run.syncNode(d.name)
	}
	return k.run.syncPod(d.name, d.cause)
}

func (r *Run) syncPod(name string, cause int) error {
	o, p := r.Get(seam.KindPod, name), r.pods.get(name)
	if p != nil && (o == nil || o.UID != p.latest.UID) {
		r.retire(p, cause)
		r.pods.remove(name)
		r.generation++
		p = nil
	}
	if o == nil {
		return nil
	}
	if p == nil {
		p = &pod{Pod: sim.Pod{Name: name, Node: seam.Spec[seam.PodSpec](o).Node, Object: o}, latest: o}
		r.pods.add(name, p)
		r.generation++
	}
	switch sb := p.sandbox; {
	case o.Terminating:
		r.retire(p, cause)
		r.publish(p, "Terminating")
	case sb == nil:
		return r.addSandbox(p, cause)
	default:
		r.publish(p, seam.Status[seam.PodStatus](o).Reason)
		r.nudge(sb, cause)
	}
	return nil
}

func (r *Run) addSandbox(p *pod, cause int) (err error) {
	n := r.nodes.get(p.Node)
	if n == nil {
		return fmt.Errorf("pod/%s is on node/%s, which does not exist", p.Name, p.Node)
	}
	process := r.process(cniPrefix + p.Name)
	process.made++
	sb := &sandbox{id: p.Name + "." + strconv.Itoa(process.made), pod: p.latest, node: n, process: process, owner: p}
	// The prober names places after sandboxes, so an old one is never taken for the pod's new one.
	if sb.netns, err = n.machine.AddSandbox(sb.id, sb.id); err != nil {
		return fmt.Errorf("make a sandbox for pod/%s: %w", p.Name, err)
	}
	r.sandboxes[sb.id] = sb
	n.sandboxes = append(n.sandboxes, sb)
	process.addSandbox(sb)
	p.sandbox, p.Sandbox = sb, sb.id
	r.generation++
	r.publish(p, "")
	r.kick(sb, cause)
	return nil
}

func (p *process) addSandbox(sb *sandbox) {
	if older := len(p.sandboxes) - 1; older > 0 {
		spent := func(sb *sandbox) bool { return sb.gone && sb.task == nil }
		p.sandboxes = append(slices.DeleteFunc(slices.Clone(p.sandboxes[:older]), spent), p.sandboxes[older])
	}
	p.sandboxes = append(p.sandboxes, sb)
}

// retire takes a pod's sandbox from it, to be deleted.
func (r *Run) retire(p *pod, cause int) {
	if sb := p.sandbox; sb != nil {
		r.disown(sb)
		sb.failures = 0
		r.kick(sb, cause)
	}
}

func (r *Run) disown(sb *sandbox) {
	if p := sb.owner; p != nil {
		r.refreshPods()
		r.setRunning(sb, false)
		sb.pod, sb.owner, p.sandbox = p.latest, nil, nil
	}
}

// forget drops a sandbox whose namespace is gone, or about to go.
func (r *Run) forget(sb *sandbox) {
	r.disown(sb)
	sb.cancelRetry()
	sb.gone, sb.waiting = true, false
	r.index(sb, nil)
	delete(r.sandboxes, sb.id)
	sb.node.sandboxes = slices.DeleteFunc(sb.node.sandboxes, func(o *sandbox) bool { return o == sb })
	sb.node.wrote(string(kernel.Links), string(kernel.Routes), string(kernel.Neighbors))
}

// setRunning keeps the ground truth: which sandbox really holds which address.
func (r *Run) setRunning(sb *sandbox, running bool) {
	p := sb.owner
	r.generation++
	p.Running, p.IP, p.IPv6 = running, netip.Addr{}, netip.Addr{}
	if running {
		p.IP, p.IPv6 = sb.netns.Addrs()
		r.index(sb, slices.DeleteFunc([]netip.Addr{p.IP, p.IPv6}, func(a netip.Addr) bool { return !a.IsValid() }))
	}
}

func (r *Run) index(sb *sandbox, addrs []netip.Addr) {
	for _, addr := range sb.addrs {
		r.byAddress[addr] = slices.DeleteFunc(r.byAddress[addr], func(o *sandbox) bool { return o == sb })
	}
	sb.addrs = addrs
	for _, addr := range addrs {
		r.byAddress[addr] = append(r.byAddress[addr], sb)
	}
}

// publish writes a pod's status, if that is not what it should be.
func (r *Run) publish(p *pod, reason string) {
	o := r.Get(seam.KindPod, p.Name)
	n := r.nodes.get(p.Node)
	if o == nil || o.UID != p.latest.UID || n == nil {
		return
	}
	status := seam.PodStatus{
		Phase: seam.Pending, Reason: reason, IP: p.IP, IPv6: p.IPv6,
		HostIP: n.addresses.IP, HostIPv6: n.addresses.IPv6, Sandbox: p.Sandbox,
	}
	if p.Running {
		status.Phase, status.Reason = seam.Running, ""
	}
	if status == seam.Status[seam.PodStatus](o) {
		return
	}
	writer := r.writer
	r.writer = kubeletName
	if _, err := r.store.Update(seam.WithStatus(o, status)); err != nil {
		r.sched.Abort(err)
	}
	r.writer = writer
}
