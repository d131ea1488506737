package ipsec

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"

	"github.com/netchurn/netchurn/controlplane/internal/ipsec"
	"github.com/netchurn/netchurn/controlplane/internal/kit"
	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/datapath/wire"
	"github.com/netchurn/netchurn/datapath/xfrm"
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

const wayESP = "esp"

func via(p *sim.Probe) string {
	for _, hop := range p.Fate.Path {
		if c, ok := kit.OnUplink(hop); ok && c.Protocol == layers.IPProtocolESP {
			return wayESP
		}
	}
	return ""
}

// decodeESP returns nil unless the frame is ESP over IPv4.
func decodeESP(frame []byte) (selector, *wire.ESP) {
	var esp wire.ESP
	ip, ok := kit.DecodeIP(frame)
	if !ok || !ip.Src.Is4() || ip.Protocol != layers.IPProtocolESP || esp.DecodeFromBytes(ip.Payload, gopacket.NilDecodeFeedback) != nil {
		return selector{}, nil
	}
	return selector{ip.Src, ip.Dst, esp.SPI}, &esp
}

// unreportedRows names the kernel's own rows behind a drop. The datapath can report only those of its maps.
func unreportedRows(fate *kernel.Fate) []kernel.RowRef {
	if len(fate.Path) == 0 {
		return nil
	}
	switch end := fate.Path[len(fate.Path)-1]; {
	case end.Dropped == "no_route" && len(end.Rows) > 0 && end.Rows[len(end.Rows)-1].Table == string(datapath.Endpoints):
		// The node that the endpoint names cannot be reached.
		return []kernel.RowRef{{Table: string(kernel.Routes)}}
	case end.Dropped == "unencrypted" && len(end.Rows) == 0:
		// The packet was about to leave in the clear, so neither its tunnel's policy nor the block took it.
		return []kernel.RowRef{{Table: string(xfrm.Policies)}}
	}
	return neededState(fate)
}

// neededState stands in for the kernel's XFRM, which reports no rows: the packet's
// mark and SPI say which state it needed.
func neededState(fate *kernel.Fate) []kernel.RowRef {
	// A block means that no policy was found, and the rows before say why.
	if !strings.HasPrefix(fate.Reason, "Xfrm") || fate.Reason == xfrm.OutPolBlock ||
		slices.ContainsFunc(fate.Path, func(h kernel.Hop) bool { return h.Dropped != "" }) {
		return nil
	}
	state := kernel.RowRef{Table: string(xfrm.States)}
	var esp *wire.ESP
	for _, hop := range fate.Path {
		if hop.Frame != nil {
			_, esp = decodeESP(hop.Frame)
		}
		switch mark := datapath.Mark(hop.Mark); {
		case hop.Place != fate.Place:
		case mark.Direction() == datapath.MarkEncrypt:
			state.Key = xfrm.StateKey{ID: mark.NodeID(), SPI: mark.Key(), Dir: xfrm.Out}.String()
		case mark.Direction() == datapath.MarkDecrypt && esp != nil:
			// An SPI on the wire may be too large for a StateKey.
			state.Key = fmt.Sprintf("id %d spi %d %s", mark.NodeID(), esp.SPI, xfrm.In)
		}
	}
	return []kernel.RowRef{state}
}

// checkNoPlaintext looks for the sender's address on the underlay, where ESP
// shows only the addresses of nodes.
func checkNoPlaintext(w sim.World) error {
	p := w.Probe()
	switch {
	case !Encrypted(w.Settings()):
		return nil
	case p.Injected != "":
		return checkNoPlaintextAccepted(w, p)
	case p.From == nil || p.From.Network != "":
		return nil
	}
	own := func(a netip.Addr) bool { return a == p.From.IP || a == p.From.IPv6 }
	for fate := p.Fate; fate != nil; fate = fate.Reply {
		for _, hop := range fate.Path {
			if c, ok := kit.OnUplink(hop); ok && hop.Point == kernel.Sent && (own(c.Src) || own(c.Dst)) {
				return kit.Errorf("%s sent %s from %s to %s in the clear", ref.Parse(hop.Place), c.Protocol, c.Src, c.Dst)
			}
		}
	}
	return nil
}

func checkNoPlaintextAccepted(w sim.World, p *sim.Probe) error {
	place := ref.Parse(p.Fate.Place)
	if pod := w.Pod(place.Name); (p.Fate.Delivered || p.Fate.Kept) && place.Kind == ref.KindPod && pod != nil && pod.Network == "" && via(p) != wayESP {
		return kit.Errorf("%s took a packet for %s in the clear", ref.Node(p.Injected), place)
	}
	return nil
}

func needsTunnel(w sim.World, p *sim.Probe) bool {
	return Encrypted(w.Settings()) && kit.BetweenNodes(p) && p.From.Network == ""
}

// foundNoTunnel reports a packet that a node could not seal or open.
func foundNoTunnel(p *sim.Probe) bool {
	return p.Fate.Reason == "no_node_id" || slices.Contains(xfrm.Reasons(), p.Fate.Reason)
}

// tookOldTunnel reports a packet that was sealed for an address which neither end's node has.
func tookOldTunnel(w sim.World, p *sim.Probe) bool {
	address := func(pod *sim.Pod) netip.Addr { return seam.Spec[seam.NodeSpec](w.Get(seam.KindNode, pod.Node)).IP }
	return slices.ContainsFunc(p.Fate.Path, func(hop kernel.Hop) bool {
		c, ok := kit.OnUplink(hop)
		return ok && c.Protocol == layers.IPProtocolESP && c.Dst != address(p.From) && c.Dst != address(p.To)
	})
}

// noKey covers an old tunnel too: without a key, an agent cannot follow a peer to a new address.
func noKey(w sim.World, p *sim.Probe) bool {
	return needsTunnel(w, p) && !keyUsable(w) && (foundNoTunnel(p) || tookOldTunnel(w, p))
}

func noNodeID(w sim.World, p *sim.Probe) bool {
	if !needsTunnel(w, p) || !foundNoTunnel(p) {
		return false
	}
	at, from, to := ref.Parse(p.Fate.Place), p.From.Node, p.To.Node
	return (at == ref.Node(from) || at == ref.Node(to)) && (outOfIDs(w, from, to) || outOfIDs(w, to, from))
}

// outOfIDs reports whether every ID of a node has gone to some other live peer.
func outOfIDs(w sim.World, name, peer string) bool {
	limit, node := int(sim.Setting[limits](w.Settings()).NodeIDs), w.Node(name)
	if limit == 0 || node == nil {
		return false
	}
	table := datapath.NodeIDs.On(node)
	states, _ := xfrm.States.On(node).List() // Without them, fewer drops are excused.
	taken := map[uint16]bool{}
	for _, other := range w.List(seam.KindNode) {
		// The ID of a peer whose addresses a newer node has taken shows only in its states.
		reqID := ipsec.ReqID(other.UID)
		for _, state := range states {
			if other.Name != peer && state.Value.ReqID == reqID {
				taken[state.Key.ID] = true
			}
		}
		row, err := table.Get(datapath.AddrKey{IP: seam.Spec[seam.NodeSpec](other).IP})
		if err != nil || other.Name == name {
			continue
		}
		if other.Name == peer {
			return false
		}
		taken[row.ID] = true
	}
	return len(taken) >= limit
}

// keyUsable reports whether the key exists, and has ever had a valid spec.
func keyUsable(w sim.World) bool {
	key := w.Get(ipsec.KindKey, ipsec.KeyName)
	spec := seam.Spec[ipsec.KeySpec](key)
	valid := spec.SPI >= 1 && spec.SPI <= datapath.MaxKey && spec.Secret != ""
	return valid || len(seam.Status[ipsec.KeyStatus](key).Generations) > 0
}
