package packet

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/google/gopacket/layers"

	"github.com/netchurn/netchurn/datapath/wire"
	"github.com/netchurn/netchurn/sim"
)

// maxSegments is what the header's length field can count.
const maxSegments = 127

type srhOptions struct {
	Segments []sim.Address `yaml:"segments" family:"6" help:"In the order of travel; the packet's destination if not given."`
	Left     uint8         `yaml:"left" help:"How many segments are still to be visited."`
}

func buildSRH(c sim.LayerContext, o srhOptions) ([]byte, error) {
	if len(o.Segments) > maxSegments {
		return nil, fmt.Errorf("%d segments: want at most %d", len(o.Segments), maxSegments)
	}
	h := &wire.SRH{NextHeader: layers.IPProtocol(c.InnerProtocol), SegmentsLeft: o.Left}
	for _, segment := range slices.Backward(o.Segments) {
		addr, err := resolve(c.World, segment, 6)
		if err != nil {
			return nil, err
		}
		h.Segments = append(h.Segments, addr)
	}
	if len(h.Segments) == 0 {
		h.Segments = append(h.Segments, netip.AddrFrom16(c.Dst.As16()))
	}
	return serialize(h, c.Inner, 0, nil)
}
