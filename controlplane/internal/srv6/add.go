package srv6

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/netchurn/netchurn/controlplane/internal/notfound"
	"github.com/netchurn/netchurn/controlplane/internal/srv6/api"
	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/datapath/sid"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
)

// addition is one ADD, and what it has done so far.
type addition struct {
	*agent
	call         seam.Call
	madeInstance bool
	// made is set once the call starts on a link that was not there before.
	made *attachment
}

var errMoved = errors.New("the instance changed before it was registered")

// Add attaches a sandbox to its VPC. It reads nothing from the agent's caches.
func (a *agent) Add(call seam.Call) error {
	if !api.InVPC(call.Pod) {
		return nil
	}
	add := &addition{agent: a, call: call}
	err := add.run()
	if err == nil {
		return nil
	}
	undo := add.rollBack()
	if wait := new(*seam.WaitError); undo == nil && errors.As(err, wait) {
		undo = add.clearEarlierTry()
	}
	if undo != nil {
		// A wait must not hide that there is something to try again.
		return fmt.Errorf("roll back after %q: %w", err.Error(), undo)
	}
	return err
}

func (a *addition) run() error {
	if _, err := a.subject(a.call); err != nil {
		return err
	}
	for range spareRounds {
		instance, created, err := a.claim(vpcOf(a.call.Pod))
		a.madeInstance = a.madeInstance || created
		if err != nil {
			return err
		}
		t, err := a.register(instance)
		if errors.Is(err, errMoved) {
			continue
		}
		if err != nil {
			return err
		}
		old, err := notfound.AsNil(a.client.Get(api.KindAdvertisement, a.call.Sandbox))
		if err != nil || old != nil {
			// One that is there is the agent's to keep true, under the lock.
			return err
		}
		return a.advertise(t, nil)
	}
	return errMoved
}

// subject reads all of an attachment but its numbers, or says what is missing.
func (a *agent) subject(call seam.Call) (t attachment, err error) {
	if t.pod, err = notfound.AsNil(a.client.Get(seam.KindPod, call.Pod.Name)); err != nil {
		return t, err
	}
	if sandboxOf(t.pod) != call.Sandbox || t.pod.Terminating && seam.Status[seam.PodStatus](t.pod).Phase != seam.Running {
		return t, &seam.WaitError{Reason: api.StaleSandbox}
	}
	vpc, err := notfound.AsNil(a.client.Get(api.KindVPC, vpcOf(t.pod)))
	if err != nil {
		return t, err
	}
	node, err := notfound.AsNil(a.client.Get(seam.KindNode, a.node))
	if err != nil {
		return t, err
	}
	t.tag, t.nodeID = seam.Status[api.VPCStatus](vpc).Tag, a.nodeID(node)
	var reason string
	switch {
	case vpc == nil:
		reason = api.UnknownVPC
	case !seam.Spec[api.VPCSpec](vpc).Valid():
		reason = api.InvalidSubnets
	case t.nodeID == 0:
		reason = api.InvalidSRv6ID
	case t.tag == 0 || len(t.addresses()) == 0:
		reason = cmp.Or(seam.Status[api.PodStatus](t.pod).Unassigned, api.AwaitingOperator)
	default:
		return t, nil
	}
	return t, &seam.WaitError{Reason: reason}
}

// register is step 3. All that was read before the lock is read again under it.
func (a *addition) register(instance *seam.Object) (attachment, error) {
	a.lock.Lock()
	defer a.lock.Unlock()
	t, err := a.subject(a.call)
	if err != nil {
		return t, err
	}
	t.numbers = numbersOf(instance)
	if err := sid.CheckArgument(t.argument); err != nil {
		return t, fmt.Errorf("register %s: %w", instance.Ref(), err)
	}
	if err := a.unchanged(instance); err != nil {
		return t, err
	}
	if err := a.makeWay(t, instance); err != nil {
		return t, err
	}
	if _, err := kernel.Links.On(a.tables).Get(t.link()); errors.Is(err, seam.ErrNotFound) {
		a.made = &t
	} else if err != nil {
		return t, fmt.Errorf("read link %s: %w", t.link(), err)
	}
	if err := ensure(append(a.nodeRows(t.nodeID), a.linkRows(t)...)...); err != nil {
		return t, err
	}
	if err := a.vrfRow(t).put(); err != nil {
		return t, fmt.Errorf("register argument %d: %w", t.argument, err)
	}
	return t, a.report(t.pod.Name, a.call.Sandbox, a.status(t))
}

// unchanged fails with errMoved if the instance was freed or numbered again.
func (a *agent) unchanged(instance *seam.Object) error {
	now, err := notfound.AsNil(a.client.Get(api.KindVRFInstance, instance.Name))
	if err == nil && (now == nil || now.ResourceVersion != instance.ResourceVersion) {
		return errMoved
	}
	return err
}

// makeWay brings the node up to date first if its rows disagree with the
// attachment: the VPC's other pods have older numbers, or another VPC has these.
func (a *agent) makeWay(t attachment, instance *seam.Object) error {
	vrf, err := datapath.VRFs.On(a.tables).Get(a.vrfKey(t.argument))
	registered := err == nil
	if notfound.Ignore(err) != nil {
		return fmt.Errorf("read argument %d: %w", t.argument, err)
	}
	links, err := datapath.VRFLinks.On(a.tables).List()
	if err != nil {
		return fmt.Errorf("list %s: %w", datapath.VRFLinks, err)
	}
	agree, want := !registered || vrf.SameTenant(t.vrf()), a.vrfLink(t)
	for _, link := range links {
		if got := link.Value; got.Table == want.Table || got.Tag == want.Tag {
			agree = agree && registered && got.Table == want.Table && got.Tag == want.Tag && got.Source == want.Source
		}
	}
	if agree {
		return nil
	}
	if err := a.repair(false); err != nil {
		return err
	}
	return a.unchanged(instance)
}

// rollBack undoes what the call did. A repeated ADD that fails leaves its pod running.
func (a *addition) rollBack() error {
	if a.made == nil && !a.madeInstance {
		return nil
	}
	a.lock.Lock()
	defer a.lock.Unlock()
	if a.made != nil {
		if err := a.detach(a.call); err != nil {
			return err
		}
		var err error
		if a.bugs.On(BugRollbackUnguarded) {
			err = datapath.VRFs.On(a.tables).Delete(a.vrfKey(a.made.argument))
		} else {
			_, err = a.unregister(a.made.numbers)
		}
		if err != nil {
			return err
		}
	}
	if a.madeInstance {
		return a.release(vpcOf(a.call.Pod))
	}
	return nil
}

// clearEarlierTry removes what an ADD that died left of a pod that has not started.
// The wait may never end, and until then the pod must hold no link or argument.
func (a *addition) clearEarlierTry() error {
	if _, err := kernel.Links.On(a.tables).Get(kernel.LinkKey{Name: a.call.Sandbox}); err != nil {
		return notfound.Ignore(err)
	}
	a.lock.Lock()
	defer a.lock.Unlock()
	pod, err := notfound.AsNil(a.client.Get(seam.KindPod, a.call.Pod.Name))
	if err != nil || sandboxOf(pod) != a.call.Sandbox || seam.Status[seam.PodStatus](pod).Phase == seam.Running {
		return err
	}
	if err := a.detach(a.call); err != nil {
		return err
	}
	return a.release(vpcOf(pod))
}
