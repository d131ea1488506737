package sim

import (
	"net/netip"
	"reflect"
)

// Address is an address as scenarios write it: a literal, internet, pod/NAME,
// node/NAME, or an AddressForm. World.Resolve reads it.
type Address string

// AddressForm adds the address PREFIX/NAME, where NAME is an object of Kind.
type AddressForm struct {
	Prefix  string
	Kind    string
	Resolve func(w World, name string, family int) (netip.Addr, error)
}

// Layer adds a header that the verb inject can build. Make one with NewLayer.
type Layer struct {
	Name string
	// Protocol is the number by which an enclosing IP header announces it.
	Protocol uint8
	Options  reflect.Type
	// Build gets a pointer to the options.
	Build func(c LayerContext, options reflect.Value) ([]byte, error)
}

// LayerContext is the rest of the packet. Packets are built from the inside out.
type LayerContext struct {
	World World
	// Node is where the packet will arrive.
	Node string
	// Src and Dst are those of the nearest enclosing IP header.
	Src, Dst netip.Addr
	// Inner is all that follows this header, and InnerProtocol its number: 59,
	// no next header, if nothing or raw bytes follow.
	Inner         []byte
	InnerProtocol uint8
}

// NewLayer makes a layer whose options are the fields of the struct T. Fields of
// type Address, or slices of it, are validated with the file, and *T may be a
// Validator. build returns the header together with all that follows it.
func NewLayer[T any](name string, protocol uint8, build func(c LayerContext, options T) ([]byte, error)) Layer {
	return Layer{
		Name: name, Protocol: protocol, Options: reflect.TypeFor[T](),
		Build: func(c LayerContext, options reflect.Value) ([]byte, error) {
			typed, _ := reflect.TypeAssert[*T](options)
			return build(c, *typed)
		},
	}
}
