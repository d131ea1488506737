// Package ref names the things in a cluster: objects, processes, the places that a
// packet passes, and what a process reads and writes. Scenarios, traces and the
// released API spell such a name KIND/NAME. It is parsed where it comes in, once.
package ref

import (
	"cmp"
	"strings"
)

// Ref is KIND/NAME, or a bare word such as operator, which has no Name.
type Ref struct {
	Kind, Name string
}

// The kinds that every cluster has. Systems add kinds of object.
const (
	KindPod   = "pod"
	KindNode  = "node"
	KindAgent = "agent"
	KindCNI   = "cni"
	KindTable = "table"
	KindAPI   = "api"
	// KindKubelet with a name is the kubelet's work for one node.
	KindKubelet = "kubelet"
	// KindUplink is a node's link to the underlay.
	KindUplink = "uplink"
)

// The kinds that a cluster with real agents has besides.
const (
	KindService       = "service"
	KindEndpointSlice = "endpointslice"
)

// The names that are one word.
var (
	Operator = Ref{Kind: "operator"}
	Kubelet  = Ref{Kind: KindKubelet}
	// APIServer can be stopped and started, but is no process under test.
	APIServer = Ref{Kind: KindAPI}
	// Collector deletes the pods of nodes that are gone.
	Collector = Ref{Kind: "collector"}
	// SliceController writes the EndpointSlices of Services.
	SliceController = Ref{Kind: "controller"}
	// Scenario is the actor of what steps do themselves.
	Scenario = Ref{Kind: "scenario"}
	Underlay = Ref{Kind: "underlay"}
	Internet = Ref{Kind: "internet"}
)

// Pod is a pod, as an object or as a place.
func Pod(name string) Ref { return Ref{KindPod, name} }

// Node is a node, as an object or as a place.
func Node(name string) Ref { return Ref{KindNode, name} }

// Agent is the agent process of a node.
func Agent(node string) Ref { return Ref{KindAgent, node} }

// CNI is the process that makes a pod's CNI calls.
func CNI(pod string) Ref { return Ref{KindCNI, pod} }

// Table is a table of kernel state, as the target of a read or a write.
func Table(name string) Ref { return Ref{KindTable, name} }

// API is a kind of object, as the target of a read, a write or a watch.
func API(kind string) Ref { return Ref{KindAPI, kind} }

// Parse is the reverse of String.
func Parse(text string) Ref {
	kind, name, _ := strings.Cut(text, "/")
	return Ref{kind, name}
}

func (r Ref) String() string {
	if r.Name == "" {
		return r.Kind
	}
	return r.Kind + "/" + r.Name
}

// IsProcess reports whether r is the operator, an agent or a pod's CNI calls.
func (r Ref) IsProcess() bool { return r == Operator || r.Kind == KindAgent || r.Kind == KindCNI }

// MarshalText makes r a string in JSON and YAML.
func (r Ref) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText is the reverse of MarshalText.
func (r *Ref) UnmarshalText(text []byte) error {
	*r = Parse(string(text))
	return nil
}

// Compare orders by kind, then by name.
func (r Ref) Compare(o Ref) int {
	return cmp.Or(cmp.Compare(r.Kind, o.Kind), cmp.Compare(r.Name, o.Name))
}
