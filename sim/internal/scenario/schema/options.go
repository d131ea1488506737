package schema

import (
	"reflect"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/packet"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

func creation(k *scenario.Kind) *schema {
	s := yamldoc.Schema(spec(k)...)
	if k.Name == seam.KindNode && !k.HasField("machine") {
		return merged(s, refine(fields[scenario.Registration](), "machine", subject(seam.KindNode)))
	}
	return s
}

func update(k *scenario.Kind) *schema { return yamldoc.PartialSchema(spec(k)...) }

func deletion(k *scenario.Kind) *schema {
	switch k.Name {
	case seam.KindNode:
		return fields[scenario.NodeDeletion]()
	case seam.KindPod:
		return fields[scenario.PodDeletion]()
	}
	return object()
}

func (b *builder) check(k *scenario.Kind) *schema {
	s := refine(fields[scenario.ObjectCheck](), "status", yamldoc.PartialSchema(structs(k.Status...)...))
	if k.Name != seam.KindNode {
		return s
	}
	return merged(s, b.withRows(fields[scenario.TableCheck](), "rows", "has", "lacks"))
}

func (b *builder) checkProcess() form {
	return form{text(processes), refine(fields[scenario.ProcessCheck](), "table", b.tableNames())}
}

func (b *builder) tableNames() *schema { return b.orOwn(b.certain().TableNames(), ".") }

// withRows gives options the columns of whichever table the step names.
func (b *builder) withRows(s *schema, options ...string) *schema {
	refine(s, "table", b.tableNames())
	for _, name := range b.certain().TableNames() {
		t := b.certain().Tables[name]
		rows := oneOrMany(b.define("table."+name, func() *schema { return yamldoc.PartialSchema(t.Key, t.Value) }))
		typed := &schema{Properties: map[string]*schema{}}
		for _, option := range options {
			if typed.Properties[option] = rows.OrNull(); option == "rows" {
				typed.Properties[option] = yamldoc.AnyOf(rows, fields[uint32]())
			}
		}
		s.AllOf = append(s.AllOf, when("table", &schema{Const: yamldoc.Text(name)}, typed))
	}
	return s
}

func (b *builder) withKinds(s *schema) *schema {
	return refine(s, "kinds", oneOrMany(b.orOwn(b.certain().KindNames(), ownName+"$")))
}

func (b *builder) fault(s *schema) *schema {
	target := b.define("target", b.targets)
	refine(s, "read", target)
	return refine(refine(s, "write", target), "nth", yamldoc.AnyOf(yamldoc.Enum("each"), fields[uint32]()))
}

func (b *builder) send() *schema {
	return refine(refine(fields[scenario.Send](), "family", yamldoc.Enum("4", "6")), "expect", b.expect())
}

func (b *builder) inject() *schema {
	return refine(refine(fields[scenario.InjectOptions](), "packet", packet.Schema(b.Layers)), "expect", b.expect())
}

func (b *builder) expect() *schema {
	return b.define("expect", func() *schema {
		fate := yamldoc.Schema(reflect.TypeFor[scenario.Delivery](), reflect.TypeFor[scenario.Loss]())
		refine(refine(fate, "via", names(b.Ways)), "dropped", names(b.Reasons))
		return yamldoc.AnyOf(yamldoc.Enum(scenario.Expectations()...), fate)
	})
}
