package cluster

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cilium/ebpf"

	bpf "github.com/netchurn/netchurn/bpf/probe"
)

// SetCutFrom makes or heals a partition between two machines. The underlay drops
// every frame from either one to the other as LinkCut. A partition outlasts a
// reboot, and ends when either machine is removed.
func (m *Machine) SetCutFrom(other *Machine, cut bool) (err error) {
	switch c := m.cluster; {
	case other == m:
		err = errors.New("they are the same machine")
	case !slices.Contains(c.machines, m) || !slices.Contains(c.machines, other):
		err = errors.New("one of them is not in the cluster")
	default:
		a, b := uint32(m.uplink.port), uint32(other.uplink.port)
		err = c.underlay.partitions.set(bpf.ProbePortPair{Low: min(a, b), High: max(a, b)}, cut)
	}
	if err != nil {
		return fmt.Errorf("set the partition between %s and %s: %w", m.place, other.place, err)
	}
	return nil
}

// partitions are the pairs of ports between which the underlay passes no frame.
type partitions struct {
	inKernel *ebpf.Map
	pairs    map[bpf.ProbePortPair]bool
}

func (p partitions) set(pair bpf.ProbePortPair, cut bool) (err error) {
	switch {
	case cut == p.pairs[pair]:
	case cut:
		if err = p.inKernel.Put(&pair, uint8(1)); err == nil {
			p.pairs[pair] = true
		}
	default:
		if err = p.inKernel.Delete(&pair); err == nil {
			delete(p.pairs, pair)
		}
	}
	return ExplainLimit(err)
}

// healAll ends the partitions that a port is in.
func (p partitions) healAll(port int) error {
	for pair := range p.pairs {
		if int(pair.Low) != port && int(pair.High) != port {
			continue
		}
		if err := p.set(pair, false); err != nil {
			return fmt.Errorf("heal a partition: %w", err)
		}
	}
	return nil
}
