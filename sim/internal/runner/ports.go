package runner

import "github.com/netchurn/netchurn/sim/internal/backend/virtual/sched"

// Ports that the engine chooses. The source ranges are apart, so that no packet
// is taken for one of an open flow.
const (
	defaultPort     = 7777
	firstSourcePort = 20000
	sourcePorts     = 30000
	clusterPort     = firstSourcePort + sourcePorts
	firstFlowPort   = clusterPort + 1
	flowPorts       = 10000
)

// portRange hands out source ports, a fresh one for each socket, since to NAT
// two sockets with one port are one flow.
type portRange struct {
	first, size uint64
	used        map[uint64]bool
}

// take returns the port that place stands for, or else the next that is unused.
func (p *portRange) take(place uint64) uint16 {
	if p.used == nil || uint64(len(p.used)) == p.size {
		p.used = map[uint64]bool{}
	}
	offset := place % p.size
	for p.used[offset] {
		offset = (offset + 1) % p.size
	}
	p.used[offset] = true
	return uint16(p.first + offset)
}

// sourcePort chooses for a new socket.
func (r *Run) sourcePort(flow string) uint16 {
	if flow != "" {
		return r.traffic.flowPorts.take(sched.Hash(0, flow))
	}
	place := r.sched.Place()
	r.traffic.sent[place]++
	return r.traffic.sourcePorts.take(sched.Mix(place + r.traffic.sent[place]))
}
