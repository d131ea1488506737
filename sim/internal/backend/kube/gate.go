package kube

import (
	"strings"
	"syscall"

	"github.com/netchurn/netchurn/internal/lab/apiproxy"
	"github.com/netchurn/netchurn/internal/lab/intercept"
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/internal/backend"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// fault is the gates' copy of an armed fault. The runner's own follows it when the inbox is drained.
type fault struct {
	backend.Fault
	original *backend.Fault
}

func (c *ControlPlane) Arm(f *backend.Fault) {
	if !c.isReal(f.Process) {
		c.ControlPlane.Arm(f)
		return
	}
	p := c.process(f.Process)
	c.mu.Lock()
	defer c.mu.Unlock()
	p.faults = append(p.faults, &fault{*f, f})
}

func (c *ControlPlane) disarm(p *process, which func(*fault) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range p.faults {
		f.Disarmed = f.Disarmed || which(f)
	}
}

// gate comes before every operation of the instance, which may pause or die here. It returns
// the fault that fails the operation, if any.
func (in *instance) gate(read bool, target ref.Ref, key string) (failure *fault, alive bool) {
	<-in.started
	in.plane.mu.Lock()
	defer in.plane.mu.Unlock()
	if in.blockWhilePaused(); in.ending || in.killed {
		return nil, !in.killed
	}
	crash, pause := false, false
	for _, f := range in.process.faults {
		if f.Type != scenario.FailCall && f.Trips(read, target) {
			crash, pause = crash || f.Type == scenario.Crash, pause || f.Type == scenario.Pause
		}
	}
	switch {
	case crash:
		in.reportLocked(trace.Event{Type: trace.Crash, Target: target, Key: key})
		in.kill()
	case pause:
		in.reportLocked(trace.Event{Type: trace.Pause, Target: target, Key: key})
		in.paused = true
		in.daemon.Freeze()
		in.blockWhilePaused()
	}
	if in.killed {
		return nil, false
	}
	for _, f := range in.process.faults {
		if f.Type == scenario.FailCall && f.Trips(read, target) {
			failure = f
		}
	}
	if failure != nil {
		in.failures.add(in.launch.Periods.Retry)
		in.reportLocked(trace.Event{Type: failedType(read), Target: target, Key: key, Detail: failure.Err(target, key).Error()})
	}
	return failure, true
}

func failedType(read bool) trace.Type {
	if read {
		return trace.FailedRead
	}
	return trace.Failed
}

func (in *instance) blockWhilePaused() {
	for in.paused {
		in.plane.resumed.Wait()
	}
}

// resume reports whether the instance was paused.
func (in *instance) resume() bool {
	in.plane.mu.Lock()
	defer in.plane.mu.Unlock()
	if !in.paused {
		return false
	}
	in.paused = false
	in.daemon.Thaw()
	in.plane.resumed.Broadcast()
	return true
}

func (in *instance) gateRequest(r apiproxy.Request) apiproxy.Verdict {
	failure, alive := in.gate(!r.Verb.IsWrite(), in.plane.mirror.targetOf(r.Resource), r.Name)
	switch {
	case !alive:
		return apiproxy.Drop
	case failure == nil:
		return apiproxy.Pass
	case failure.LosesReply():
		return apiproxy.LostReply
	case failure.Error == "conflict":
		return apiproxy.Conflict
	case failure.Error == "full":
		return apiproxy.Full
	}
	return apiproxy.Timeout
}

func (in *instance) gateOperation(op intercept.Operation) intercept.Verdict {
	target := ref.Table(in.tableOf(op))
	failure, alive := in.gate(op.Read, target, op.Key)
	if !alive {
		return intercept.Verdict{Errno: syscall.ECANCELED}
	}
	if !op.Read && (failure == nil || failure.LosesReply()) {
		e := trace.Event{Type: trace.Put, Target: target, Key: op.Key, Detail: op.Detail}
		if op.Delete {
			e.Type = trace.Remove
		}
		in.report(e)
	}
	if failure == nil {
		return intercept.Verdict{}
	}
	return intercept.Verdict{Errno: errnoOf(failure, op), Apply: failure.LosesReply()}
}

// errnoOf never gives EEXIST or ENOENT, which a program may rightly take for success.
func errnoOf(f *fault, op intercept.Operation) syscall.Errno {
	switch {
	case f.Error == "conflict":
		return syscall.EBUSY
	case f.Error == "full" && op.BPFMap:
		return syscall.E2BIG
	case f.Error == "full":
		return syscall.ENOSPC
	}
	return syscall.ETIMEDOUT
}

// tableOf gives a BPF map its declared name, of which the kernel keeps only the start.
func (in *instance) tableOf(op intercept.Operation) string {
	const kept = 15
	for _, name := range in.process.agent.Maps {
		if op.BPFMap && len(op.Table) == kept && strings.HasPrefix(name, op.Table) {
			return name
		}
	}
	return op.Table
}
