package scenario

import (
	"cmp"
	"reflect"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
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
}

// Update merges fields into an object.
type Update struct {
	is     `yaml:"-"`
	Object ref.Ref
	kind   *Kind
	fields *yamldoc.Value
}

// Delete deletes an object.
type Delete struct {
	is          `yaml:"-"`
	Object      ref.Ref `yaml:"-"`
	KeepMachine bool    `yaml:"keepMachine" help:"The node's agent and kernel state live on."`
}

func (p *parser) create(subject, options *yamldoc.Value) (Action, error) {
	object, err := p.ref(subject)
	if err != nil {
		return nil, err
	}
	kind := p.Kinds[object.Kind]
	var meta Metadata
	spec := newParts(kind.Spec)
	if err := yamldoc.Decode(options, append(Pointers(spec), &meta)...); err != nil {
		return nil, err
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
	return &Create{Object: o}, cmp.Or(checkNode(options, o), p.names.create(subject, o, kind.Derived))
}

func (p *parser) update(subject, options *yamldoc.Value) (Action, error) {
	object, err := p.object(subject)
	if err != nil {
		return nil, err
	}
	u := &Update{Object: object, kind: p.Kinds[object.Kind], fields: options}
	updated, err := u.Apply(&seam.Object{Kind: object.Kind})
	if err != nil {
		return nil, err
	}
	return u, checkNode(options, updated)
}

// checkNode refuses addresses that no machine can have.
func checkNode(at *yamldoc.Value, o *seam.Object) error {
	if o.Kind != seam.KindNode {
		return nil
	}
	if err := cluster.CheckAddresses(kernel.Addresses(seam.Spec[seam.NodeSpec](o))); err != nil {
		return at.Errorf("%v", err)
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

func (p *parser) delete(subject, options *yamldoc.Value) (Action, error) {
	object, err := p.object(subject)
	if err != nil {
		return nil, err
	}
	p.names.delete(object)
	d := &Delete{Object: object}
	if object.Kind != seam.KindNode {
		return d, noOptions(options)
	}
	return d, yamldoc.Decode(options, d)
}
