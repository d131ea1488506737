package packettest

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/gopacket"

	"github.com/netchurn/netchurn/datapath/wire"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim/internal/report"
	"github.com/netchurn/netchurn/sim/internal/scenario/packet"
)

const ethernetLen = 14

// Result is what became of a packet. Its methods are assertions: one that does not hold
// fails the test, which goes on. Each returns the Result, so that they can be chained.
type Result struct {
	// Packet is the IP packet that was injected.
	Packet []byte
	Fate   *kernel.Fate
	// Frames are all that pods and uplinks sent and received, in order. Unlike the fate's
	// path, they include answers such as an ICMP error.
	Frames []kernel.Hop

	tb testing.TB
}

// Delivered asserts that a socket at a place read the packet.
func (r *Result) Delivered(place string) *Result {
	if !r.Fate.Delivered || r.Fate.Place != place {
		r.tb.Helper()
		r.wrongFate("delivered to " + place)
	}
	return r
}

// Dropped asserts that the packet was dropped for a reason. bpf/PROGRAM stands for all of
// that program's reasons too.
func (r *Result) Dropped(reason string) *Result {
	if r.Fate.Delivered || r.Fate.Kept || !packet.ReasonCovers(reason, r.Fate.Reason) {
		r.tb.Helper()
		if packet.ReasonCovers(r.Fate.Reason, reason) && r.Fate.Reason != reason {
			reason += ", which the program must record where Object.Reasons says"
		}
		r.wrongFate("dropped: " + reason)
	}
	return r
}

// At asserts the place at which the packet ended, however it did.
func (r *Result) At(place string) *Result {
	if r.Fate.Place != place {
		r.tb.Helper()
		r.wrongFate("an end at " + place)
	}
	return r
}

// Received asserts that a pod, a node's uplink or the internet received an IP packet of just
// these layers, which are as for Inject.
func (r *Result) Received(place string, stack ...gopacket.SerializableLayer) *Result {
	r.tb.Helper()
	r.checkFrame(place, kernel.Received, stack)
	return r
}

// Sent is Received for a packet that leaves.
func (r *Result) Sent(place string, stack ...gopacket.SerializableLayer) *Result {
	r.tb.Helper()
	r.checkFrame(place, kernel.Sent, stack)
	return r
}

func (r *Result) checkFrame(place, point string, stack []gopacket.SerializableLayer) {
	r.tb.Helper()
	want, err := wire.Build(stack...)
	must(r.tb, err)
	there := func(hop kernel.Hop) bool { return hop.Frame != nil && hop.Place == place && hop.Point == point }
	if slices.ContainsFunc(r.Frames, func(hop kernel.Hop) bool { return there(hop) && bytes.Equal(hop.Frame[ethernetLen:], want) }) {
		return
	}
	// The packet's own frame is likelier to be the one meant than an answer or ARP.
	frames := slices.Concat(r.Fate.Path, r.Frames)
	if i := slices.IndexFunc(frames, there); i >= 0 {
		lines := differences(want, frames[i].Frame[ethernetLen:])
		r.tb.Errorf("%s %s another packet:\n  %s%s", place, point, strings.Join(lines, "\n  "), r.account())
	} else {
		r.tb.Errorf("%s %s no packet, and this one was %s%s", place, point, r, r.account())
	}
}

func (r *Result) wrongFate(want string) {
	r.tb.Helper()
	r.tb.Errorf("wrong fate\n  want  %s\n  got   %s%s", want, r, r.account())
}

// String is the fate, as in "dropped at node/a: bpf/decap/UNKNOWN_SID".
func (r *Result) String() string {
	if r.Fate.Delivered {
		return "delivered to " + r.Fate.Place
	}
	return packet.DescribeLoss(r.Fate)
}

// account is the lines that follow every failure.
func (r *Result) account() string {
	text := fmt.Sprintf("\n  in    %s\n  path  %s", packet.DescribeIP(r.Packet), report.Path(r.Fate))
	if len(r.Fate.Changes) > 0 {
		text += "\n  maps  " + strings.ReplaceAll(report.MapChanges(r.Fate.Changes), "\n", "\n        ")
	}
	return text
}
