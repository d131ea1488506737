package xfrm

import (
	"encoding/binary"
	"net/netip"

	"github.com/google/gopacket/layers"
)

const (
	ipv4HeaderLen = 20
	ipv6HeaderLen = 40

	ecnMask      = 3
	ecnCapable   = 2
	ecnCongested = 3
)

// packet is an IP packet of either family. Its other methods need it whole.
type packet []byte

// whole reports whether the fixed header is all there.
func (p packet) whole() bool {
	return len(p) >= ipv4HeaderLen && (p.is4() || len(p) >= ipv6HeaderLen)
}

func (p packet) is4() bool { return p[0]>>4 != 6 }

func (p packet) dst() netip.Addr {
	if p.is4() {
		return netip.AddrFrom4([4]byte(p[16:]))
	}
	return netip.AddrFrom16([16]byte(p[24:]))
}

// payload is what follows the header, without any padding of the frame.
func (p packet) payload() []byte {
	start, end := ipv6HeaderLen, ipv6HeaderLen+int(binary.BigEndian.Uint16(p[4:]))
	if p.is4() {
		start, end = 4*int(p[0]&0xf), int(binary.BigEndian.Uint16(p[2:]))
	}
	end = min(end, len(p))
	return p[min(start, end):end]
}

// class is the DSCP and ECN fields.
func (p packet) class() uint8 {
	if p.is4() {
		return p[1]
	}
	return p[0]<<4 | p[1]>>4
}

// tunnelClass is the class of the outer header, which starts out uncongested.
func (p packet) tunnelClass() uint8 {
	class := p.class()
	if class&ecnMask == ecnCongested {
		return class&^ecnMask | ecnCapable
	}
	return class
}

// tunnelFlags are the flags of the outer header.
func (p packet) tunnelFlags() layers.IPv4Flag {
	if p.is4() {
		return layers.IPv4Flag(p[6]>>5) & layers.IPv4DontFragment
	}
	return layers.IPv4DontFragment
}

// tunnelProtocol is the number by which a tunnel announces the packet.
func (p packet) tunnelProtocol() layers.IPProtocol {
	if p.is4() {
		return layers.IPProtocolIPv4
	}
	return layers.IPProtocolIPv6
}

func (p packet) etherType() layers.EthernetType {
	if p.is4() {
		return layers.EthernetTypeIPv4
	}
	return layers.EthernetTypeIPv6
}

// markCongested sets CE, if the packet's sender takes part in ECN.
func (p packet) markCongested() {
	switch ecn := p.class() & ecnMask; {
	case ecn == 0 || ecn == ecnCongested:
	case p.is4():
		p[1] |= ecnCongested
		// The checksum falls by what the field rose (RFC 1624).
		sum := uint32(^binary.BigEndian.Uint16(p[10:])) + uint32(ecnCongested-ecn)
		binary.BigEndian.PutUint16(p[10:], ^uint16(sum+sum>>16))
	default:
		p[1] |= ecnCongested << 4
	}
}
