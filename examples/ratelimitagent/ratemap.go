package main

import (
	"errors"
	"net/netip"

	"github.com/cilium/ebpf"
)

// rateMap has a rate in kbit/s for each IPv4 address that is limited.
type rateMap struct{ *ebpf.Map }

// openRateMap takes over the pinned map if there is one, so that limits hold through a restart.
func openRateMap() (rateMap, error) {
	m, err := ebpf.NewMapWithOptions(
		&ebpf.MapSpec{Name: "pod_rates", Type: ebpf.Hash, KeySize: 4, ValueSize: 4, MaxEntries: 1024, Pinning: ebpf.PinByName},
		ebpf.MapOptions{PinPath: "/sys/fs/bpf"},
	)
	return rateMap{m}, err
}

// set writes only if the map differs. A rate of 0 means no limit.
func (m rateMap) set(addr netip.Addr, rate uint32) error {
	var current uint32
	switch err := m.Lookup(addr.As4(), &current); {
	case err != nil && !errors.Is(err, ebpf.ErrKeyNotExist):
		return err
	case current == rate:
		return nil
	case rate == 0:
		return m.Delete(addr.As4())
	}
	return m.Put(addr.As4(), rate)
}

func (m rateMap) addresses() (all []netip.Addr, _ error) {
	var key [4]byte
	var rate uint32
	entries := m.Iterate()
	for entries.Next(&key, &rate) {
		all = append(all, netip.AddrFrom4(key))
	}
	return all, entries.Err()
}
