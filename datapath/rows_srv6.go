package datapath

import (
	"cmp"
	"fmt"
	"net/netip"

	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
)

// The tables of the tenant networks.
//
// A packet from the uplink needs a row in each of Locators, Functions and VRFs.
// A packet from a pod needs its link's row of VRFLinks. Either is then looked up
// in the tenant's routing table, and delivered if there is a kernel.Routes row
// for it, a kernel.Neighbors row, and a row of VRFLinks with the same tag for the
// link they lead to. A pod's packet with no such route goes to its RemoteSIDs row.
const (
	Locators   seam.TableName[LocatorKey, Locator]     = "locator_table"
	Functions  seam.TableName[FunctionKey, Function]   = "function_table"
	VRFs       seam.TableName[VRFKey, VRF]             = "vrf_table"
	VRFLinks   seam.TableName[kernel.LinkKey, VRFLink] = "vrf_links"
	RemoteSIDs seam.TableName[RemoteKey, RemoteSID]    = "remote_sids"
)

// Seg6Routes holds the kernel's own End.DT46 routes, as older software leaves
// them. One takes effect when its locator has no row in Locators. On a kernel
// without seg6 the table is empty, and Put fails with errors.ErrUnsupported.
const Seg6Routes seam.TableName[Seg6Key, Seg6Route] = "seg6_routes"

// LocatorKey is a locator that this node answers to.
type LocatorKey struct {
	Block netip.Prefix `yaml:"block"`
	Node  uint16       `yaml:"node"`
}

// Compare orders keys by block, then node.
func (k LocatorKey) Compare(o LocatorKey) int {
	return cmp.Or(k.Block.Compare(o.Block), cmp.Compare(k.Node, o.Node))
}
func (k LocatorKey) String() string { return fmt.Sprintf("%s %d", k.Block, k.Node) }

// Locator has no columns: the row's presence is all.
type Locator struct{}

// FunctionKey is a function in a block. Only sid.EndDT46 can be registered.
type FunctionKey struct {
	Block    netip.Prefix `yaml:"block"`
	Function uint8        `yaml:"function"`
}

// Compare orders keys by block, then function.
func (k FunctionKey) Compare(o FunctionKey) int {
	return cmp.Or(k.Block.Compare(o.Block), cmp.Compare(k.Function, o.Function))
}
func (k FunctionKey) String() string { return fmt.Sprintf("%s %d", k.Block, k.Function) }

// Function has no columns: the row's presence is all.
type Function struct{}

// VRFKey is an argument in a block. Put refuses one outside 1 to 4095.
type VRFKey struct {
	Block    netip.Prefix `yaml:"block"`
	Argument uint16       `yaml:"argument"`
}

// Compare orders keys by block, then argument.
func (k VRFKey) Compare(o VRFKey) int {
	return cmp.Or(k.Block.Compare(o.Block), cmp.Compare(k.Argument, o.Argument))
}
func (k VRFKey) String() string { return fmt.Sprintf("%s %d", k.Block, k.Argument) }

// VRF is the tenant that has an argument.
type VRF struct {
	// Table must not be 0, or one of the kernel's own (253 to 255).
	Table uint32 `yaml:"table" help:"The tenant's routing table on this node."`
	Tag   uint64 `yaml:"tag" help:"The tenant tag, of 48 bits."`
	// Packets and Bytes count the inner packets that were delivered. Put ignores
	// them, and keeps the row's own unless its tag changes.
	Packets uint64 `yaml:"packets,volatile"`
	Bytes   uint64 `yaml:"bytes,volatile"`
}

// SameTenant compares all but the counters.
func (v VRF) SameTenant(o VRF) bool { return v.Table == o.Table && v.Tag == o.Tag }

// VRFLink puts a link in a tenant network.
type VRFLink struct {
	// IP and IPv6 are the only sources that the pod may use. Either may be unset.
	IP    netip.Addr `yaml:"ip" family:"4"`
	IPv6  netip.Addr `yaml:"ipv6" family:"6"`
	Table uint32     `yaml:"table" help:"The tenant's routing table on this node."`
	Tag   uint64     `yaml:"tag" help:"The tenant tag, of 48 bits."`
	// Source comes from sid.Source, and is sent as it is: the bug
	// usid-tenant-tag-unchecked leaves the tag out here, and nowhere else.
	Source netip.Addr `yaml:"source" family:"6" help:"The outer source address."`
	// Type reads back as it was written. Put refuses one that the link is not.
	Type string `yaml:"type" enum:"veth|tap" help:"The link's own if not given."`
}

// RemoteKey is an address in a tenant network. It has the tag rather than the
// routing table, so that a stale row cannot serve the table's next tenant.
type RemoteKey struct {
	Tag uint64     `yaml:"tag"`
	IP  netip.Addr `yaml:"ip"`
}

// Compare orders keys by tag, then address.
func (k RemoteKey) Compare(o RemoteKey) int {
	return cmp.Or(cmp.Compare(k.Tag, o.Tag), k.IP.Compare(o.IP))
}
func (k RemoteKey) String() string { return fmt.Sprintf("%d %s", k.Tag, k.IP) }

// RemoteSID is the outer destination for an address. The packet goes to the
// underlay's gateway, which needs a kernel.UnderlayRoute for the SID's locator.
type RemoteSID struct {
	SID netip.Addr `yaml:"sid" family:"6"`
}

// Seg6Key is the address that a kernel route decapsulates.
type Seg6Key struct {
	SID netip.Addr `yaml:"sid" family:"6"`
}

// Compare orders keys by address.
func (k Seg6Key) Compare(o Seg6Key) int { return k.SID.Compare(o.SID) }
func (k Seg6Key) String() string        { return k.SID.String() }

// Seg6Route is a seg6local End.DT46 route. The VRF device that the kernel wants
// for the table comes and goes with the routes that use it.
type Seg6Route struct {
	Table uint32 `yaml:"table"`
}
