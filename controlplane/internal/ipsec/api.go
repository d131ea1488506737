// Package ipsec is the control plane of the cluster network between nodes:
// where pods are, node IDs, and the keys and XFRM state that encrypt traffic.
package ipsec

import (
	"net/netip"
	"slices"
	"time"

	"github.com/netchurn/netchurn/seam"
)

// KindKey is the kind of the cluster's one key, and KeyName its name.
const (
	KindKey = "key"
	KeyName = "ipsec"
)

// KeyGrace is how long a generation stays after the last node has moved on.
const KeyGrace = 5 * time.Minute

// The bugs that can be switched back on.
const (
	BugIDFromPodEvents     = "nodeid-from-pod-events"
	BugLeakOnAddressChange = "nodeid-leak-on-address-change"
	BugMissedDelete        = "nodeid-missed-delete"
	BugKeyAnnouncedEarly   = "ipsec-key-announced-early"
)

// Why a change to the key is refused.
const (
	ReasonInvalidSPI  = "InvalidSPI"
	ReasonSPIInUse    = "SPIInUse"
	ReasonEmptySecret = "EmptySecret"
)

// KeySpec is what the newest generation should be.
type KeySpec struct {
	SPI    int    `yaml:"spi" help:"From 1 to 15, and not that of a generation still in the status."`
	Secret string `yaml:"secret" help:"What every direction's key is derived from."`
}

// KeyStatus is the operator's list of generations, oldest first.
type KeyStatus struct {
	Generations []Generation `yaml:"generations"`
	Reason      string       `yaml:"reason" help:"Why the spec was refused."`
}

// Generation is one accepted version of the key.
type Generation struct {
	Number int64  `yaml:"generation"`
	SPI    uint8  `yaml:"spi"`
	Secret string `yaml:"secret"`
	// Retired tells agents to remove its states. It stays listed, and its SPI
	// taken, until none announces it.
	Retired bool `yaml:"retired"`
}

// NodeStatus is the part of a node's status that its agent writes.
type NodeStatus struct {
	IPsec   Announcement `yaml:"ipsec"`
	Renamed bool         `yaml:"renamed" help:"The machine has registered under another name, so the node is no peer."`
}

// Announcement is all that a peer needs to build its end of a tunnel.
type Announcement struct {
	// Epoch is 0 until the agent has announced anything.
	Epoch int64 `yaml:"epoch" help:"Raised before any state is built a second time."`
	// IP changes only with Epoch, so a peer never moves a state under one key.
	IP          netip.Addr `yaml:"ip" help:"The node's end of its tunnels."`
	KeyUID      string     `yaml:"keyUID" help:"The key that the generations belong to."`
	Generations []int64    `yaml:"generations" help:"Those whose inbound states are installed."`
	Sending     int64      `yaml:"sending" help:"The oldest generation that the node sends with."`
}

// AnnouncementOf reads a node's announcement.
func AnnouncementOf(node *seam.Object) Announcement { return seam.Status[NodeStatus](node).IPsec }

func (a Announcement) has(keyUID string, generation int64) bool {
	return a.KeyUID == keyUID && slices.Contains(a.Generations, generation)
}

// sameForPeers leaves out Sending, which only the operator reads.
func (a Announcement) sameForPeers(b Announcement) bool {
	return a.Epoch == b.Epoch && a.IP == b.IP && a.KeyUID == b.KeyUID && slices.Equal(a.Generations, b.Generations)
}

func (a Announcement) equal(b Announcement) bool { return a.sameForPeers(b) && a.Sending == b.Sending }

// AddressesOf returns a node's addresses, those that best identify it first.
func AddressesOf(node *seam.Object) []netip.Addr {
	spec := seam.Spec[seam.NodeSpec](node)
	return slices.DeleteFunc([]netip.Addr{spec.IP, spec.IPv6, spec.RouterIP}, func(a netip.Addr) bool { return !a.IsValid() })
}

func uidOf(o *seam.Object) string {
	if o == nil {
		return ""
	}
	return o.UID
}
