package packet

import (
	"fmt"
	"net/netip"
	"slices"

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
	var segments []netip.Addr
	for _, segment := range slices.Backward(o.Segments) {
		addr, err := resolve(c.World, segment, 6)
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
