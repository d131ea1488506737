package cluster

import (
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/ipheader"
)

// RunDaemons notes that programs run on the machine at all times, and so during probes.
// What they say to each other, on the loopback or by local sockets, is then no part of a probe.
func (m *Machine) RunDaemons() { m.daemons = true }

// isLocalTalk reports whether a packet that the kernel has freed is such talk.
func (m *Machine) isLocalTalk(e *Event) bool {
	if !m.daemons || e.Drop.Index > loopback {
		return false
	}
	var ip ipheader.Header
	if e.EtherType != unix.ETH_P_IP && e.EtherType != unix.ETH_P_IPV6 || !ip.Decode(e.Packet, e.EtherType == unix.ETH_P_IPV6) {
		return true
	}
	return ip.Src.IsLoopback() && ip.Dst.IsLoopback()
}
