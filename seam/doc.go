// Package seam defines everything through which control-plane code touches the
// world: an API client, typed tables of kernel state, a clock, a lock and the
// set of switched-on bugs. Code written against it can be paused, crashed and
// fed late events by the simulator without knowing that it is.
//
// Structs that appear in scenarios (object fields, table rows) describe their
// fields with tags:
//
//	yaml:"name"           the name in scenarios, dumps and traces
//	yaml:"name,required"  must be given
//	yaml:"name,fixed"     cannot be changed by an update
//	yaml:"name,volatile"  chosen by the kernel, so kept out of the trace
//	yaml:"-"              not part of scenarios, dumps or traces
//	enum:"veth|tap"       the values that a string or an integer may take
//	family:"4"            the family, 4 or 6, of an address or prefix
//	min:"1" max:"255"     the range of an integer
//	help:"..."            one line for the JSON Schema
//
// On a list or a map, enum, family, min and max apply to each element. The fields
// of an embedded struct count as the outer struct's own.
//
// Users implement CNI, Key and Table. The other interfaces may gain methods.
package seam
