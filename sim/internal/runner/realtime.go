package runner

import (
	"maps"
	"slices"
	"time"

	"github.com/netchurn/netchurn/internal/lab/probe"
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/oracle"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/service"
)

// keepAliveEvery is well within the 30 s for which Linux tracks a UDP flow that has had no answer.
const keepAliveEvery = 10 * time.Second

// giveRealTime lets the kubelet's timers end at once, since they are the harness's own,
// and then waits out the agents' periods. A pod that has waited for an agent gets its
// network only after those, and then the agents get them again.
func (r *Run) giveRealTime() error {
	if err := inTurn(r.deleteNodesWithoutMachine, r.skipKubeletTimers, r.awaitPeriods); err != nil {
		return err
	}
	before := r.control.Objects().Version(seam.KindPod)
	if err := r.skipKubeletTimers(); err != nil || r.control.Objects().Version(seam.KindPod) == before {
		return err
	}
	return r.awaitPeriods()
}

func (r *Run) skipKubeletTimers() error {
	timers := r.kubelet.longestGrace()
	if len(r.collections) > 0 {
		timers += collectionDelay
	}
	return r.real.SkipAhead(r.world.Context(), timers, retryPatience)
}

// awaitPeriods keeps the open flows in use meanwhile, or a wrong entry for one would age out.
func (r *Run) awaitPeriods() error {
	left := r.real.Periods() + r.options.Patience
	r.announce("converge: wait " + left.Round(100*time.Millisecond).String() + " for the agents' periods")
	for ; left > 0; left -= keepAliveEvery {
		r.oracle.Settled()
		if err := r.oracle.KeepAlive(r.sender.openFlows()); err != nil {
			return err
		}
		began := r.control.Now()
		err := r.advance(min(left, keepAliveEvery))
		if r.waited += r.control.Now() - began; err != nil {
			return err
		}
	}
	return nil
}

// openFlows returns the UDP flows that no step has closed, in the order of their names.
func (s *sender) openFlows() (flows []oracle.Flow) {
	for _, name := range slices.Sorted(maps.Keys(s.flows)) {
		out := s.flows[name].out
		if from, err := s.world.Sender(out.from); err == nil && out.send.Protocol == probe.UDP {
			out.send.Size, out.send.Reply = 0, false
			flows = append(flows, oracle.Flow{From: from, Send: out.send})
		}
	}
	return flows
}

func (s *sender) isService(to ref.Ref) bool {
	return to.Kind == ref.KindService && len(s.world.Scenario.Agents) > 0
}

// chooseServicePort takes the first of a Service's ports that fits what the step gives.
func chooseServicePort(o *seam.Object, step *scenario.Send, send *probe.Send) {
	for _, p := range service.PortsOf(o) {
		if (step.Port == 0 || step.Port == p.Port) && (step.Protocol == "" || step.Protocol == p.Protocol) {
			send.Port, send.Protocol = p.Port, p.Protocol
			return
		}
	}
}
