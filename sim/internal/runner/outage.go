package runner

import (
	"maps"
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/trace"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// signalAPI stops, starts or restarts the API.
func (r *Run) signalAPI(signal scenario.SignalType) error {
	if signal != scenario.Start {
		if err := r.setAPIDown(true, trace.Stop); err != nil || signal == scenario.Stop {
			return err
		}
	}
	return r.setAPIDown(false, trace.Start)
}

func (r *Run) setAPIDown(down bool, event trace.Type) error {
	if r.world.APIDown == down {
		return nil
	}
	r.world.APIDown = down
	r.trace.Record(trace.Event{Cause: r.trace.Cause, Actor: ref.APIServer, Type: event})
	return r.followReach()
}

// followReach comes after a change in who can reach the API. The kubelet catches up
// before any process can, so that none finds a sandbox which its pod does not name.
func (r *Run) followReach() error {
	writer, cause := r.trace.Writer, r.trace.Cause
	err := inTurn(r.collectOverdue, r.kubelet.catchUp)
	r.trace.Writer, r.trace.Cause = writer, cause
	r.control.FollowReach()
	return err
}

// offlineWork is what the kubelet has put off on the nodes that cannot reach the API.
type offlineWork struct {
	pods map[string]bool
	// dels are the sandboxes of pods whose removal it has not heard of.
	dels []*cniCalls
}

// reachesAPI reports whether a node can reach the API. If not, the pod is looked at again once it can.
func (k *kubelet) reachesAPI(n *world.Node, pod string) bool {
	if k.world.ReachesAPI(n) {
		return true
	}
	if k.offline.pods == nil {
		k.offline.pods = map[string]bool{}
	}
	k.offline.pods[pod], n.KubeletBehind = true, true
	return false
}

func (k *kubelet) postponeDel(c *cniCalls) {
	c.Sandbox.Disown()
	c.stopRetry()
	c.failures, c.due, c.waiting = 0, false, false
	k.offline.dels = append(k.offline.dels, c)
}

// catchUp does the work that was put off. What must still wait is put off again.
func (k *kubelet) catchUp() error {
	work, cause := k.offline, k.world.Trace.Cause
	k.offline = offlineWork{}
	for _, n := range k.world.Machines() {
		n.KubeletBehind = false
	}
	for _, c := range work.dels {
		if k.world.ReachesAPI(c.Sandbox.Node) {
			c.callNow(cause)
		} else if !c.Sandbox.Gone {
			k.offline.dels = append(k.offline.dels, c)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(work.pods)) {
		if err := k.sync(change{ref.Pod(name), cause}); err != nil {
			return err
		}
	}
	return nil
}
