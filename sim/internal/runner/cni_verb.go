package runner

import (
	"fmt"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/backend"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// extraCall is a CNI call that a step asked for, and not the kubelet.
type extraCall struct {
	*scenario.CNI
	sandbox *world.Sandbox
	done    bool
	err     error
}

// calledSandbox finds the sandbox that the verb cni is about.
func (k *kubelet) calledSandbox(step *scenario.CNI) (*cniCalls, error) {
	h, back := k.history[step.Pod], 1
	// A pod that is gone has no current sandbox, so its last is also its previous.
	if step.Sandbox == "previous" && k.world.FindPod(step.Pod) != nil {
		back = 2
	}
	if len(h.sandboxes) < back {
		return nil, fmt.Errorf("pod/%s has no such sandbox: it has had %d", step.Pod, h.made)
	}
	c := h.sandboxes[len(h.sandboxes)-back]
	if n := c.Sandbox.Node; k.world.Machine(n.Name()) != n {
		return nil, fmt.Errorf("the machine of sandbox %s is gone", c.Sandbox.ID)
	}
	return c, nil
}

// callCNI carries out the verb cni. As with send, `expect: any` accepts a call
// that cannot be made.
func (r *Run) callCNI(step *scenario.CNI) error {
	c, err := r.kubelet.calledSandbox(step)
	if err != nil && step.Expect == scenario.Any {
		return nil
	} else if err != nil {
		return err
	}
	call := &extraCall{CNI: step, sandbox: c.Sandbox}
	if process := ref.CNI(step.Pod); r.control.Behind(process).Stopped {
		call.done, call.err = true, fmt.Errorf("%s is stopped", process)
	} else {
		c.extra = append(c.extra, call)
		c.start(r.trace.Cause)
	}
	if step.Command == scenario.CommandDel {
		r.oracle.DisturbSandbox(sim.AllPaths, c.Sandbox)
	}
	r.awaited = append(r.awaited, call)
	return nil
}

func (c *cniCalls) makeExtraCall(cni backend.CNI) {
	call, sb := c.extra[0], c.Sandbox
	if call.Command == scenario.CommandDel && sb.Owner != nil && sb.Owner.Running && cni.Ready() {
		// The kubelet finds the pod without its network, and gives it one again.
		sb.SetRunning(false)
		c.retryLater(reasonDown)
		if o := sb.Owner.Latest; o.Terminating {
			c.kubelet.mark(o, c.Cause)
		}
	}
	cni.Yield()
	call.err = c.call(cni, call.Command)
	call.done, c.extra = true, c.extra[1:]
	if call.err == nil && call.Command == scenario.CommandAdd && sb.Owner != nil {
		c.reportRunning()
	}
}

// checkAwaited holds the step's CNI calls to what it expects of them.
func (r *Run) checkAwaited() error {
	calls := r.awaited
	r.awaited = nil
	for _, c := range calls {
		if c.Command == scenario.CommandCheck && c.Expect == scenario.Any && c.err != nil {
			if err := r.oracle.JudgeFailedCheck(c.sandbox, c.err); err != nil {
				return err
			}
		}
		wantsError := c.Expect == "error"
		f := &result.Failure{Symptom: result.SymptomExpect, Want: string(c.Command) + " succeeds"}
		if wantsError {
			f.Want = string(c.Command) + " fails"
		}
		switch {
		case r.options.InvariantsOnly, c.Expect == scenario.Any, !c.done && c.Expect == "", c.done && (c.err != nil) == wantsError:
			continue
		case !c.done:
			f.Got = "it has not finished"
		case c.err == nil:
			f.Got = "it succeeded"
		default:
			f.Got = c.err.Error()
		}
		return f
	}
	return nil
}
