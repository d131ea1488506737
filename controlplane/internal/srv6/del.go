package srv6

import (
	"fmt"
	"slices"

	"github.com/netchurn/netchurn/controlplane/internal/notfound"
	"github.com/netchurn/netchurn/controlplane/internal/srv6/api"
	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/datapath/sid"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
)

// Del detaches a sandbox, and frees the instance if no other uses it.
func (a *agent) Del(call seam.Call) error {
	if !api.InVPC(call.Pod) {
		return nil
	}
	a.lock.Lock()
	defer a.lock.Unlock()
	if err := a.detach(call); err != nil {
		return err
	}
	return a.release(vpcOf(call.Pod))
}

// detach removes what bears the sandbox's name. Routes and neighbours go with
// the link, so those of a newer sandbox with the same address stay.
func (a *agent) detach(call seam.Call) error {
	if err := remove(a.client, &seam.Object{Kind: api.KindAdvertisement, Name: call.Sandbox}); err != nil {
		return fmt.Errorf("withdraw %s: %w", call.Sandbox, err)
	}
	if err := a.report(call.Pod.Name, call.Sandbox, api.PodStatus{}); err != nil {
		return err
	}
	return a.unlink(kernel.LinkKey{Name: call.Sandbox})
}

// unlink takes the link away first: one with no row in vrf_links would be part
// of the cluster network.
func (a *agent) unlink(link kernel.LinkKey) error {
	err := kernel.Links.On(a.tables).Delete(link)
	if err == nil {
		err = datapath.VRFLinks.On(a.tables).Delete(link)
	}
	if err != nil {
		return fmt.Errorf("delete link %s: %w", link, err)
	}
	return nil
}

// unregister deletes the argument's row, unless it leads to another table or a
// link still uses the table. It returns such a link.
func (a *agent) unregister(n numbers) (user string, err error) {
	links, err := datapath.VRFLinks.On(a.tables).List()
	if err != nil {
		return "", fmt.Errorf("list %s: %w", datapath.VRFLinks, err)
	}
	uses := func(r seam.Row[kernel.LinkKey, datapath.VRFLink]) bool { return r.Value.Table == n.table }
	if i := slices.IndexFunc(links, uses); i >= 0 {
		return links[i].Key.Name, nil
	}
	if sid.CheckArgument(n.argument) != nil {
		return "", nil
	}
	vrfs := datapath.VRFs.On(a.tables)
	vrf, err := vrfs.Get(a.vrfKey(n.argument))
	if err == nil && vrf.Table == n.table {
		err = vrfs.Delete(a.vrfKey(n.argument))
	}
	if notfound.Ignore(err) != nil {
		return "", fmt.Errorf("unregister argument %d: %w", n.argument, err)
	}
	return "", nil
}

// release frees a VPC's row and instance, if none of its links is left.
func (a *agent) release(vpc string) error {
	instance, err := notfound.AsNil(a.client.Get(api.KindVRFInstance, api.InstanceName(a.node, vpc)))
	if instance == nil {
		return err
	}
	user, err := a.unregister(numbersOf(instance))
	if err != nil {
		return err
	}
	if user != "" {
		// An instance that lost a collision shares its table with the winner.
		pod, err := notfound.AsNil(a.client.Get(seam.KindPod, api.PodOf(user)))
		if err != nil || sandboxOf(pod) != user || vpcOf(pod) == vpc {
			return err
		}
	}
	if err := remove(a.client, instance); err != nil {
		return fmt.Errorf("free %s: %w", instance.Ref(), err)
	}
	return nil
}
