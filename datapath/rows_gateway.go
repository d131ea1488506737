package datapath

import (
	"cmp"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/netchurn/netchurn/seam"
)

// The tables of the VPC router and NAT.
//
// A tenant link with no row in Ports reaches its own VPC and nothing else. Rules
// may be written before their port, and take effect with it.
const (
	Ports  seam.TableName[PortKey, Port]         = "ports"
	Router seam.TableName[RouterKey, RouterRule] = "router"
	NAT    seam.TableName[NATKey, NATRule]       = "nat"
	Flows  seam.TableName[FlowKey, Flow]         = "flows"
)

// FlowIdle is how long a flow lasts without a packet in either direction.
const FlowIdle = 60 * time.Second

// MaxFlows is how many flows a node holds, those that wait for a sweep included.
const MaxFlows = 8192

// MaxNATRules bounds the outbound rules of one port, family and tag, and the
// inbound rules of one address.
const MaxNATRules = 64

// PortKey names a port after its pod.
type PortKey struct {
	Port string `yaml:"port"`
}

// Compare orders keys by name.
func (k PortKey) Compare(o PortKey) int { return strings.Compare(k.Port, o.Port) }
func (k PortKey) String() string        { return k.Port }

// Port puts the two layers on a link. Its flows go when it is deleted or given
// another link.
type Port struct {
	Link string `yaml:"link"`
	// Epoch is ignored by Put. It starts at 1, and the tables raise it with each
	// write of a rule, so that no crash can come between the two.
	Epoch uint32 `yaml:"epoch,volatile" help:"Rises with every write of one of the port's rules."`
}

// RouterKey is what a route matches.
type RouterKey struct {
	Port   string       `yaml:"port"`
	To     netip.Prefix `yaml:"to"`
	Custom bool         `yaml:"custom"`
}

// Priority ranks the routes of one family, lowest first.
func (k RouterKey) Priority() int {
	priority := 10 + 2*(k.To.Addr().BitLen()-k.To.Bits())
	if !k.Custom {
		priority++
	}
	return priority
}

// Compare orders keys by port, then priority.
func (k RouterKey) Compare(o RouterKey) int {
	return cmp.Or(strings.Compare(k.Port, o.Port), cmp.Compare(k.Priority(), o.Priority()), k.To.Compare(o.To))
}

func (k RouterKey) String() string {
	if k.Custom {
		return k.Port + " " + k.To.String() + " custom"
	}
	return k.Port + " " + k.To.String()
}

// RouterAction is what a route does with a packet.
type RouterAction string

// The actions of the router.
const (
	ToSubnet  RouterAction = "subnet"
	ToAddress RouterAction = "address"
	ToGateway RouterAction = "gateway"
	ToDrop    RouterAction = "drop"
)

// RouterRule is a route's action. Put ignores Priority and Hits.
type RouterRule struct {
	Priority int          `yaml:"priority,volatile"`
	Action   RouterAction `yaml:"action" enum:"subnet|address|gateway|drop"`
	Via      netip.Addr   `yaml:"via" help:"The next hop of the action address."`
	Gateway  string       `yaml:"gateway" help:"The tag that the action gateway gives a packet; untagged if empty."`
	Hits     uint64       `yaml:"hits,volatile"`
}

// Written returns the part of the rule that Put stores.
func (r RouterRule) Written() RouterRule {
	r.Priority, r.Hits = 0, 0
	return r
}

// Direction is seen from the pod.
type Direction string

// The directions of NAT rules and flows.
const (
	Outbound Direction = "out"
	Inbound  Direction = "in"
)

// NATKey is what a NAT rule matches. The outbound rule with no address is the
// port's last, which counts what no other rule took.
type NATKey struct {
	Port      string     `yaml:"port"`
	Direction Direction  `yaml:"direction" enum:"out|in"`
	Address   netip.Addr `yaml:"address" help:"The external address."`
	Gateway   string     `yaml:"gateway" help:"The tag that an outbound packet must carry; untagged if empty."`
}

// Compare orders keys by port, direction, address and tag.
func (k NATKey) Compare(o NATKey) int {
	return cmp.Or(strings.Compare(k.Port, o.Port), cmp.Compare(k.Direction, o.Direction),
		k.Address.Compare(o.Address), strings.Compare(k.Gateway, o.Gateway))
}

func (k NATKey) String() string {
	text := k.Port + " " + string(k.Direction)
	if k.Address.IsValid() {
		text += " " + k.Address.String()
	}
	if k.Gateway != "" {
		text += " gateway/" + k.Gateway
	}
	return text
}

// NATAction is the kind of an external address, or NATDrop for a port's last rule.
type NATAction string

// The actions of the NAT.
const (
	Floating  NATAction = "floating"
	Ephemeral NATAction = "ephemeral"
	SNAT      NATAction = "snat"
	NATDrop   NATAction = "drop"
)

// NATRule is a NAT rule's action. Put ignores Priority and Hits.
type NATRule struct {
	Priority int       `yaml:"priority,volatile"`
	Action   NATAction `yaml:"action" enum:"floating|ephemeral|snat|drop"`
	Ports    PortRange `yaml:"ports" help:"The range of the action snat, such as 1024-2047."`
	Hits     uint64    `yaml:"hits,volatile"`
}

// Written returns the part of the rule that Put stores.
func (r NATRule) Written() NATRule {
	r.Priority, r.Hits = 0, 0
	return r
}

// PortRange is a range of transport ports, with both ends. The zero value is no range.
type PortRange struct {
	First, Last uint16
}

// Overlaps reports whether the ranges share a port.
func (r PortRange) Overlaps(o PortRange) bool { return r.First <= o.Last && o.First <= r.Last }

func (r PortRange) String() string {
	if r == (PortRange{}) {
		return ""
	}
	return fmt.Sprintf("%d-%d", r.First, r.Last)
}

// MarshalText writes FIRST-LAST.
func (r PortRange) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText reads FIRST-LAST, or a single port.
func (r *PortRange) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		*r = PortRange{}
		return nil
	}
	from, to, isRange := strings.Cut(string(text), "-")
	if !isRange {
		to = from
	}
	first, errFirst := strconv.ParseUint(from, 10, 16)
	last, errLast := strconv.ParseUint(to, 10, 16)
	if errFirst != nil || errLast != nil || first == 0 || first > last {
		return fmt.Errorf("%q is not a range FIRST-LAST of ports from 1 to 65535", text)
	}
	*r = PortRange{uint16(first), uint16(last)}
	return nil
}

// FlowKey is a flow as its pod sees it. An ICMP echo has its identifier as the
// private port, and no remote port.
type FlowKey struct {
	Port     string         `yaml:"port"`
	Protocol string         `yaml:"protocol" enum:"udp|tcp|icmp"`
	Private  netip.AddrPort `yaml:"private"`
	Remote   netip.AddrPort `yaml:"remote"`
}

// Compare orders keys by port, protocol and addresses.
func (k FlowKey) Compare(o FlowKey) int {
	return cmp.Or(strings.Compare(k.Port, o.Port), strings.Compare(k.Protocol, o.Protocol),
		k.Private.Compare(o.Private), k.Remote.Compare(o.Remote))
}

func (k FlowKey) String() string {
	return fmt.Sprintf("%s %s %s %s", k.Port, k.Protocol, k.Private, k.Remote)
}

// Flow is a cached translation, for both directions. The datapath writes these
// rows, and takes no notice of one that has been idle for FlowIdle.
type Flow struct {
	Address      netip.Addr    `yaml:"address" help:"The external address."`
	ExternalPort uint16        `yaml:"externalPort"`
	Action       NATAction     `yaml:"action" enum:"floating|ephemeral|snat"`
	Opened       Direction     `yaml:"opened" enum:"out|in"`
	Epoch        uint32        `yaml:"epoch" help:"The port's epoch when the flow last went through the rules."`
	LastSeen     time.Duration `yaml:"lastSeen" help:"The virtual time of its last packet."`
}
