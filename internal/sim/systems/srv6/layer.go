package srv6

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/netchurn/netchurn/sim"
)

const (
	protocolRouting = 43
	// maxSegments is what the header's length field can count.
	maxSegments = 127
)

type srhOptions struct {
	Segments []sim.Address `yaml:"segments" family:"6" help:"In the order of travel; the packet's destination if not given."`
	Left     uint8         `yaml:"left" help:"How many segments are still to be visited."`
}

func buildSRH(c sim.LayerContext, o srhOptions) ([]byte, error) {
	if len(o.Segments) > maxSegments {
		return nil, fmt.Errorf("%d segments: want at most %d", len(o.Segments), maxSegments)
	}
	var segments []netip.Addr
	for _, segment := range slices.Backward(o.Segments) {
		addr, err := c.World.Resolve(segment, 6)
		if err != nil {
			return nil, err
		}
		segments = append(segments, addr)
	}
	if len(segments) == 0 {
		segments = append(segments, c.Dst)
	}
	out := []byte{c.InnerProtocol, byte(2 * len(segments)), 4, o.Left, byte(len(segments) - 1), 0, 0, 0}
	for _, segment := range segments {
		b := segment.As16()
		out = append(out, b[:]...)
	}
	return append(out, c.Inner...), nil
}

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
