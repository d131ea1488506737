package srv6

import (
	"fmt"
	"net/netip"

	"github.com/netchurn/netchurn/sim"
)

func resolveSID(w sim.World, name string, family int) (netip.Addr, error) {
	pod := w.Pod(name)
	switch {
	case family != 6:
		return netip.Addr{}, fmt.Errorf("sid/%s is an IPv6 address, not IPv%d", name, family)
	case pod == nil || !statusOf(pod).SID.IsValid():
		return netip.Addr{}, fmt.Errorf("pod/%s has no SID: it must be running in a VPC", name)
	default:
		return statusOf(pod).SID, nil
	}
}
