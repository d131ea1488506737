package ipsec

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"

	"github.com/netchurn/netchurn/controlplane/internal/ipsec"
	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

const wayESP = "esp"

// crossing is a packet's outermost header, as seen on a node's uplink.
type crossing struct {
	src, dst netip.Addr
	protocol layers.IPProtocol
}

func crossingAt(hop kernel.Hop) (c crossing, ok bool) {
	var ethernet layers.Ethernet
	if !strings.HasPrefix(hop.Place, "node/") || ethernet.DecodeFromBytes(hop.Frame, gopacket.NilDecodeFeedback) != nil {
		return c, false
	}
	// Only the fixed header is read, since a frame may be cut short.
	switch ip := ethernet.Payload; {
	case ethernet.EthernetType == layers.EthernetTypeIPv4 && len(ip) >= 20:
		return crossing{netip.AddrFrom4([4]byte(ip[12:])), netip.AddrFrom4([4]byte(ip[16:])), layers.IPProtocol(ip[9])}, true
	case ethernet.EthernetType == layers.EthernetTypeIPv6 && len(ip) >= 40:
		return crossing{netip.AddrFrom16([16]byte(ip[8:])), netip.AddrFrom16([16]byte(ip[24:])), layers.IPProtocol(ip[6])}, true
	}
	return c, false
}

func via(p *sim.Probe) string {
	for _, hop := range p.Fate.Path {
		if c, ok := crossingAt(hop); ok && c.protocol == layers.IPProtocolESP {
			return wayESP
		}
	}
	return ""
}

// checkNoPlaintext looks for the sender's address on the underlay, where ESP
// shows only the addresses of nodes.
func checkNoPlaintext(w sim.World) error {
	p := w.Probe()
	switch {
	case !encrypted(w.Settings()):
		return nil
	case p.Injected != "":
		return checkNoPlaintextAccepted(w, p)
	case p.From == nil || p.From.Network != "":
		return nil
	}
	own := func(a netip.Addr) bool { return a == p.From.IP || a == p.From.IPv6 }
	for fate := p.Fate; fate != nil; fate = fate.Reply {
		for _, hop := range fate.Path {
			if c, ok := crossingAt(hop); ok && hop.Point == kernel.Sent && (own(c.src) || own(c.dst)) {
				return fmt.Errorf("%s sent %s from %s to %s in the clear", hop.Place, c.protocol, c.src, c.dst)
			}
		}
	}
	return nil
}

func checkNoPlaintextAccepted(w sim.World, p *sim.Probe) error {
	pod := w.Pod(strings.TrimPrefix(p.Fate.Place, "pod/"))
	if p.Fate.Delivered && pod != nil && pod.Network == "" && via(p) != wayESP {
		return fmt.Errorf("node/%s took a packet for pod/%s in the clear", p.Injected, pod.Name)
	}
	return nil
}

// excuseDrop lets traffic between nodes fail for want of a key or of an ID.
func excuseDrop(w sim.World, p *sim.Probe) bool {
	if !encrypted(w.Settings()) || p.From == nil || p.To == nil || p.From.Network != "" || p.From.Node == p.To.Node {
		return false
	}
	if !keyUsable(w) {
		return true
	}
	return outOfIDs(w, p.From.Node, p.To.Node) || outOfIDs(w, p.To.Node, p.From.Node)
}

// outOfIDs reports whether every ID of a node has gone to some other live peer.
func outOfIDs(w sim.World, name, peer string) bool {
	limit, node := int(sim.Setting[limits](w.Settings()).NodeIDs), w.Node(name)
	if limit == 0 || node == nil {
		return false
	}
	table := datapath.NodeIDs.On(node)
	taken := map[uint16]bool{}
	for _, other := range w.List(seam.KindNode) {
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
