// Package packet makes the packets that the verb inject sends, from a list of
// layers or from a capture file, and describes frames for reports.
package packet

import (
	"net/netip"
	"reflect"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/internal/esplayer"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// maxLayers is the most layers in one packet.
const maxLayers = 32

const internet sim.Address = "internet"

// Layers returns the layers that every cluster has.
func Layers() []sim.Layer {
	return slices.Concat([]sim.Layer{
		sim.NewLayer("ipv4", protoIPv4, buildIPv4),
		sim.NewLayer("ipv6", protoIPv6, buildIPv6),
		sim.NewLayer("srh", protoRouting, buildSRH),
		sim.NewLayer("udp", protoUDP, buildUDP),
		sim.NewLayer("tcp", protoTCP, buildTCP),
		sim.NewLayer("icmp", protoICMP, buildICMP),
		sim.NewLayer("raw", protoNone, buildRaw),
	}, yieldingLayers())
}

// yieldingLayers give way to a system's layer of the same name, since systems were free to
// take these names before the language did.
func yieldingLayers() []sim.Layer {
	return []sim.Layer{
		sim.NewLayer("hop-by-hop", protoHopByHop, buildOptions),
		sim.NewLayer("destination", protoDestination, buildOptions),
		sim.NewLayer("fragment", protoFragment, buildFragment),
		sim.NewLayer("esp", protoESP, func(c sim.LayerContext, o esplayer.Options) ([]byte, error) { return o.Build(c.InnerProtocol, c.Inner) }),
	}
}

// With adds a system's layers to those of a language.
func With(layers, own []sim.Layer) []sim.Layer {
	replaced := func(l sim.Layer) bool {
		return slices.Contains(layerNames(own), l.Name) && slices.ContainsFunc(yieldingLayers(), sameLayer(l))
	}
	return append(slices.DeleteFunc(layers, replaced), own...)
}

// sameLayer returns a test for being this layer, and not just having its name.
func sameLayer(l sim.Layer) func(sim.Layer) bool {
	return func(other sim.Layer) bool { return other.Name == l.Name && other.Options == l.Options }
}

// Spec is a packet as a scenario describes it. It can be built many times.
type Spec struct {
	layers []layer
	refs   []Ref
	size   int
}

type layer struct {
	sim.Layer
	pos yamldoc.Pos
	// options points to a value of the type Layer.Options.
	options   reflect.Value
	addresses []sim.Address
}

// Ref is a use of an address of the form PREFIX/NAME.
type Ref struct {
	Address sim.Address
	Pos     yamldoc.Pos
}

// Addresses returns the addresses that name objects, which only the caller can
// check. Parse has checked the rest.
func (s *Spec) Addresses() []Ref { return s.refs }

// Size returns how many bytes the packet has at least.
func (s *Spec) Size() int { return s.size }

// Parse reads a list of layers, outermost first. layers are all that may be
// used, those of Layers included.
func Parse(list *yamldoc.Value, layers []sim.Layer, settings sim.Settings) (_ *Spec, err error) {
	switch {
	case list.IsNull() || list.Kind != yamldoc.List:
		return nil, list.Errorf("packet: want a list of layers such as [ipv4: {dst: pod/web}, udp: {}], got %s", list.Describe())
	case len(list.Items) == 0:
		return nil, list.Errorf("packet: want at least one layer")
	case len(list.Items) > maxLayers:
		return nil, list.Errorf("packet: more than the limit of %d layers", maxLayers)
	}
	s := &Spec{}
	for _, item := range list.Items {
		if err := s.add(item, layers, settings); err != nil {
			return nil, err
		}
	}
	first := s.layers[0]
	if raw, ok := reflect.TypeAssert[*rawOptions](first.options); !first.isIP() && (!ok || etherTypeOf(*raw) == 0) {
		return nil, first.pos.Errorf("a packet starts with ipv4, ipv6, or raw bytes whose first digit is 4 or 6")
	}
	s.size, err = s.try()
	return s, err
}

func (s *Spec) add(item *yamldoc.Value, layers []sim.Layer, settings sim.Settings) error {
	e, err := entryOf(item)
	if err != nil {
		return err
	}
	names := layerNames(layers)
	i := slices.Index(names, e.Key)
	if i < 0 {
		return e.Errorf("%s", yamldoc.Unknown("layer", e.Key, names))
	}
	l := layer{Layer: layers[i], pos: e.Pos, options: reflect.New(layers[i].Options)}
	if err := yamldoc.Decode(e.Value, l.options.Interface()); err != nil {
		return err
	}
	for _, found := range yamldoc.Find[sim.Address](e.Value, l.Options) {
		if l.Protocol == protoRouting {
			found.Family = "6"
		}
		if err := s.checkAddress(found.Value, found.Family); err != nil {
			return err
		}
		l.addresses = append(l.addresses, sim.Address(found.Value.Text))
	}
	if validator, ok := reflect.TypeAssert[sim.Validator](l.options); ok {
		if err := validator.Validate(settings); err != nil {
			return e.Errorf("%v", err)
		}
	}
	s.layers = append(s.layers, l)
	return nil
}

// entryOf takes a bare name for a layer with no options.
func entryOf(item *yamldoc.Value) (yamldoc.Entry, error) {
	switch {
	case item.Kind == yamldoc.Scalar:
		return yamldoc.Entry{Key: item.Text, Pos: item.Pos, Value: &yamldoc.Value{Pos: item.Pos}}, nil
	case len(item.Entries) == 1:
		return item.Entries[0], nil
	case len(item.Entries) > 1:
		first, second := item.Entries[0], item.Entries[1]
		return second, second.Errorf("%q is beside %q; indent it if it is an option, or give it a \"-\" if it is a layer", second.Key, first.Key)
	default:
		return yamldoc.Entry{}, item.Errorf("want a layer such as udp: {port: 53}, got %s", item)
	}
}

func layerNames(layers []sim.Layer) []string {
	names := make([]string, len(layers))
	for i, l := range layers {
		names[i] = l.Name
	}
	return names
}

func (s *Spec) checkAddress(v *yamldoc.Value, family string) error {
	prefix, name, isRef := strings.Cut(v.Text, "/")
	addr, err := netip.ParseAddr(v.Text)
	switch {
	case sim.Address(v.Text) == internet:
	case isRef && prefix != "" && name != "" && !strings.ContainsAny(prefix, ".:"):
		s.refs = append(s.refs, Ref{Address: sim.Address(v.Text), Pos: v.Pos})
	case err != nil || addr.Zone() != "":
		return v.Errorf("want an IP address, internet, or a name such as pod/web or node/a, got %s%s",
			v.Describe(), yamldoc.Suggest(v.Text, []string{string(internet)}))
	case family == "4" && !addr.Is4(), family == "6" && !addr.Is6():
		return v.Errorf("want an IPv%s address, got %s", family, v.Describe())
	}
	return nil
}

// Schema describes what Parse accepts.
func Schema(layers []sim.Layer) *yamldoc.JSONSchema {
	item := &yamldoc.JSONSchema{
		Type: []string{"object"}, MinProperties: 1, MaxProperties: 1,
		Properties: map[string]*yamldoc.JSONSchema{}, AdditionalProperties: &yamldoc.JSONSchema{Never: true},
	}
	for _, l := range layers {
		item.Properties[l.Name] = yamldoc.Schema(l.Options).OrNull()
	}
	return &yamldoc.JSONSchema{
		Description: "The packet's layers, outermost first.",
		Type:        []string{"array"}, MinItems: 1,
		Items: yamldoc.AnyOf(item, yamldoc.Enum(layerNames(layers)...)),
	}
}
