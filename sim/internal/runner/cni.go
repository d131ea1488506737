package runner

import (
	"errors"
	"slices"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/backend/virtual/sched"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// The reasons of a pending pod that the kubelet gives itself.
const (
	reasonAgentDown = "AgentDown"
	reasonFailed    = "CNIFailed"
	reasonDown      = "SandboxDown"
)

// calls is the state of the CNI calls for one sandbox, which never overlap.
type calls struct {
	task *sched.Task
	// serving is the agent that the call in flight is talking to.
	serving *life
	cause   int
	// due means that the kubelet wants its own call made.
	due bool
	// extra are the calls that steps asked for.
	extra []*extraCall
	// waiting means that the last call waits for the agent; nudged, that
	// something changed while a call was in flight.
	waiting, nudged bool
	failures        int
	retry           func()
	lastError       string
}

func (sb *sandbox) busy() bool { return sb.task != nil || sb.retry != nil }

func (sb *sandbox) cancelRetry() {
	if sb.retry != nil {
		sb.retry()
		sb.retry = nil
	}
}

// command is the call that the sandbox needs, or "".
func (sb *sandbox) command() string {
	switch {
	case sb.gone, sb.owner != nil && sb.owner.Running:
		return ""
	case sb.owner == nil:
		return "DEL"
	}
	return "ADD"
}

// kick has the kubelet make the call that the sandbox needs, now.
func (r *Run) kick(sb *sandbox, cause int) {
	sb.cancelRetry()
	if sb.due, sb.waiting = sb.command() != "", false; sb.due {
		r.spawn(sb, cause)
	}
}

// nudge tries a waiting call again.
func (r *Run) nudge(sb *sandbox, cause int) {
	if sb.waiting {
		r.kick(sb, cause)
	} else if sb.task != nil {
		sb.nudged = true
	}
}

func (r *Run) wakeWaiting(n *node, cause int) {
	for _, sb := range n.sandboxes {
		r.nudge(sb, cause)
	}
}

func (r *Run) spawn(sb *sandbox, cause int) {
	if sb.task != nil || sb.process.down {
		return
	}
	sb.cause = cause
	sb.task = r.sched.Go(sb.process.name, sb.id, func() {
		for sb.due || len(sb.extra) > 0 {
			if len(sb.extra) > 0 {
				r.makeExtraCall(sb)
			} else {
				r.makeDueCall(sb)
			}
		}
		sb.task = nil
	})
}

func (r *Run) makeDueCall(sb *sandbox) {
	command := sb.command()
	if sb.due, sb.nudged = false, false; command == "" {
		return
	}
	err := r.call(sb, command)
	var wait *seam.WaitError
	switch {
	case sb.command() != command:
		// The pod went during its ADD.
	case err == nil && command == "DEL":
		r.forget(sb)
		if err := sb.node.machine.RemoveSandbox(sb.netns); err != nil {
			r.sched.Abort(err)
		}
		// What the sandbox held may be what an ADD is waiting for.
		r.wakeWaiting(sb.node, r.cause)
	case err == nil:
		r.added(sb)
	case errors.As(err, &wait):
		sb.waiting, sb.due, sb.lastError = !sb.nudged, sb.nudged, ""
		r.pending(sb, wait.Reason)
	default:
		sb.lastError = err.Error()
		r.retryLater(sb, reasonFailed)
	}
}

func (r *Run) added(sb *sandbox) {
	sb.cancelRetry()
	sb.failures, sb.lastError, sb.waiting = 0, "", false
	r.setRunning(sb, true)
	r.publish(sb.owner, "")
}

func (r *Run) pending(sb *sandbox, reason string) {
	if sb.owner != nil {
		r.publish(sb.owner, reason)
	}
}

func (r *Run) retryLater(sb *sandbox, reason string) {
	sb.cancelRetry()
	sb.failures++
	cause := sb.cause
	sb.retry = r.sched.After(backoff(sb.failures), func() { r.kick(sb, cause) })
	r.pending(sb, reason)
}

// serving is the node's agent, if that can take calls.
func (n *node) serving() *life {
	if l := n.agent().life; l != nil && l.started && l.node == n {
		return l
	}
	return nil
}

func (r *Run) call(sb *sandbox, command string) error {
	r.sched.Yield()
	r.freeze(sb.process)
	event := trace.Event{Cause: sb.cause, Actor: sb.process.name, Node: sb.node.name, Type: trace.Call, Target: command, Key: sb.id}
	sb.cause = r.record(event)
	if sb.owner != nil {
		sb.pod = sb.owner.latest
	}
	var err error = &seam.WaitError{Reason: reasonAgentDown}
	if sb.serving = sb.node.serving(); sb.serving != nil {
		err = callChain(sb.serving.plugins, command, seam.Call{Pod: sb.pod, Sandbox: sb.id})
		sb.serving.lock.release(sb.task)
		sb.serving = nil
	}
	if err == nil && command == "ADD" && !sb.gone {
		err = sb.netns.AdoptAny()
	}
	event.Cause, event.Type, event.Detail = sb.cause, trace.Return, "ok"
	if err != nil {
		event.Detail = err.Error()
		sb.process.counts.logged = append(sb.process.counts.logged, "error: "+event.Detail)
	}
	r.cause = r.record(event)
	return err
}

func callChain(plugins []seam.CNI, command string, call seam.Call) error {
	method := seam.CNI.Add
	switch command {
	case "CHECK":
		method = seam.CNI.Check
	case "DEL":
		method, plugins = seam.CNI.Del, slices.Clone(plugins)
		slices.Reverse(plugins)
	}
	for _, plugin := range plugins {
		if err := method(plugin, call); err != nil {
			return err
		}
	}
	return nil
}

// abandonCall gives up the call in flight, and returns its task for killing. The
// start of the process that died will bring the next try.
func (r *Run) abandonCall(sb *sandbox) *sched.Task {
	task := sb.task
	if task == nil {
		return nil
	}
	if sb.serving != nil {
		sb.serving.lock.release(task)
	}
	for _, c := range sb.extra {
		c.done, c.err = true, errors.New("the call was killed")
	}
	sb.task, sb.serving, sb.extra, sb.due = nil, nil, nil, false
	sb.waiting = sb.command() != ""
	return task
}
