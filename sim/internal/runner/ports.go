package runner

import (
	"github.com/netchurn/netchurn/sim/internal/stablehash"
)

// portRange hands out source ports, a fresh one for each socket, since to NAT
// two sockets with one port are one flow.
type portRange struct {
	first, size uint64
	used        map[uint64]bool
}

// take returns the port that a hash stands for, or else the next that is unused.
func (p *portRange) take(hash uint64) uint16 {
	if p.used == nil || uint64(len(p.used)) == p.size {
		p.used = map[uint64]bool{}
	}
	offset := hash % p.size
	for p.used[offset] {
		offset = (offset + 1) % p.size
	}
	p.used[offset] = true
	return uint16(p.first + offset)
}

// sourcePort chooses the port of a new socket.
func (s *sender) sourcePort(flow string) uint16 {
	if flow != "" {
		return s.flowPorts.take(stablehash.Text(0, flow))
	}
	s.socketsMade[s.stepSeed]++
	return s.sourcePorts.take(stablehash.Mix(s.stepSeed + s.socketsMade[s.stepSeed]))
}
