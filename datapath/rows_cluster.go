package datapath

import (
	"cmp"
	"net/netip"
	"strconv"

	"github.com/netchurn/netchurn/seam"
)

// The tables of the cluster network. A packet from a pod goes to its
// destination's row of LocalPods, or else to the node that Endpoints names. With
// IPsec on it is marked instead, from NodeIDs and EncryptKeys, and left to XFRM.
// None of this needs a route or a neighbour for the pod.
const (
	LocalPods   seam.TableName[AddrKey, LocalPod]     = "local_pods"
	Endpoints   seam.TableName[AddrKey, Endpoint]     = "endpoints"
	NodeIDs     seam.TableName[AddrKey, NodeID]       = "node_ids"
	EncryptKeys seam.TableName[NodeIDKey, EncryptKey] = "encrypt_keys"
)

// AddrKey is an address of either family.
type AddrKey struct {
	IP netip.Addr `yaml:"ip"`
}

// Compare orders keys by address, IPv4 first.
func (k AddrKey) Compare(o AddrKey) int { return k.IP.Compare(o.IP) }
func (k AddrKey) String() string        { return k.IP.String() }

// LocalPod is the link that an address is delivered to, and the only one that
// may send from it. The CNI writes one row per address.
type LocalPod struct {
	Link string `yaml:"link"`
}

// Endpoint says where a pod's address is. A row that names this node is
// harmless: without a LocalPods row the packet drops as no_endpoint.
type Endpoint struct {
	// Node has the family of the pod's address.
	Node netip.Addr `yaml:"node" help:"The address of the pod's node."`
	// NodeID, unless 0, is used in place of looking Node up in NodeIDs. Only the
	// bug nodeid-from-pod-events sets it.
	NodeID uint16 `yaml:"nodeID" help:"Overrides node_ids unless 0."`
}

// NodeID is the ID of the peer that has an address. Put refuses 0.
type NodeID struct {
	ID uint16 `yaml:"id"`
}

// NodeIDKey is a peer.
type NodeIDKey struct {
	ID uint16 `yaml:"id"`
}

// Compare orders keys by ID.
func (k NodeIDKey) Compare(o NodeIDKey) int { return cmp.Compare(k.ID, o.ID) }
func (k NodeIDKey) String() string          { return strconv.Itoa(int(k.ID)) }

// EncryptKey is the key index to send to a peer with. A peer with no row gets
// key 0 in its mark, which no policy allows.
type EncryptKey struct {
	Key uint8 `yaml:"key" help:"0 to 15."`
}
