package runner

import (
	"fmt"

	"github.com/netchurn/netchurn/sim/internal/scenario"
)

// extraCall is a CNI call that a step asked for, and not the kubelet.
type extraCall struct {
	command string
	done    bool
	err     error
}

// calledSandbox finds the sandbox that the verb cni is about.
func (r *Run) calledSandbox(p *process, o *scenario.CNI) (*sandbox, error) {
	back := 1
	// A pod that is gone has no current sandbox, so its last is also its previous.
	if o.Sandbox == "previous" && r.pods.get(o.Pod) != nil {
		back = 2
	}
	if len(p.sandboxes) < back {
		return nil, fmt.Errorf("pod/%s has no such sandbox: it has had %d", o.Pod, p.made)
	}
	sb := p.sandboxes[len(p.sandboxes)-back]
	if r.nodes.get(sb.node.name) != sb.node {
		return nil, fmt.Errorf("the machine of sandbox %s is gone", sb.id)
	}
	return sb, nil
}

// extraCall carries out the verb cni. As with send, `expect: any` accepts a call
// that cannot be made.
func (r *Run) extraCall(o *scenario.CNI) error {
	p := r.process(cniPrefix + o.Pod)
	sb, err := r.calledSandbox(p, o)
	if err != nil && o.Expect == scenario.Any {
		return nil
	} else if err != nil {
		return err
	}
	c := &extraCall{command: o.Command}
	if p.down {
		c.done, c.err = true, fmt.Errorf("%s is stopped", p.name)
	} else {
		sb.extra = append(sb.extra, c)
		r.spawn(sb, r.cause)
	}
	if o.Command == "DEL" {
		sb.disturbed = len(r.events)
	}
	r.verdicts = append(r.verdicts, func() error { return c.verdict(o.Expect) })
	return nil
}

func (c *extraCall) verdict(expect string) error {
	f := &Failure{Symptom: SymptomExpect, Want: c.command + " succeeds"}
	if expect == "error" {
		f.Want = c.command + " fails"
	}
	switch {
	case expect == scenario.Any, !c.done && expect == "", c.done && (c.err != nil) == (expect == "error"):
		return nil
	case !c.done:
		f.Got = "it has not finished"
	case c.err == nil:
		f.Got = "it succeeded"
	default:
		f.Got = c.err.Error()
	}
	return f
}

func (r *Run) makeExtraCall(sb *sandbox) {
	c := sb.extra[0]
	if c.command == "DEL" && sb.owner != nil && sb.owner.Running && sb.node.serving() != nil {
		// The kubelet finds the pod without its network, and gives it one again.
		r.setRunning(sb, false)
		r.retryLater(sb, reasonDown)
	}
	c.err = r.call(sb, c.command)
	c.done, sb.extra = true, sb.extra[1:]
	if c.err == nil && c.command == "ADD" && sb.owner != nil {
		r.added(sb)
	}
}
