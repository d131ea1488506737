package runner

import (
	"errors"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/backend"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/trace"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// The reasons of a pending pod that the kubelet gives itself.
const (
	reasonFailed = "CNIFailed"
	reasonDown   = "SandboxDown"
)

// cniCalls makes the CNI calls of one sandbox, which never overlap.
type cniCalls struct {
	backend.Job
	kubelet *kubelet
	// running means that the job has been started, and has not ended.
	running bool
	// due means that the kubelet wants its own call made.
	due bool
	// extra are the calls that steps asked for. They go first.
	extra []*extraCall
	// waiting means that the last call lacked something, and is made again when the pod
	// or the agent changes. changed means that one did while a call was in flight.
	waiting, changed bool
	failures         int
	// adding means that the kubelet's own ADD is in flight. abandoned means that one has
	// failed, so that the sandbox gets one DEL, and its pod a new sandbox.
	adding, abandoned bool
	// cancelRetry is set while a failed call waits for its next try.
	cancelRetry func()
}

func newCNICalls(k *kubelet, sb *world.Sandbox) *cniCalls {
	c := &cniCalls{kubelet: k}
	c.Job = backend.Job{Sandbox: sb, Run: c.run, Killed: c.killed}
	return c
}

// needed returns the call that the sandbox needs, or "".
func (c *cniCalls) needed() scenario.Command {
	switch sb := c.Sandbox; {
	case sb.Gone, sb.Owner != nil && sb.Owner.Running:
		return ""
	case sb.Owner == nil, c.abandoned:
		return scenario.CommandDel
	}
	return scenario.CommandAdd
}

// callNow makes the call that the sandbox needs, with no back-off.
func (c *cniCalls) callNow(cause int) {
	c.stopRetry()
	if c.due, c.waiting = c.needed() != "", false; c.due {
		c.start(cause)
	}
}

func (c *cniCalls) retryIfWaiting(cause int) {
	if c.waiting {
		c.callNow(cause)
	} else if c.running {
		c.changed = true
	}
}

func (c *cniCalls) retryLater(reason string) {
	c.stopRetry()
	c.failures++
	cause := c.Cause
	c.cancelRetry = c.kubelet.control.RetryCNI(c.Sandbox.Object.Name, backend.Backoff(c.failures), func() { c.callNow(cause) })
	c.reportPending(reason)
}

func (c *cniCalls) stopRetry() {
	if c.cancelRetry != nil {
		c.cancelRetry()
		c.cancelRetry = nil
	}
}

func (c *cniCalls) start(cause int) {
	if !c.running {
		c.Cause = cause
		c.running = c.kubelet.control.StartJob(&c.Job)
	}
}

func (c *cniCalls) run(cni backend.CNI) {
	for c.due || len(c.extra) > 0 {
		if len(c.extra) > 0 {
			c.makeExtraCall(cni)
		} else {
			c.makeDueCall(cni)
		}
	}
	c.running = false
}

// killed gives up the call in flight. The start of the process that died brings the next try.
func (c *cniCalls) killed() {
	for _, call := range c.extra {
		call.done, call.err = true, errors.New("the call was killed")
	}
	c.abandoned, c.adding = c.abandoned || c.adding && c.kubelet.defaults.NewSandbox, false
	c.running, c.extra, c.due, c.waiting = false, nil, false, c.needed() != ""
}

func (c *cniCalls) makeDueCall(cni backend.CNI) {
	command, sb := c.needed(), c.Sandbox
	if c.due, c.changed = false, false; command == "" {
		return
	}
	cni.Yield()
	c.adding = command == scenario.CommandAdd
	err := c.call(cni, command)
	c.adding = false
	var stuck error
	switch wait, waits := errors.AsType[*seam.WaitError](err); {
	case c.needed() != command:
		// The pod went during its ADD.
	case c.abandoned && sb.Owner != nil && !waits:
		stuck = c.kubelet.replaceSandbox(c)
	case err == nil && command == scenario.CommandDel:
		stuck = c.kubelet.removeSandbox(c)
	case err == nil:
		c.reportRunning()
	case waits:
		c.waiting, c.due, sb.LastError = !c.changed, c.changed, ""
		c.reportPending(wait.Reason)
	case command == scenario.CommandAdd && c.kubelet.defaults.NewSandbox:
		sb.LastError, c.abandoned, c.due = err.Error(), true, true
		c.reportPending(reasonFailed)
	default:
		sb.LastError = err.Error()
		c.retryLater(reasonFailed)
	}
	if stuck != nil {
		c.kubelet.control.Abort(stuck)
	}
}

// call makes one call, and traces it.
func (c *cniCalls) call(cni backend.CNI, command scenario.Command) error {
	w, sb := c.kubelet.world, c.Sandbox
	event := trace.Event{
		Cause: c.Cause, Actor: ref.CNI(sb.Object.Name), Node: sb.Node.Name(),
		Type: trace.Call, Target: ref.Ref{Kind: string(command)}, Key: sb.ID,
	}
	c.Cause = w.Trace.Record(event)
	if sb.Owner != nil {
		sb.Object = sb.Owner.Latest
	}
	err := cni.Call(command, seam.Call{Pod: sb.Object, Sandbox: sb.ID})
	if err == nil && command == scenario.CommandAdd && !sb.Gone && !sb.Dead {
		err = sb.Netns.AdoptAny()
	}
	event.Cause, event.Type, event.Detail = c.Cause, trace.Return, trace.Succeeded
	if err != nil {
		event.Detail = err.Error()
		activity := w.Activity(event.Actor)
		activity.Logged = append(activity.Logged, "error: "+event.Detail)
	}
	w.Trace.Cause = w.Trace.Record(event)
	return err
}

func (c *cniCalls) reportRunning() {
	c.stopRetry()
	c.failures, c.waiting, c.abandoned, c.Sandbox.LastError = 0, false, false, ""
	c.Sandbox.SetRunning(true)
	c.kubelet.writeStatus(c.Sandbox.Owner, "")
}

func (c *cniCalls) reportPending(reason string) {
	if owner := c.Sandbox.Owner; owner != nil {
		c.kubelet.writeStatus(owner, reason)
	}
}

// forget ends the kubelet's own calls for a sandbox that is gone, or about to go.
func (c *cniCalls) forget() {
	c.Sandbox.Forget()
	c.stopRetry()
	c.waiting = false
	delete(c.kubelet.calls, c.Sandbox)
}
