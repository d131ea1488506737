package kernel_test

import (
	"cmp"
	"fmt"
	"log"
	"net/netip"

	"github.com/cilium/ebpf"

	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
)

type Service struct {
	Port uint16 `yaml:"port"`
}

func (s Service) Compare(o Service) int { return cmp.Compare(s.Port, o.Port) }
func (s Service) String() string        { return fmt.Sprint(s.Port) }

type Backend struct {
	IP netip.Addr `yaml:"ip"`
}

const Backends seam.TableName[Service, Backend] = "backends"

var codec = kernel.MapCodec[Service, Backend, uint16, [4]byte]{
	Key:     func(s Service) (uint16, error) { return s.Port, nil },
	FromKey: func(port *uint16) Service { return Service{Port: *port} },
	Value: func(_ Service, b Backend) ([4]byte, error) {
		if !b.IP.Is4() {
			return [4]byte{}, fmt.Errorf("%s is not an IPv4 address", b.IP)
		}
		return b.IP.As4(), nil
	},
	FromValue: func(ip *[4]byte) Backend { return Backend{IP: netip.AddrFrom4(*ip)} },
}

// Making a map needs root.
func ExampleNewMapTable() {
	m, err := ebpf.NewMap(&ebpf.MapSpec{Type: ebpf.Hash, KeySize: 2, ValueSize: 4, MaxEntries: 2})
	if err != nil {
		log.Fatal(err)
	}
	defer m.Close()

	table := kernel.NewMapTable(Backends, m, codec)
	for _, port := range []uint16{443, 80, 53} {
		if err := table.Put(Service{port}, Backend{netip.MustParseAddr("10.0.0.1")}); err != nil {
			fmt.Println(err)
		}
	}
	fmt.Println(table.List())
}
