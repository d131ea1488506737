package probe

import (
	"encoding/binary"

	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/kernel"
)

// class is what a packet can have to do with a probe.
type class int

const (
	ordinary class = iota
	// noise is what interfaces say to each other unasked.
	noise
	icmpError
	reset
	echoAnswer
)

const (
	ipv4Header = 20
	ipv6Header = 40
	icmpHeader = 8
	ecnMask    = 3

	echoRequest4, echoReply4 = 8, 0
	echoRequest6, echoReply6 = 128, 129
)

// transport finds the upper layer of a packet that may be malformed or cut short.
// It reads bytes in place because it runs for every event of every probe.
func transport(etherType uint16, packet []byte) (protocol uint8, body []byte) {
	offset := 0
	switch {
	case etherType == unix.ETH_P_IP && len(packet) >= ipv4Header:
		if laterFragment := binary.BigEndian.Uint16(packet[6:])&0x1fff != 0; laterFragment {
			return unix.IPPROTO_NONE, nil
		}
		protocol, offset = packet[9], int(packet[0]&0xf)*4
	case etherType == unix.ETH_P_IPV6 && len(packet) >= ipv6Header:
		protocol, offset = packet[6], ipv6Header
		if protocol == unix.IPPROTO_HOPOPTS && len(packet) >= offset+2 {
			protocol, offset = packet[offset], offset+8+8*int(packet[offset+1])
		}
	default:
		return unix.IPPROTO_NONE, nil
	}
	return protocol, packet[min(offset, len(packet)):]
}

func classify(etherType uint16, packet []byte) (class, kernel.ICMP) {
	const tcpFlags, tcpRST = 13, 0x04
	protocol, body := transport(etherType, packet)
	switch {
	case etherType == unix.ETH_P_ARP, protocol == unix.IPPROTO_IGMP:
		return noise, kernel.ICMP{}
	case protocol == unix.IPPROTO_TCP && len(body) > tcpFlags && body[tcpFlags]&tcpRST != 0:
		return reset, kernel.ICMP{}
	case (protocol == unix.IPPROTO_ICMP || protocol == unix.IPPROTO_ICMPV6) && len(body) >= 2:
		return classifyICMP(protocol == unix.IPPROTO_ICMPV6, body[0]), kernel.ICMP{Type: body[0], Code: body[1]}
	}
	return ordinary, kernel.ICMP{}
}

func classifyICMP(ipv6 bool, kind uint8) class {
	const (
		redirect4, unreachable4, timeExceeded4, parameterProblem4 = 5, 3, 11, 12
		firstMLD, lastND, reportMLDv2                             = 130, 137, 143
	)
	switch {
	case ipv6 && kind < echoRequest6, !ipv6 && (kind == unreachable4 || kind == timeExceeded4 || kind == parameterProblem4):
		return icmpError
	case ipv6 && kind == echoReply6, !ipv6 && kind == echoReply4:
		return echoAnswer
	case ipv6 && (kind >= firstMLD && kind <= lastND || kind == reportMLDv2), !ipv6 && kind == redirect4:
		return noise
	}
	return ordinary
}

// ttlAndECN reads the IP header in an Ethernet frame.
func ttlAndECN(frame []byte) (ttl, ecn uint8) {
	const ethernetHeader = 14
	if len(frame) < ethernetHeader+ipv4Header {
		return 0, 0
	}
	ip := frame[ethernetHeader:]
	if ip[0]>>4 == 4 {
		return ip[8], ip[1] & ecnMask
	}
	return ip[7], ip[1] >> 4 & ecnMask
}

// echoRequest leaves the checksum of ICMPv6 to the kernel.
func echoRequest(ipv6 bool, id, seq uint16, payload []byte) []byte {
	message := append(make([]byte, icmpHeader, icmpHeader+len(payload)), payload...)
	binary.BigEndian.PutUint16(message[4:], id)
	binary.BigEndian.PutUint16(message[6:], seq)
	if ipv6 {
		message[0] = echoRequest6
		return message
	}
	message[0] = echoRequest4
	var sum uint32
	for i, b := range message {
		sum += uint32(b) << (8 * (1 - i%2))
	}
	for sum>>16 != 0 {
		sum = sum>>16 + sum&0xffff
	}
	binary.BigEndian.PutUint16(message[2:], ^uint16(sum))
	return message
}
