package packet

import (
	"net/netip"
	"reflect"
	"slices"

	"github.com/netchurn/netchurn/sim"
)

// sampler is the options of a system's layer that can be built with no cluster. Sample
// returns as many bytes as the layer will have around inner.
type sampler interface {
	Sample(inner []byte) ([]byte, error)
}

// anyAddresses is a world in which every name has an address.
type anyAddresses struct{ sim.World }

func (anyAddresses) Resolve(_ sim.Address, family int) (netip.Addr, error) {
	if family == 4 {
		return netip.IPv4Unspecified(), nil
	}
	return netip.IPv6Unspecified(), nil
}

// try builds the packet with no cluster, which finds the errors that do not depend on one.
// A system's layer that is no sampler counts as empty, so the size is a lower bound.
func (s *Spec) try() (size int, err error) {
	trial := Spec{layers: slices.Clone(s.layers)}
	for i, l := range trial.layers {
		if !slices.ContainsFunc(ownLayers, sameLayer(l.Layer)) {
			trial.layers[i].Build = buildSample
		}
	}
	p, err := trial.Build(anyAddresses{}, "")
	if err != nil {
		return 0, err
	}
	return len(p.Data), nil
}

var ownLayers = Layers()

func buildSample(c sim.LayerContext, options reflect.Value) ([]byte, error) {
	if s, ok := reflect.TypeAssert[sampler](options); ok {
		return s.Sample(c.Inner)
	}
	return []byte{}, nil
}
