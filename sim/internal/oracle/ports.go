package oracle

import (
	"math"
	"slices"

	"github.com/netchurn/netchurn/sim/internal/world"
)

// The ports of the packets that a probe of the cluster sends. Steps send to DefaultPort too.
const (
	DefaultPort = 7777
	SourcePort  = 50000
	// FirstSparePort and those above it stand in for SourcePort.
	FirstSparePort = 60001
)

// ReservePort keeps probes from a port that a step has chosen for a flow.
func (o *Oracle) ReservePort(port uint16) { o.reservedPorts = append(o.reservedPorts, port) }

// nextSourcePort returns the source port of one probe of the cluster. Where a command or
// a plugin may have set up connection tracking, it is a new one each time: a packet that
// is taken for part of an old connection passes by the rules for new ones.
func (o *Oracle) nextSourcePort() uint16 {
	tracked := slices.ContainsFunc(o.world.Machines(), func(n *world.Node) bool { return n.Host.Tainted() })
	if !tracked && !slices.Contains(o.reservedPorts, SourcePort) {
		return SourcePort
	}
	for {
		port := uint16(FirstSparePort + o.sparePortsUsed%(math.MaxUint16+1-FirstSparePort))
		if o.sparePortsUsed++; !slices.Contains(o.reservedPorts, port) {
			return port
		}
	}
}
