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

// NodeRanges is the part of a node's spec that chooses the addresses of its pods. A
// cluster lacks it if one of its systems has a field of either name.
type NodeRanges struct {
	PodCIDR   netip.Prefix `yaml:"podCIDR,fixed" family:"4" help:"The IPv4 range of the node's pods."`
	PodCIDRv6 netip.Prefix `yaml:"podCIDRv6,fixed" family:"6" help:"The IPv6 range of the node's pods."`
}

// NodeLink is the part of a node's spec that describes its uplink. A cluster lacks it if
// one of its systems has a field of that name.
type NodeLink struct {
	MTU int `yaml:"mtu" min:"1280" max:"9000" help:"The MTU of the uplink; 1500 if not given."`
}

// NodeStatus is the part of a node's status that its kubelet writes as it registers.
type NodeStatus struct {
	// Machine is the same for two nodes only if one machine has registered as both.
	Machine int `yaml:"-"`
}

// PodSpec is the part of a pod's spec that every cluster has.
type PodSpec struct {
	Node      string `yaml:"node,required,fixed" help:"The node that runs the pod."`
	Namespace string `yaml:"namespace,fixed" help:"The API namespace; default if not given."`
}

// Phase says whether a pod has its network.
type Phase string

// The phases of a pod. Succeeded and Failed are final.
const (
	Pending   Phase = "Pending"
	Running   Phase = "Running"
	Succeeded Phase = "Succeeded"
	Failed    Phase = "Failed"
)

// Finished reports whether a pod, which may be nil, is in a final phase. It then has no
// sandbox, and another pod may have the addresses that it still lists.
func Finished(pod *Object) bool {
	phase := Status[PodStatus](pod).Phase
	return phase == Succeeded || phase == Failed
}

// WithoutFinished returns a pod's event as if a pod were deleted when it finishes. Both
// sides are nil for one that had finished already.
func WithoutFinished(e Event) Event {
	if Finished(e.Old) {
		e.Old = nil
	}
	if Finished(e.New) {
		e.New = nil
	}
	return e
}

// PodStatus is the part of a pod's status that the kubelet writes.
type PodStatus struct {
	Phase  Phase  `yaml:"phase" enum:"Pending|Running|Succeeded|Failed"`
	Reason string `yaml:"reason" help:"Why the pod is pending."`
	// IP and IPv6 are what the sandbox holds while Running. A finished pod keeps its last.
	IP   netip.Addr `yaml:"ip"`
	IPv6 netip.Addr `yaml:"ipv6"`
	// HostIP and HostIPv6 follow the addresses of the pod's node.
	HostIP   netip.Addr `yaml:"hostIP"`
	HostIPv6 netip.Addr `yaml:"hostIPv6"`
	// Sandbox names the current sandbox. It is set before the first ADD.
	Sandbox string `yaml:"sandbox"`
}
