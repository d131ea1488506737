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
	refused *refusals
}

func (a *admission) Add(call seam.Call) error {
	ports := seam.Spec[podSpec](call.Pod).HostPorts
	_, admitted := a.runtime.hostPorts[call.Sandbox]
	a.refused.sandboxes = slices.DeleteFunc(a.refused.sandboxes, func(id string) bool { return id == call.Sandbox })
	if !admitted && a.runtime.portInUse(call.Sandbox, ports) {
		a.refused.sandboxes = append(a.refused.sandboxes, call.Sandbox)
		return errHostPortInUse
	}
	if len(ports) > 0 {
		a.runtime.hostPorts[call.Sandbox] = ports
	}
	return a.next.Add(call)
}

func (a *admission) Del(call seam.Call) error {
	if a.refused.has(call.Sandbox) {
		return nil
	}
	return a.next.Del(call)
}

func (a *admission) Check(call seam.Call) error {
	if a.refused.has(call.Sandbox) {
		return errHostPortInUse
	}
	return a.next.Check(call)
}

// portInUse reports whether another live sandbox has one of the ports.
func (r *runtime) portInUse(sandbox string, ports hostPorts) bool {
	for holder, held := range r.hostPorts {
		if holder != sandbox && r.alive(holder) && slices.ContainsFunc(ports, held.clash) {
			return true
		}
	}
	return false
}

func waitsForHostPort(w sim.World, pod *sim.Pod) bool {
	r, err := runtimeOf(w.Node(pod.Node).Machine())
	return err == nil && r.portInUse(pod.Sandbox, seam.Spec[podSpec](pod.Object).HostPorts)
}
