package probe

import (
	"slices"

	"github.com/google/gopacket/layers"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/kernel"
)

// The reasons for which the kernel keeps an injected packet.
const (
	// AwaitingFragments is that of a fragment, until the others come.
	AwaitingFragments = "awaiting_fragments"
	// TakenByStack is that of a message for the kernel itself, such as IGMP.
	TakenByStack = "taken_by_stack"
)

// KeptReasons lists them.
func KeptReasons() []string { return []string{AwaitingFragments, TakenByStack} }

func isConsumed(e cluster.Event) bool { return e.Kind == cluster.Consumed }

// mayHoldFragment is true of ESP too, whose packet may be for the node, and so never be seen.
func (d *decoder) mayHoldFragment(e cluster.Event) bool {
	return d.ip.Decode(e.Packet, e.EtherType == unix.ETH_P_IPV6) && (d.ip.Fragment || d.ip.Protocol == layers.IPProtocolESP)
}

// keptFate is for a packet that has been neither read nor dropped. It returns nil unless the kernel has kept it.
func (p *Prober) keptFate(in *Inject, events []cluster.Event) (*kernel.Fate, error) {
	// A node is not seen to receive from its own pod.
	visited := []cluster.Endpoint{in.At}
	for _, e := range events {
		if e.At != nil && !slices.Contains(visited, e.At) {
			visited = append(visited, e.At)
		}
	}
	for _, at := range visited {
		if kept, err := p.cluster.KeepsFragment(at); kept || err != nil {
			return &kernel.Fate{Kept: true, Place: at.Place(), Reason: AwaitingFragments}, err
		}
	}
	if e := p.decoder.lastConsumed(in, events); e != nil {
		return &kernel.Fate{Kept: true, Place: e.At.Place(), Reason: TakenByStack}, nil
	}
	return nil, nil
}

// lastConsumed returns the event at which a stack consumed the packet, if only noise or answers followed. A
// packet is also consumed when it goes on as another: reassembled, or opened by the software engine.
func (d *decoder) lastConsumed(in *Inject, events []cluster.Event) *cluster.Event {
	for i, e := range slices.Backward(events) {
		if class, _ := d.classifyAt(events, i); !(literal{Inject: in}).ownsEvent(d, class, events, i) {
			continue
		}
		if isConsumed(e) && e.At != nil {
			return &events[i]
		}
		break
	}
	return nil
}
