package usercni

import (
	"slices"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

var errHostPortInUse = &seam.WaitError{Reason: "HostPortInUse"}

// refusals holds the sandboxes that have never been admitted. It is the state of a run,
// since a DEL may come after a reboot.
type refusals struct{ sandboxes []string }

func (r *refusals) has(sandbox string) bool { return slices.Contains(r.sandboxes, sandbox) }

// admission keeps a pod from the plugins while another on its node has one of its host
// ports. A kubelet does not admit such a pod, so plugins need not cope with it.
type admission struct {
	next    seam.CNI
	runtime *runtime
	world   sim.World
}

// admittedPod holds its host ports from one sandbox to the next, and until the last is gone.
type admittedPod struct {
	name, sandbox string
	ports         hostPorts
}

func (a *admission) Add(call seam.Call) error {
	ports, refused := seam.Spec[podSpec](call.Pod).HostPorts, sim.State[refusals](a.world)
	_, admitted := a.runtime.admitted[call.Pod.UID]
	refused.sandboxes = slices.DeleteFunc(refused.sandboxes, func(id string) bool { return id == call.Sandbox })
	if !admitted && a.runtime.portInUse(a.world, call.Pod) {
		refused.sandboxes = append(refused.sandboxes, call.Sandbox)
		return errHostPortInUse
	}
	if len(ports) > 0 {
		a.runtime.admitted[call.Pod.UID] = admittedPod{call.Pod.Name, call.Sandbox, ports}
	}
	return a.next.Add(call)
}

func (a *admission) Del(call seam.Call) error {
	if sim.State[refusals](a.world).has(call.Sandbox) {
		return nil
	}
	return a.next.Del(call)
}

func (a *admission) Check(call seam.Call) error {
	if sim.State[refusals](a.world).has(call.Sandbox) {
		return errHostPortInUse
	}
	return a.next.Check(call)
}

// portInUse reports whether another pod holds one of a pod's ports.
func (r *runtime) portInUse(w sim.World, pod *seam.Object) bool {
	for uid, holder := range r.admitted {
		live := w.Pod(holder.name)
		holds := r.alive(holder.sandbox) || live != nil && live.Object.UID == uid && !live.Object.Terminating
		if uid != pod.UID && holds && slices.ContainsFunc(seam.Spec[podSpec](pod).HostPorts, holder.ports.clash) {
			return true
		}
	}
	return false
}

func waitsForHostPort(w sim.World, pod *sim.Pod) bool {
	r, err := runtimeOf(w.Node(pod.Node).Machine())
	return err == nil && r.portInUse(w, pod.Object)
}
