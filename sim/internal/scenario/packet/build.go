package packet

import (
	"fmt"
	"net/netip"
	"reflect"
	"slices"

	"github.com/google/gopacket/layers"

	"github.com/netchurn/netchurn/internal/lab/probe"
	"github.com/netchurn/netchurn/sim"
)

// Packet is an IP packet, and what a receiver needs to know of it.
type Packet struct {
	Data      []byte
	EtherType uint16
	// Src and Dst are those of the innermost IP header. For a packet that was
	// built, that may be inside ESP. Behind an SRH, Dst is the last segment.
	Src, Dst netip.Addr
	// Protocol is udp, tcp, icmp or empty.
	Protocol string
	// Port is the destination port of UDP and TCP.
	Port uint16
	// Payload is that of UDP.
	Payload []byte

	// sealed is what its ESP holds, and fragmentOf the innermost packet of which it has only a part.
	sealed     []byte
	fragmentOf probe.Datagram
}

// Probe returns the packet as the prober takes it, but for where it comes in and who listens.
func (p *Packet) Probe() probe.Inject {
	return probe.Inject{
		Packet: p.Data, EtherType: p.EtherType, Sealed: p.sealed, FragmentOf: p.fragmentOf,
		Protocol: p.Protocol, To: netip.AddrPortFrom(p.Dst, p.Port), Payload: p.Payload,
	}
}

// Build makes the packet that is to arrive at a node. An error is a
// *yamldoc.Error at the layer that failed.
func (s *Spec) Build(w sim.World, node string) (*Packet, error) {
	contexts, err := s.contexts(w, node)
	if err != nil {
		return nil, err
	}
	// What a receiver sees starts at the innermost IP header, and goes on inside any ESP after that.
	var data, plain, sealed []byte
	var sealedProtocol uint8
	var tunnelled bool
	protocol, innermost := uint8(protoNone), s.innermostIP()
	for i, l := range slices.Backward(s.layers) {
		c := contexts[i]
		c.Inner, c.InnerProtocol = data, protocol
		tunnelled = tunnelled || i < innermost && l.Protocol == protoESP
		if i > innermost && l.Protocol == protoESP && sealed == nil {
			sealed, sealedProtocol = slices.Clone(data), protocol
		}
		if data, err = l.Build(c, l.options); err != nil {
			return nil, l.pos.Errorf("%s: %v", l.Name, err)
		}
		if protocol = l.Protocol; protocol == protoICMP && c.Dst.Is6() {
			protocol = protoICMPv6
		}
		if i == innermost {
			plain = slices.Clone(data) // A layer further out may seal it in place.
		}
	}
	p := Inspect(plain)
	p.InspectSealed(layers.IPProtocol(sealedProtocol), sealed)
	if p.Data, p.EtherType = data, etherTypeOf(data); sealed == nil && tunnelled {
		p.sealed = plain
	}
	return p, nil
}

func (l layer) isIP() bool { return l.Protocol == protoIPv4 || l.Protocol == protoIPv6 }

// innermostIP does not count an IP header that is payload, as in an ICMP error.
func (s *Spec) innermostIP() (innermost int) {
	for i, l := range s.layers {
		if transportName(l.Protocol) != "" {
			break
		}
		if l.isIP() {
			innermost = i
		}
	}
	return innermost
}

// contexts finds the addresses of the IP header that encloses each layer.
func (s *Spec) contexts(w sim.World, node string) ([]sim.LayerContext, error) {
	contexts := make([]sim.LayerContext, len(s.layers))
	c := sim.LayerContext{World: w, Node: node}
	for i, l := range s.layers {
		contexts[i] = c
		var err error
		if ip, ok := reflect.TypeAssert[ipLayer](l.options); ok {
			c.Src, c.Dst, err = ip.resolve(c)
		} else if l.Protocol == protoRouting && len(l.addresses) > 0 {
			// Checksums cover the final destination (RFC 8200, section 8.1).
			c.Dst, err = resolve(w, l.addresses[len(l.addresses)-1], 6)
		}
		if err != nil {
			return nil, l.pos.Errorf("%s: %v", l.Name, err)
		}
	}
	return contexts, nil
}

func resolve(w sim.World, address sim.Address, family int) (netip.Addr, error) {
	if literal, err := netip.ParseAddr(string(address)); err == nil {
		return literal, nil
	}
	addr, err := w.Resolve(address, family)
	if err == nil && (!addr.IsValid() || addr.Is4() != (family == 4)) {
		err = fmt.Errorf("%s has no IPv%d address", address, family)
	}
	return addr, err
}
