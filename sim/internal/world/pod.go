package world

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

// Pod is what really runs for a pod object.
type Pod struct {
	sim.Pod
	// Latest is the object as it is now. sim.Pod.Object follows it when pods are next read.
	Latest *seam.Object
	// Current is the pod's sandbox. It is nil while the pod is terminating, and between two sandboxes.
	Current *Sandbox
	// Line is that of the step during which the pod appeared.
	Line int
	ran  bool
	// stale means that the pod is among podChanges.stale.
	stale bool
}

func byName(a, b *Pod) int { return cmp.Compare(a.Name, b.Name) }

// Sandbox is a pod's network namespace, from before its ADD to after its DEL.
type Sandbox struct {
	ID    string
	Node  *Node
	Netns *cluster.Sandbox
	// Object is the pod as the kubelet last saw it.
	Object *seam.Object
	// Owner is nil once the pod no longer wants this sandbox.
	Owner *Pod
	// Dead means that the namespace has been destroyed ahead of its DEL, and Gone that the
	// kubelet is done with the sandbox.
	Dead, Gone bool
	// Network is that of the pod, which the sandbox keeps when the pod leaves it.
	Network string
	// LastError is why the kubelet's last CNI call failed, or "".
	LastError string
	// RunningSince is the event at which its pod last began to run.
	RunningSince int

	// made orders sandboxes by age.
	made  int64
	addrs []netip.Addr
	// linkWritten is when its row of links was last written.
	linkWritten Moment
}

// AllPods returns the pods, in name order.
func (w *World) AllPods() []*Pod {
	w.refreshPods()
	return w.pods.Values()
}

// PodCount is the number of pods.
func (w *World) PodCount() int { return w.pods.Len() }

// FindPod returns nil if there is no such pod. It does not refresh the pod's Object and Network.
func (w *World) FindPod(name string) *Pod { return w.pods.Get(name) }

func (w *World) Pods() []*sim.Pod {
	if pods := w.AllPods(); w.podList == nil {
		w.podList = make([]*sim.Pod, len(pods))
		for i, p := range pods {
			w.podList[i] = &p.Pod
		}
	}
	return w.podList
}

func (w *World) Pod(name string) *sim.Pod {
	w.refreshPods()
	if p := w.FindPod(name); p != nil {
		return &p.Pod
	}
	return nil
}

// RunningPod returns the pod, or why it cannot send or receive.
func (w *World) RunningPod(name string) (*Pod, error) {
	w.refreshPods()
	p := w.FindPod(name)
	switch {
	case p == nil:
		return nil, fmt.Errorf("pod/%s %s", name, w.whyNoPod(name))
	case p.Running:
		return p, nil
	case p.Object.Terminating:
		return nil, fmt.Errorf("pod/%s is terminating", name)
	}
	why := seam.Status[seam.PodStatus](p.Object).Reason
	if p.Current != nil && p.Current.LastError != "" {
		why += ": " + p.Current.LastError
	}
	return nil, fmt.Errorf("pod/%s is Pending (%s)", name, cmp.Or(why, "its ADD has not finished"))
}

func (w *World) whyNoPod(name string) string {
	switch o := w.Get(seam.KindPod, name); {
	case o == nil:
		return "does not exist"
	case o.Terminating:
		return "is terminating"
	case seam.Finished(o):
		return "has finished"
	case w.Machine(seam.Spec[seam.PodSpec](o).Node) == nil:
		return "has no machine"
	case seam.Status[seam.PodStatus](o).Sandbox == "":
		return "has not started"
	}
	return "is finishing"
}

// AddPod adds a pod that has no sandbox yet.
func (w *World) AddPod(o *seam.Object) *Pod {
	p := &Pod{Pod: sim.Pod{Name: o.Name, Node: seam.Spec[seam.PodSpec](o).Node, Object: o}, Latest: o, Line: w.Trace.Line}
	w.pods.Set(p.Name, p)
	w.podList = nil
	w.touch(p)
	return p
}

// RemovePod takes out a pod that has left its sandbox.
func (w *World) RemovePod(p *Pod) {
	w.pods.Delete(p.Name)
	w.podList = nil
	w.touch(p)
	if !p.ran {
		w.goneUnrun = append(w.goneUnrun, p)
	}
}

// PodsThatNeverRan includes those that are gone.
func (w *World) PodsThatNeverRan() []*Pod {
	return slices.DeleteFunc(slices.Concat(w.goneUnrun, w.AllPods()), func(p *Pod) bool { return p.ran })
}

// AddSandbox gives a pod a new, empty namespace.
func (w *World) AddSandbox(p *Pod, id string) (_ *Sandbox, err error) {
	sb := &Sandbox{ID: id, Node: w.Machine(p.Node), Object: p.Latest, Owner: p}
	if sb.Node == nil {
		return nil, fmt.Errorf("pod/%s is on node/%s, which does not exist", p.Name, p.Node)
	}
	// The lab names the place after the sandbox, so an old one is never taken for the pod's new one.
	if sb.Netns, err = sb.Node.Host.AddSandbox(id, id); err != nil {
		return nil, fmt.Errorf("make a sandbox for pod/%s: %w", p.Name, err)
	}
	w.sandboxes[id] = sb
	sb.Node.Sandboxes = append(sb.Node.Sandboxes, sb)
	sb.Node.NotRunning = append(sb.Node.NotRunning, sb)
	p.Current, p.Sandbox = sb, id
	w.touch(p)
	sb.made = w.changes
	return sb, nil
}

// SandboxAt returns the sandbox at a place as the lab names it, or nil.
func (w *World) SandboxAt(place string) *Sandbox {
	if at := ref.Parse(place); at.Kind == ref.KindPod {
		return w.sandboxes[at.Name]
	}
	return nil
}

// PodPlace renames a sandbox's place after its pod. One that its pod has left keeps its name.
func (w *World) PodPlace(place string) string {
	if sb := w.SandboxAt(place); sb != nil && sb.Owner != nil {
		return ref.Pod(sb.Owner.Name).String()
	}
	return place
}

// SandboxesWith returns the sandboxes that were given an address, in any network.
func (w *World) SandboxesWith(addr netip.Addr) []*Sandbox { return w.byAddress[addr] }

// SetRunning records whether the sandbox's pod has its network, and with which addresses.
func (sb *Sandbox) SetRunning(running bool) {
	p := sb.Owner
	sb.Node.world.touch(p)
	sb.setNotRunning(!running)
	if running && !p.Running {
		p.ran, sb.RunningSince = true, sb.Node.world.Trace.Latest()
	}
	p.Running, p.IP, p.IPv6 = running, netip.Addr{}, netip.Addr{}
	if running {
		p.IP, p.IPv6 = sb.Netns.Addrs()
		sb.index(slices.DeleteFunc([]netip.Addr{p.IP, p.IPv6}, func(a netip.Addr) bool { return !a.IsValid() }))
	}
}

// Disown parts a sandbox from its pod. The sandbox stays until it is forgotten.
func (sb *Sandbox) Disown() {
	if p := sb.Owner; p != nil {
		sb.Node.world.refreshPods()
		sb.SetRunning(false)
		sb.Object, sb.Owner, p.Current = p.Latest, nil, nil
	}
}

// Die parts a sandbox from its pod, and from its addresses. The caller destroys its namespace.
func (sb *Sandbox) Die() {
	sb.Disown()
	sb.Dead = true
	sb.index(nil)
	sb.Node.bumpVersions(machineTables...)
}

// Forget takes out a sandbox whose namespace is gone, or about to go.
func (sb *Sandbox) Forget() {
	n := sb.Node
	sb.Disown()
	sb.Gone = true
	sb.index(nil)
	sb.setNotRunning(false)
	delete(n.world.sandboxes, sb.ID)
	n.Sandboxes = slices.DeleteFunc(n.Sandboxes, func(o *Sandbox) bool { return o == sb })
	n.bumpVersions(machineTables...)
}

// setNotRunning enters the sandbox in its node's NotRunning, or takes it out.
func (sb *Sandbox) setNotRunning(wanted bool) {
	n := sb.Node
	i, found := slices.BinarySearchFunc(n.NotRunning, sb.made, func(o *Sandbox, made int64) int { return cmp.Compare(o.made, made) })
	if wanted && !found {
		n.NotRunning = slices.Insert(n.NotRunning, i, sb)
	} else if found && !wanted {
		n.NotRunning = slices.Delete(n.NotRunning, i, i+1)
	}
}

func (sb *Sandbox) index(addrs []netip.Addr) {
	byAddress := sb.Node.world.byAddress
	for _, addr := range sb.addrs {
		byAddress[addr] = slices.DeleteFunc(byAddress[addr], func(o *Sandbox) bool { return o == sb })
	}
	sb.addrs = addrs
	for _, addr := range addrs {
		byAddress[addr] = append(byAddress[addr], sb)
	}
}
