// Package api defines the objects of the tenant networks, and the parts that
// they add to nodes and pods.
package api

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/seam"
)

// The kinds of the tenant networks.
const (
	KindVPC           = "vpc"
	KindVRFInstance   = "vrfinstance"
	KindAdvertisement = "advertisement"
)

// LabelNode holds the node of an instance or an advertisement, so that a node
// can list its own.
const LabelNode = "node"

// VPCSpec is a tenant network.
type VPCSpec struct {
	Subnets []netip.Prefix `yaml:"subnets" help:"The CIDRs that pods take addresses from."`
}

// VPCStatus is written by the operator.
type VPCStatus struct {
	Tag    uint64 `yaml:"tag" help:"The tenant tag, which no later VPC reuses."`
	Reason string `yaml:"reason" help:"Why the VPC takes no pods."`
}

// PodSpec attaches a pod to a VPC.
type PodSpec struct {
	VPC       string     `yaml:"vpc,fixed" help:"The tenant network to join."`
	IP        netip.Addr `yaml:"ip,fixed" family:"4" help:"The IPv4 address in the VPC; the lowest free one if not given."`
	IPv6      netip.Addr `yaml:"ipv6,fixed" family:"6" help:"The IPv6 address in the VPC; the lowest free one if not given."`
	Interface string     `yaml:"interface,fixed" enum:"veth|tap" help:"veth if not given."`
}

// InVPC reports whether the pod belongs to a tenant network.
func InVPC(pod *seam.Object) bool { return seam.Spec[PodSpec](pod).VPC != "" }

// PodStatus is a pod's place in its VPC.
type PodStatus struct {
	// The operator writes these together and once: they are the pod's until it has finished.
	AssignedIP   netip.Addr `yaml:"assignedIP" help:"The IPv4 address that the operator gave the pod."`
	AssignedIPv6 netip.Addr `yaml:"assignedIPv6" help:"The IPv6 address that the operator gave the pod."`
	Unassigned   string     `yaml:"unassigned" help:"Why the operator gave the pod no addresses."`

	// The pod's node writes these.
	Tag      uint64     `yaml:"tag" help:"The tenant tag that the pod sends."`
	SID      netip.Addr `yaml:"sid" help:"Where other nodes send the pod's packets."`
	Argument int        `yaml:"argument" help:"The VPC's argument on the pod's node."`
	Table    uint32     `yaml:"table" help:"The VPC's routing table on the pod's node."`
}

// Addresses returns those that are assigned, IPv4 first.
func (s PodStatus) Addresses() []netip.Addr { return valid(s.AssignedIP, s.AssignedIPv6) }

// Addresses returns those that the pod names, IPv4 first.
func (s PodSpec) Addresses() []netip.Addr { return valid(s.IP, s.IPv6) }

func valid(addrs ...netip.Addr) []netip.Addr {
	return slices.DeleteFunc(addrs, func(a netip.Addr) bool { return !a.IsValid() })
}

// NodeSpec places a node in the uSID block.
type NodeSpec struct {
	// SRv6ID is wider than the field of a SID, so that a value out of range can
	// be seen and refused.
	SRv6ID *int `yaml:"srv6ID" help:"The node's field in its SIDs, 1 to 57343; N for the Nth node if not given."`
}

// SRv6ID returns a node's ID as it was given, or 0 if there is none.
func SRv6ID(node *seam.Object) int {
	if id := seam.Spec[NodeSpec](node).SRv6ID; id != nil {
		return *id
	}
	return 0
}

// NodeStatus is written by the node's agent.
type NodeStatus struct {
	Reason string `yaml:"reason" help:"What is wrong with the node's srv6ID."`
}

// VRFInstanceSpec gives a VPC its argument on one node.
type VRFInstanceSpec struct {
	Argument int `yaml:"argument" help:"The VPC's field in the node's SIDs, 1 to 4095."`
}

// VRFInstanceStatus is written together with the spec. Older code wrote none.
type VRFInstanceStatus struct {
	Table uint32 `yaml:"table" help:"The VPC's routing table on the node."`
	// A write that leaves the argument alone must not make it look younger, so
	// it records the version and generation that the object had before.
	ArgumentVersion    int64 `yaml:"argumentVersion" help:"The resource version at which the argument was written."`
	ArgumentGeneration int64 `yaml:"argumentGeneration" help:"The generation for which argumentVersion holds."`
}

// InstanceName names the instance of a VPC on a node.
func InstanceName(node, vpc string) string { return node + "." + vpc }

// SplitInstanceName is the reverse of InstanceName.
func SplitInstanceName(name string) (node, vpc string) {
	node, vpc, _ = strings.Cut(name, ".")
	return node, vpc
}

// AdvertisementSpec tells other nodes where a pod's addresses are. The object
// is named after the pod's sandbox.
type AdvertisementSpec struct {
	Pod  string     `yaml:"pod"`
	VPC  string     `yaml:"vpc"`
	Tag  uint64     `yaml:"tag"`
	IP   netip.Addr `yaml:"ip" family:"4"`
	IPv6 netip.Addr `yaml:"ipv6" family:"6"`
	SID  netip.Addr `yaml:"sid" family:"6"`
	// Serial is a resource version of the pod. Of two advertisements for one
	// address, the one with the higher serial is of the later holder.
	Serial int64 `yaml:"serial"`
}

// Addresses returns those that are advertised, IPv4 first.
func (s AdvertisementSpec) Addresses() []netip.Addr { return valid(s.IP, s.IPv6) }

// The reasons in the status of pods, VPCs and nodes.
const (
	UnknownVPC        = "UnknownVPC"
	InvalidSubnets    = "InvalidSubnets"
	AwaitingOperator  = "AwaitingOperator"
	AddressOutsideVPC = "AddressOutsideVPC"
	AddressInUse      = "AddressInUse"
	SubnetExhausted   = "SubnetExhausted"
	NoFreeArgument    = "NoFreeArgument"
	StaleSandbox      = "StaleSandbox"
	InvalidSRv6ID     = "InvalidSRv6ID"
	DuplicateSRv6ID   = "DuplicateSRv6ID"
)

// PodOf returns the pod of a sandbox, POD.N.
func PodOf(sandbox string) string { return sandbox[:max(strings.LastIndexByte(sandbox, '.'), 0)] }
