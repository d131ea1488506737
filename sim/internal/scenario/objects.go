package scenario

import (
	"cmp"
	"fmt"
	"net/netip"
	"reflect"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/agents"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// Metadata are the fields that every kind takes.
type Metadata struct {
	Labels     map[string]string `yaml:"labels"`
	Finalizers []string          `yaml:"finalizers" help:"A deleted object stays, terminating, until this list is empty."`
}

// Create makes an object.
type Create struct {
	is     `yaml:"-"`
	Object *seam.Object
	// Machine is the node whose running machine registers as Object, or "".
	Machine string
}

// Registration holds the option of create for a node. A system's field of that name hides it.
type Registration struct {
	Machine *yamldoc.Value `yaml:"machine" help:"That node's running machine registers under this name. Its old object stays."`
}

// Update merges fields into an object.
type Update struct {
	is     `yaml:"-"`
	Object ref.Ref
	kind   *Kind
	fields *yamldoc.Value
}

func (p *parser) create(subject, options *yamldoc.Value) (Action, error) {
	object, err := p.ref(subject)
	if err != nil {
		return nil, err
	}
	kind := p.Kinds[object.Kind]
	var meta Metadata
	spec := newParts(kind.Spec)
	into := append(Pointers(spec), &meta)
	var registration Registration
	if object.Kind == seam.KindNode && options.Get("machine") != nil && !kind.HasField("machine") {
		into = append(into, &registration)
	}
	if err := yamldoc.Decode(options, into...); err != nil {
		return nil, err
	}
	var old ref.Ref
	if given(registration.Machine) {
		if old, err = p.object(registration.Machine, seam.KindNode); err != nil {
			return nil, err
		} else if old == object {
			return nil, registration.Machine.Errorf("machine names another node; to register %s again, delete it with keepMachine: true first", object)
		}
	}
	o := &seam.Object{Kind: object.Kind, Name: object.Name, Labels: meta.Labels, Finalizers: meta.Finalizers, Spec: spec}
	if object.Kind == seam.KindPod {
		node, err := p.object(options.Get("node"), seam.KindNode)
		if err != nil {
			return nil, err
		}
		pod := seam.Spec[seam.PodSpec](o)
		pod.Node = node.Name
		o = seam.WithSpec(o, pod)
	}
	return &Create{Object: o, Machine: old.Name}, cmp.Or(checkNode(options, o), p.checkRealWrite(subject, options, o), p.names.create(subject, o, kind.Derived))
}

func (p *parser) update(subject, options *yamldoc.Value) (Action, error) {
	object, err := p.object(subject)
	if err != nil {
		return nil, err
	}
	u := &Update{Object: object, kind: p.Kinds[object.Kind], fields: options}
	updated, err := u.Apply(&seam.Object{Kind: object.Kind, Name: object.Name})
	if err != nil {
		return nil, err
	}
	return u, cmp.Or(checkNode(options, updated), p.checkRealWrite(subject, options, updated))
}

// checkNode refuses addresses and ranges that no machine can have.
func checkNode(at *yamldoc.Value, o *seam.Object) error {
	if o.Kind != seam.KindNode {
		return nil
	}
	if err := cluster.CheckAddresses(kernel.Addresses(seam.Spec[seam.NodeSpec](o))); err != nil {
		return at.Errorf("%v", err)
	}
	ranges := seam.Spec[seam.NodeRanges](o)
	for _, cidr := range []netip.Prefix{ranges.PodCIDR, ranges.PodCIDRv6} {
		if cidr != cidr.Masked() {
			place, _ := placeOfText(at, cidr.String())
			return &yamldoc.Error{Pos: place, Msg: fmt.Sprintf("%s has host bits set: did you mean %s?", cidr, cidr.Masked())}
		}
	}
	return nil
}

// Apply returns a copy of o with the update's fields.
func (u *Update) Apply(o *seam.Object) (*seam.Object, error) {
	out := *o
	meta := Metadata{o.Labels, o.Finalizers}
	parts := Filled(o.Spec, u.kind.Spec)
	if err := yamldoc.Update(u.fields, append(Pointers(parts), &meta)...); err != nil {
		return nil, err
	}
	for _, part := range parts {
		if fields, ok := reflect.TypeAssert[*agents.Fields](part); ok {
			fields.MergeOver(o)
		}
		out.Spec = out.Spec.With(part)
	}
	out.Labels, out.Finalizers = meta.Labels, meta.Finalizers
	return &out, nil
}

// Filled returns a shallow copy of the part of each type, zero where there is none.
func Filled(parts seam.Parts, types []reflect.Type) seam.Parts {
	out := newParts(types)
	for i, t := range types {
		if part, ok := parts.Find(t); ok {
			out[i].Elem().Set(part.Elem())
		}
	}
	return out
}
