package oracle

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"

	"github.com/netchurn/netchurn/internal/lab/probe"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// checkIsolation is the invariant tenant-isolation. The packet's places must still be
// those of the lab.
func (o *Oracle) checkIsolation(p *Packet) error {
	// This brings each sandbox's Network up to date.
	o.world.AllPods()
	// The path of a TCP handshake goes on with the internet's answer, to the source that it saw.
	answer := Packet{Probe: sim.Probe{To: p.From, Calm: p.Calm}, isReply: true}
	for _, hop := range p.Fate.Path {
		if hop.Place == kernel.Internet && hop.Point == kernel.Received && p.Protocol == probe.TCP {
			answer.Dst = sourceOf(hop.Frame)
		}
		sb := o.world.SandboxAt(hop.Place)
		if sb == nil || hop.Point != kernel.Received {
			continue
		}
		network, known := o.networkOf(p)
		foreign := known && sb.Network != network
		// What comes from outside into a tenant's network must be for that very pod.
		stray := p.From == nil && sb.Network != "" && p.Dst.IsValid() && !hasAddress(sb, p.Dst)
		switch {
		case !foreign && !stray, o.holdsExternal(sb, p) && (!hasAddress(sb, p.Dst) || !o.untranslated(p, hop.Frame)):
		case answer.Dst.IsValid() && o.holdsExternal(sb, &answer):
		case p.From != nil:
			return fmt.Errorf("a packet from pod/%s, in %s, reached pod/%s, in %s", p.From.Name, networkName(network), sb.Object.Name, networkName(sb.Network))
		case foreign:
			return fmt.Errorf("a packet for %s, in %s, reached pod/%s, in %s", p.Dst, networkName(network), sb.Object.Name, networkName(sb.Network))
		default:
			return fmt.Errorf("a packet for %s reached pod/%s, in %s, which does not hold that address", p.Dst, sb.Object.Name, networkName(sb.Network))
		}
	}
	return nil
}

// networkOf returns the network in which a packet travels, if that can be told.
func (o *Oracle) networkOf(p *Packet) (network string, known bool) {
	if p.From != nil {
		return p.From.Network, true
	}
	for _, s := range o.world.Systems() {
		if tenant := s.Traffic.Tenant; tenant != nil && p.Injected != "" && !known {
			network, known = tenant(o.world, &p.Probe)
		}
	}
	return network, known
}

func hasAddress(sb *world.Sandbox, addr netip.Addr) bool {
	ip, ipv6 := sb.Netns.Addrs()
	return addr == ip || addr == ipv6
}

// holdsExternal reports whether the sandbox may get the packet from any network, because
// the packet is for an external address of its pod.
func (o *Oracle) holdsExternal(sb *world.Sandbox, p *Packet) bool {
	holders := o.world.Holders(p.Dst)
	switch {
	case sb.Owner != nil && slices.Contains(holders, &sb.Owner.Pod):
		return true
	case p.isReply && (p.From == nil || len(holders) > 0) && sb.Owner != nil && p.To == &sb.Owner.Pod:
		// An answer belongs to the pod that asked, from whichever address it asked.
		return true
	}
	// An address that has passed to another pod is still translated for the former one,
	// until the processes of its node have heard.
	return len(holders) > 0 && !hasAddress(sb, p.Dst) && (sb.Owner == nil || !o.due(path{from: sb})) && !p.Calm
}

// untranslated reports whether the packet arrived as it travels within a tenant's network.
func (o *Oracle) untranslated(p *Packet, frame []byte) bool {
	if p.From == nil {
		network, _ := o.networkOf(p)
		return network != ""
	}
	src := sourceOf(frame)
	return p.From.Network != "" && src.IsValid() && src == p.From.Addr(world.Family(src)) && !slices.Contains(o.world.Holders(src), p.From)
}

func sourceOf(frame []byte) netip.Addr { return addressIn(frame, gopacket.Flow.Src) }

func destinationOf(frame []byte) netip.Addr { return addressIn(frame, gopacket.Flow.Dst) }

func addressIn(frame []byte, end func(gopacket.Flow) gopacket.Endpoint) (addr netip.Addr) {
	if ip := gopacket.NewPacket(frame, layers.LayerTypeEthernet, gopacket.Lazy).NetworkLayer(); ip != nil {
		addr, _ = netip.AddrFromSlice(end(ip.NetworkFlow()).Raw())
	}
	return addr
}

func networkName(network string) string { return cmp.Or(network, "the cluster network") }
