package runner

import (
	"cmp"
	"time"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// deletePod carries out the verb delete for a pod. A second delete can only shorten the grace.
func (k *kubelet) deletePod(o *seam.Object, d scenario.PodDeletion) error {
	s := k.stateOf(o)
	if !o.Terminating || d.Grace < s.grace {
		s.grace = d.Grace
	}
	s.shortened = s.shortened || s.cancelGrace != nil && k.world.Now()+d.Grace < s.graceEnds
	if o.Terminating && s.graceful {
		k.mark(o, k.world.Trace.Cause)
	}
	if d.Force {
		return k.control.Writer().Delete(o)
	}
	s.graceful = s.graceful || !o.Terminating
	return k.control.Writer().Terminate(o)
}

// inGrace reports whether a deleted pod may keep its network. Its grace begins at the first call.
func (k *kubelet) inGrace(p *world.Pod, s *podState) bool {
	if s.shortened && k.reachesAPI(k.world.Machine(p.Node), p.Name) {
		if s.shortened = false; k.world.Now()+s.grace < s.graceEnds {
			s.cancelGrace()
			s.cancelGrace = nil
		}
	}
	if s.cancelGrace == nil && s.grace > 0 && p.Running {
		o, cause := p.Latest, k.world.Trace.Cause
		s.graceEnds, s.cancelGrace = k.world.Now()+s.grace, k.control.After(s.grace, func() { k.mark(o, cause) })
	}
	return p.Running && s.cancelGrace != nil && k.world.Now() < s.graceEnds
}

// longestGrace is the time until no pod is left in its grace.
func (k *kubelet) longestGrace() (longest time.Duration) {
	for _, s := range k.pods {
		if s.cancelGrace != nil && s.final.Phase == "" {
			longest = max(longest, s.graceEnds-k.world.Now())
		}
	}
	return longest
}

// finish carries out the verb finish.
func (k *kubelet) finish(name string) error {
	p, err := k.world.RunningPod(name)
	if err == nil {
		k.stopPod(p, k.stateOf(p.Latest), k.world.Trace.Cause)
	}
	return err
}

// stopPod begins to tear down a pod whose object stays meanwhile, with its status as it is.
func (k *kubelet) stopPod(p *world.Pod, s *podState, cause int) {
	last := seam.Status[seam.PodStatus](p.Latest)
	s.final = seam.PodStatus{Phase: seam.Failed, IP: cmp.Or(p.IP, last.IP), IPv6: cmp.Or(p.IPv6, last.IPv6), HostIP: last.HostIP, HostIPv6: last.HostIPv6}
	if p.Running {
		s.final.Phase = seam.Succeeded
	}
	s.leaving = cmp.Or(p.Current, s.leaving)
	k.deleteSandbox(p, cause)
	k.world.RemovePod(p)
}

// endPod gives a stopped pod its final phase once DEL has succeeded, and lets a deleted one go.
func (k *kubelet) endPod(o *seam.Object, s *podState, n *world.Node) error {
	if s.awaitsDel() || !k.reachesAPI(n, o.Name) {
		return nil
	}
	delete(k.pods, o.Name)
	// What the pod had claimed may pass to another now.
	k.oracle.StepChanges(seam.Event{Old: o})
	o, err := k.control.Writer().Update(seam.WithStatus(o, s.final))
	if err != nil || !o.Terminating {
		return err
	}
	return k.control.Writer().Delete(o)
}
