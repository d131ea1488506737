package packet

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"iter"
	"net/netip"
	"strings"
)

const (
	etherIPv4 = 0x0800
	etherARP  = 0x0806
	etherVLAN = 0x8100
	etherIPv6 = 0x86dd
	etherQinQ = 0x88a8

	etherTypeAt    = 12
	segmentsLeftAt = 3
)

func be16(data []byte, at int) uint16 { return binary.BigEndian.Uint16(data[at:]) }

// etherTypeOf returns 0 for what is not an IP packet.
func etherTypeOf(data []byte) uint16 {
	switch {
	case len(data) > 0 && data[0]>>4 == 4:
		return etherIPv4
	case len(data) > 0 && data[0]>>4 == 6:
		return etherIPv6
	default:
		return 0
	}
}

// unwrap strips a link header of the given size, and any VLAN tags after it.
// The type is 0 if the frame is too short.
func unwrap(frame []byte, typeAt, size int) (etherType uint16, payload []byte) {
	for len(frame) >= size {
		etherType, frame = be16(frame, typeAt), frame[size:]
		if etherType != etherVLAN && etherType != etherQinQ {
			return etherType, frame
		}
		typeAt, size = 2, 4
	}
	return 0, nil
}

// header is one header of a packet, with all that follows it.
type header struct {
	protocol uint8
	data     []byte
}

// size returns 0 if the header is cut short.
func (h header) size() int {
	size := 8
	switch {
	case h.protocol == protoIPv4 && len(h.data) > 0:
		size = max(int(h.data[0]&0xf)*4, ipv4Size)
	case h.protocol == protoIPv6:
		size = ipv6Size
	case h.protocol == protoTCP:
		size = tcpSize
	case h.isExtension() && len(h.data) > 1:
		size = 8 + int(h.data[1])*8
	}
	if size > len(h.data) {
		return 0
	}
	return size
}

func (h header) isExtension() bool {
	return h.protocol == protoHopByHop || h.protocol == protoRouting || h.protocol == protoDestination
}

// next returns the protocol of the following header, if one can be read.
func (h header) next() (uint8, bool) {
	switch h.protocol {
	case protoIPv4:
		return h.data[9], be16(h.data, 6)&0x1fff == 0
	case protoIPv6:
		return h.data[6], true
	case protoFragment:
		return h.data[0], be16(h.data, 2)>>3 == 0
	default:
		return h.data[0], h.isExtension()
	}
}

func (h header) addresses() (src, dst netip.Addr) {
	if h.protocol == protoIPv4 {
		return netip.AddrFrom4([4]byte(h.data[12:])), netip.AddrFrom4([4]byte(h.data[16:]))
	}
	return netip.AddrFrom16([16]byte(h.data[8:])), netip.AddrFrom16([16]byte(h.data[24:]))
}

// headers yields each header of an IP packet that is there in full. Unlike
// gopacket, it passes an SRH, and the wrong lengths that scenarios ask for.
func headers(data []byte) iter.Seq[header] {
	return func(yield func(header) bool) {
		h, more := header{protoIPv4, data}, etherTypeOf(data) != 0
		if etherTypeOf(data) == etherIPv6 {
			h.protocol = protoIPv6
		}
		for more && h.size() > 0 && yield(h) {
			rest := h.data[h.size():]
			h.protocol, more = h.next()
			h.data = rest
		}
	}
}

// segment returns an entry of an SRH's list, or the zero address.
func segment(srh []byte, i int) netip.Addr {
	const routingTypeAt, typeSRH = 2, 4
	at := 8 + 16*i
	if at+16 > (header{protoRouting, srh}).size() || srh[routingTypeAt] != typeSRH {
		return netip.Addr{}
	}
	return netip.AddrFrom16([16]byte(srh[at:]))
}

// inspect fills in all but Data and EtherType.
func inspect(data []byte) *Packet {
	p := &Packet{}
	for h := range headers(data) {
		switch p.Protocol = transportName(h.protocol); h.protocol {
		case protoIPv4, protoIPv6:
			p.Src, p.Dst = h.addresses()
		case protoRouting:
			p.Dst = cmp.Or(segment(h.data, 0), p.Dst)
		case protoUDP, protoTCP:
			p.Port = be16(h.data, 2)
		}
	}
	return p
}

// Describe returns a line about an Ethernet frame, such as
// "10.0.0.1 > 10.0.0.2 ttl 64, udp 40000 > 53, 50 bytes".
func Describe(frame []byte) string {
	var parts []string
	switch etherType, payload := unwrap(frame, etherTypeAt, etherTypeAt+2); etherType {
	case etherIPv4, etherIPv6:
		for h := range headers(payload) {
			parts = append(parts, h.String())
		}
	case etherARP:
		parts = append(parts, "arp")
	case 0:
	default:
		parts = append(parts, fmt.Sprintf("ethertype 0x%04x", etherType))
	}
	const most = 8
	if len(parts) == 0 {
		parts = append(parts, "malformed")
	} else if len(parts) > most {
		parts = append(parts[:most], "...")
	}
	return fmt.Sprintf("%s, %d bytes", strings.Join(parts, ", "), len(frame))
}

func (h header) String() string {
	switch d := h.data; h.protocol {
	case protoIPv4:
		src, dst := h.addresses()
		if be16(d, 6)&0x3fff != 0 {
			return fmt.Sprintf("%s > %s ttl %d, fragment", src, dst, d[8])
		}
		return fmt.Sprintf("%s > %s ttl %d", src, dst, d[8])
	case protoIPv6:
		src, dst := h.addresses()
		return fmt.Sprintf("%s > %s ttl %d", src, dst, d[7])
	case protoRouting:
		return fmt.Sprintf("srh left %d", d[segmentsLeftAt])
	case protoFragment:
		return "fragment"
	case protoESP:
		return fmt.Sprintf("esp spi %d seq %d", binary.BigEndian.Uint32(d), binary.BigEndian.Uint32(d[4:]))
	case protoUDP:
		return fmt.Sprintf("udp %d > %d", be16(d, 0), be16(d, 2))
	case protoTCP:
		text := fmt.Sprintf("tcp %d > %d", be16(d, 0), be16(d, 2))
		for i, flag := range tcpFlags {
			if d[13]&(1<<i) != 0 {
				text += " " + flag
			}
		}
		return text
	case protoICMP, protoICMPv6:
		return fmt.Sprintf("icmp type %d code %d", d[0], d[1])
	default:
		return fmt.Sprintf("protocol %d", h.protocol)
	}
}
