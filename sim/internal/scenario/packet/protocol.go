package packet

import (
	"errors"
	"maps"
	"slices"
	"strconv"

	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// IP protocol numbers.
const (
	protoHopByHop    = 0
	protoICMP        = 1
	protoIPv4        = 4
	protoTCP         = 6
	protoUDP         = 17
	protoIPv6        = 41
	protoRouting     = 43
	protoFragment    = 44
	protoESP         = 50
	protoICMPv6      = 58
	protoNone        = 59
	protoDestination = 60
	protoEthernet    = 143
)

var protocolNumbers = map[string]uint8{
	"hop-by-hop": protoHopByHop, "icmp": protoICMP, "ipv4": protoIPv4, "tcp": protoTCP, "udp": protoUDP,
	"ipv6": protoIPv6, "srh": protoRouting, "fragment": protoFragment, "esp": protoESP, "icmpv6": protoICMPv6,
	"none": protoNone, "destination": protoDestination, "ethernet": protoEthernet,
}

func transportName(protocol uint8) string {
	switch protocol {
	case protoUDP:
		return "udp"
	case protoTCP:
		return "tcp"
	case protoICMP, protoICMPv6:
		return "icmp"
	default:
		return ""
	}
}

// nextHeader is a protocol, given by name or number. The zero value is not given.
type nextHeader struct {
	text   string
	number uint8
}

func (n *nextHeader) UnmarshalText(text []byte) error {
	n.text = string(text)
	var known bool
	if n.number, known = protocolNumbers[n.text]; known || yamldoc.Decode(yamldoc.Text(n.text), &n.number) == nil {
		return nil
	}
	if _, err := strconv.Atoi(n.text); err == nil {
		return errors.New("a protocol number is from 0 to 255")
	}
	return errors.New(yamldoc.Unknown("protocol", n.text, slices.Sorted(maps.Keys(protocolNumbers))))
}

func (n nextHeader) or(inner uint8, family int) uint8 {
	switch {
	case n.text == "":
		return inner
	case n.text == "icmp" && family == 6:
		return protoICMPv6
	default:
		return n.number
	}
}
