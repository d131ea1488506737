package srv6

import (
	"errors"
	"fmt"

	"github.com/netchurn/netchurn/controlplane/internal/notfound"
	"github.com/netchurn/netchurn/controlplane/internal/srv6/api"
	"github.com/netchurn/netchurn/seam"
)

// Check verifies every row that Add writes, the pod's status and its advertisement.
func (a *agent) Check(call seam.Call) error {
	if !api.InVPC(call.Pod) {
		return nil
	}
	t, err := a.subject(call)
	if wait := new(*seam.WaitError); errors.As(err, wait) {
		return fmt.Errorf("check %s: %s", call.Sandbox, (*wait).Reason)
	} else if err != nil {
		return err
	}
	instance, err := a.client.Get(api.KindVRFInstance, api.InstanceName(a.node, vpcOf(t.pod)))
	if err != nil {
		return fmt.Errorf("check the instance of %s: %w", call.Sandbox, err)
	}
	t.numbers = numbersOf(instance)
	if seam.Status[api.PodStatus](t.pod) != a.status(t) {
		return fmt.Errorf("check %s: the pod's status disagrees with %s", call.Sandbox, instance.Ref())
	}
	for _, r := range append(append(a.nodeRows(t.nodeID), a.linkRows(t)...), a.vrfRow(t)) {
		if holds, err := r.holds(); err != nil {
			return fmt.Errorf("check %s: %w", r.name(), err)
		} else if !holds {
			return fmt.Errorf("check %s: %s is missing or wrong", call.Sandbox, r.name())
		}
	}
	ad, err := notfound.AsNil(a.client.Get(api.KindAdvertisement, call.Sandbox))
	if err == nil && !a.advertised(t, ad) {
		return fmt.Errorf("check %s: its advertisement is missing or wrong", call.Sandbox)
	}
	return err
}
