package seam

import "net/netip"

// The kinds that every cluster has.
const (
	KindNode = "node"
	KindPod  = "pod"
)

// NodeSpec is the part of a node's spec that every cluster has.
type NodeSpec struct {
	IP       netip.Addr `yaml:"ip" family:"4" help:"The node's IPv4 address on the underlay."`
	IPv6     netip.Addr `yaml:"ipv6" family:"6" help:"The node's IPv6 address on the underlay."`
	RouterIP netip.Addr `yaml:"routerIP" help:"A second address of the node."`
}

// PodSpec is the part of a pod's spec that every cluster has.
type PodSpec struct {
	Node      string `yaml:"node,required,fixed" help:"The node that runs the pod."`
	Namespace string `yaml:"namespace,fixed" help:"The API namespace; default if not given."`
}

// Phase says whether a pod has its network.
type Phase string

// The phases of a pod.
const (
	Pending Phase = "Pending"
	Running Phase = "Running"
)

// PodStatus is the part of a pod's status that the kubelet writes.
type PodStatus struct {
	Phase  Phase  `yaml:"phase" enum:"Pending|Running"`
	Reason string `yaml:"reason" help:"Why the pod is pending."`
	// IP and IPv6 are what the sandbox really holds, and are set while Running.
	IP   netip.Addr `yaml:"ip"`
	IPv6 netip.Addr `yaml:"ipv6"`
	// HostIP and HostIPv6 follow the addresses of the pod's node.
	HostIP   netip.Addr `yaml:"hostIP"`
	HostIPv6 netip.Addr `yaml:"hostIPv6"`
	// Sandbox names the current sandbox. It is set before the first ADD.
	Sandbox string `yaml:"sandbox"`
}
