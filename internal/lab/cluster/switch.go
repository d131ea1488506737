package cluster

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cilium/ebpf"
)

// switchTables are the maps of bpf/probe/switch.h.
type switchTables struct {
	stations, members *ebpf.Map
	// listed is what members holds, which may go on beyond the zero that ends the list.
	listed []uint32
}

// setMembers has the underlay flood to these machines, in this order.
func (t *switchTables) setMembers(machines []*Machine) error {
	t.listed = append(t.listed, slices.Repeat([]uint32{0}, max(0, len(machines)+1-len(t.listed)))...)
	for i := len(machines); i >= 0; i-- {
		var port uint32
		if i < len(machines) {
			port = uint32(machines[i].uplink.port)
		}
		if t.listed[i] == port {
			continue
		}
		if err := t.members.Put(uint32(i), port); err != nil {
			return fmt.Errorf("list a port for flooding: %w", err)
		}
		t.listed[i] = port
	}
	return nil
}

// forgetStations removes the MACs that the underlay has learnt on a port.
func (t *switchTables) forgetStations(port int) error {
	var (
		mac    [6]byte
		behind uint32
		learnt [][6]byte
	)
	all := t.stations.Iterate()
	for all.Next(&mac, &behind) {
		if int(behind) == port {
			learnt = append(learnt, mac)
		}
	}
	err := all.Err()
	for _, mac := range learnt {
		err = errors.Join(err, t.stations.Delete(mac))
	}
	if err != nil {
		return fmt.Errorf("forget the MACs of a port: %w", err)
	}
	return nil
}
