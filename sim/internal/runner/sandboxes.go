package runner

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/netchurn/netchurn/sim/internal/world"
)

// podHistory is what the kubelet remembers of all pods that have had one name.
type podHistory struct {
	made int
	// sandboxes are oldest first: those that are still in use, and the last two, for late calls.
	sandboxes []*cniCalls
}

// addSandbox gives a pod its next sandbox, and makes no call.
func (k *kubelet) addSandbox(p *world.Pod) (*cniCalls, error) {
	h := k.history[p.Name]
	h.made++
	sb, err := k.world.AddSandbox(p, p.Name+"."+strconv.Itoa(h.made))
	if err != nil {
		return nil, err
	}
	c := newCNICalls(k, sb)
	if last := len(h.sandboxes) - 1; last > 0 {
		unused := func(c *cniCalls) bool { return c.Sandbox.Gone && !c.running }
		h.sandboxes = append(slices.DeleteFunc(slices.Clone(h.sandboxes[:last]), unused), h.sandboxes[last])
	}
	h.sandboxes = append(h.sandboxes, c)
	k.calls[sb], k.history[p.Name] = c, h
	return c, nil
}

func (k *kubelet) startSandbox(p *world.Pod, cause int) error {
	c, err := k.addSandbox(p)
	if err != nil {
		return err
	}
	k.writeStatus(p, "")
	c.callNow(cause)
	return nil
}

// replaceSandbox follows the one DEL after a failed ADD. The new sandbox takes over the back-off.
func (k *kubelet) replaceSandbox(old *cniCalls) error {
	p := old.Sandbox.Owner
	if err := k.removeSandbox(old); err != nil {
		return err
	}
	c, err := k.addSandbox(p)
	if err != nil {
		return err
	}
	c.Cause, c.failures, c.Sandbox.LastError = old.Cause, old.failures, old.Sandbox.LastError
	c.retryLater(reasonFailed)
	return nil
}

// deleteSandbox takes a pod's sandbox from it, and calls DEL.
func (k *kubelet) deleteSandbox(p *world.Pod, cause int) {
	if c := k.calls[p.Current]; c != nil {
		p.Current.Disown()
		c.failures = 0
		c.callNow(cause)
	}
}

// removeSandbox follows a sandbox's last call.
func (k *kubelet) removeSandbox(c *cniCalls) error {
	sb, cause := c.Sandbox, k.world.Trace.Cause
	c.forget()
	err := sb.Node.Host.RemoveSandbox(sb.Netns)
	// What the sandbox held may be what an ADD is waiting for.
	k.retryWaitingOn(sb.Node, cause)
	if s := k.pods[sb.Object.Name]; s != nil && s.leaving == sb {
		k.mark(sb.Object, cause)
	}
	return err
}

// loseSandbox calls DEL for a sandbox whose namespace is about to be destroyed. Its pod waits for that.
func (k *kubelet) loseSandbox(sb *world.Sandbox) {
	cause := k.world.Trace.Cause
	if p := sb.Owner; p != nil {
		k.stateOf(p.Latest).leaving = sb
		k.mark(p.Latest, cause)
	}
	sb.Die()
	c := k.calls[sb]
	c.failures = 0
	c.callNow(cause)
}

// kill carries out the verb kill.
func (k *kubelet) kill(name string) error {
	p := k.world.FindPod(name)
	if p == nil || p.Current == nil {
		_, why := k.world.RunningPod(name)
		return fmt.Errorf("there is no sandbox to kill: %w", why)
	}
	sb := p.Current
	k.loseSandbox(sb)
	return sb.Node.Host.RemoveSandbox(sb.Netns)
}

// powerOff ends every sandbox of a machine. With del, each is still owed its DEL.
func (k *kubelet) powerOff(n *world.Node, del bool) {
	for _, sb := range slices.Clone(n.Sandboxes) {
		if s := k.pods[sb.Object.Name]; s != nil && (sb.Owner != nil || s.leaving == sb) {
			s.started = false
		}
		if del {
			k.loseSandbox(sb)
		} else {
			k.calls[sb].forget()
		}
	}
}

func (k *kubelet) retryWaitingOn(n *world.Node, cause int) {
	for _, sb := range n.NotRunning {
		k.calls[sb].retryIfWaiting(cause)
	}
}
