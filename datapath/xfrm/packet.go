package xfrm

import (
	"encoding/binary"
	"net/netip"

	"github.com/google/gopacket/layers"

	"github.com/netchurn/netchurn/internal/ipheader"
)

// packet is an IP packet of either family, with its decoded header.
type packet struct {
	ipheader.Header
	data []byte
	ipv6 bool
}

// decode makes p stand for data, and reports whether the fixed header is all there.
func (p *packet) decode(data []byte) bool { return p.decodeAs(data, len(data) > 0 && data[0]>>4 == 6) }

// decodeAs is decode for a family that is known, whatever the packet says.
func (p *packet) decodeAs(data []byte, ipv6 bool) bool {
	p.data, p.ipv6 = data, ipv6
	return p.Decode(data, ipv6)
}

func (p *packet) dst() netip.Addr {
	addr, _ := netip.AddrFromSlice(p.Dst)
	return addr
}

// tunnelClass is the class of the outer header, which starts out uncongested.
func (p *packet) tunnelClass() uint8 {
	if p.congested() {
		return p.Class&^ipheader.ECNMask | ipheader.ECNCapable
	}
	return p.Class
}

// tunnelFlags are the flags of the outer header.
func (p *packet) tunnelFlags() layers.IPv4Flag {
	if p.ipv6 {
		return layers.IPv4DontFragment
	}
	return p.V4.Flags & layers.IPv4DontFragment
}

// tunnelProtocol is the number by which a tunnel announces the packet.
func (p *packet) tunnelProtocol() layers.IPProtocol {
	if p.ipv6 {
		return layers.IPProtocolIPv6
	}
	return layers.IPProtocolIPv4
}

func (p *packet) congested() bool { return p.Class&ipheader.ECNMask == ipheader.ECNCongested }

// markCongested sets CE in the data, if the packet's sender takes part in ECN. It
// edits the bytes, because to serialize the header would mend a wrong checksum.
func (p *packet) markCongested() {
	const checksumOffset = 10
	switch ecn := p.Class & ipheader.ECNMask; {
	case ecn == 0 || p.congested():
	case p.ipv6:
		p.data[1] |= ipheader.ECNCongested << 4
	default:
		p.data[1] |= ipheader.ECNCongested
		// The checksum falls by what the field rose (RFC 1624).
		sum := uint32(^p.V4.Checksum) + uint32(ipheader.ECNCongested-ecn)
		binary.BigEndian.PutUint16(p.data[checksumOffset:], ^uint16(sum+sum>>16))
	}
}
