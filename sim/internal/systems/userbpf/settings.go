package userbpf

import (
	"cmp"
	"maps"
	"slices"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"

	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario/ctype"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// Settings are this system's fields of a scenario's cluster.
type Settings struct {
	BPF *Object `yaml:"bpf" help:"A BPF object of your own, which every node loads when it boots."`
}

// Object is the user's ELF file, and what to do with it.
type Object struct {
	File      *yamldoc.Value `yaml:"object,required" help:"The ELF file, compiled with -g."`
	Attach    []Attachment   `yaml:"attach,required"`
	Variables *yamldoc.Value `yaml:"variables" help:"The values that global variables start with, const ones included."`
	Reasons   *Reasons       `yaml:"reasons" help:"Where the object records why it drops a packet."`
	Meant     *yamldoc.Value `yaml:"meant" help:"The drops that the invariant reachable excuses, such as bpf/PROGRAM/REASON. All, if not given."`

	elf
	initial []assignment
	// record is nil without Reasons.
	record *record
	// versions is set in the cluster's object only.
	versions *versions
}

// Attachment puts a program on a hook.
type Attachment struct {
	Program *yamldoc.Value `yaml:"program,required" help:"The name of the function."`
	To      string         `yaml:"to" enum:"uplink|pods" help:"The node's uplink (the default), or its end of every pod's link."`
	Hook    string         `yaml:"hook" enum:"ingress|egress|xdp" help:"xdp for an XDP program, and otherwise ingress, if not given."`
}

const (
	toUplink, toPods                 = "uplink", "pods"
	hookIngress, hookEgress, hookXDP = "ingress", "egress", "xdp"
)

// assignment is a global variable with a value.
type assignment struct {
	name string
	*ctype.Pattern
}

func objectOf(s sim.Settings) *Object { return sim.Setting[Settings](s).BPF }

// Validate reads the object.
func (s *Settings) Validate(settings sim.Settings) (err error) {
	o := s.BPF
	if o == nil {
		return nil
	}
	o.versions = &versions{files: map[string]elf{}}
	if err := o.read(settings); err != nil {
		return err
	}
	if err := o.checkAttachments(); err != nil {
		return err
	}
	if o.record, err = o.Reasons.check(o); err != nil {
		return err
	}
	if err := o.checkMeant(); err != nil {
		return err
	}
	o.versions.add(o)
	o.initial, err = o.assignments(o.Variables)
	return err
}

func (o *Object) read(settings sim.Settings) error {
	file, err := objectOf(settings).versions.read(settings.Path(o.File.Text))
	if err != nil {
		return o.File.Errorf("%v", err)
	}
	o.use(file)
	return nil
}

// use gives the object a copy of its file's programs, whose types depend on where they are attached.
func (o *Object) use(file elf) {
	spec := *file.spec
	spec.Programs = map[string]*ebpf.ProgramSpec{}
	for name, program := range file.spec.Programs {
		spec.Programs[name] = new(*program)
	}
	o.elf, o.spec = file, &spec
}

func (o *Object) checkAttachments() error {
	for i := range o.Attach {
		if err := o.checkAttachment(&o.Attach[i], o.Attach[:i]); err != nil {
			return err
		}
	}
	// Other kinds of program may not load on this kernel, and would see the whole machine.
	maps.DeleteFunc(o.spec.Programs, func(_ string, p *ebpf.ProgramSpec) bool { return p.Type != ebpf.SchedCLS && p.Type != ebpf.XDP })
	return nil
}

// attachedAt returns the name of the program on a hook, or "".
func (o *Object) attachedAt(to, hook string) string {
	for _, a := range o.Attach {
		if a.To == to && a.Hook == hook {
			return a.Program.Text
		}
	}
	return ""
}

func (o *Object) checkAttachment(a *Attachment, earlier []Attachment) error {
	program, err := find(a.Program, "program", o.spec.Programs)
	if err != nil {
		return err
	}
	if a.Hook == "" && program.Type == ebpf.XDP {
		a.Hook = hookXDP
	}
	a.To, a.Hook = cmp.Or(a.To, toUplink), cmp.Or(a.Hook, hookIngress)
	want := ebpf.SchedCLS
	if a.Hook == hookXDP {
		want = ebpf.XDP
	}
	// A section with a name of the user's own leaves the type open.
	if program.Type = cmp.Or(program.Type, want); program.Type != want {
		return a.Program.Errorf("%s is in the section %q, so it cannot go on the hook %s", a.Program.Text, program.SectionName, a.Hook)
	}
	for _, other := range earlier {
		if other.To == a.To && other.Hook == a.Hook {
			return a.Program.Errorf("%s has the hook %s of %s already: with two there, a drop could be either's", other.Program.Text, a.Hook, a.To)
		}
	}
	return nil
}

func find[T any](name *yamldoc.Value, what string, known map[string]*T) (*T, error) {
	if found := known[name.Text]; found != nil {
		return found, nil
	}
	if len(known) == 0 {
		return nil, name.Errorf("unknown %s %q: the object has none", what, name.Text)
	}
	return nil, name.Errorf("%s", yamldoc.Unknown(what, name.Text, slices.Sorted(maps.Keys(known))))
}

func (o *Object) assignments(v *yamldoc.Value) (all []assignment, err error) {
	if v.IsNull() {
		return nil, nil
	}
	if v.Kind != yamldoc.Map {
		return nil, v.Errorf("want a map from variables to values, got %s", v.Describe())
	}
	for _, e := range v.Entries {
		if _, err := find(&yamldoc.Value{Pos: e.Pos, Text: e.Key}, "variable", o.spec.Variables); err != nil {
			return nil, err
		}
		pattern, err := ctype.Parse(e.Key, e.Value, o.variableType(e.Key), o.constants)
		if err != nil {
			return nil, err
		}
		all = append(all, assignment{e.Key, pattern})
	}
	return all, nil
}

func (o *Object) variableType(name string) btf.Type {
	v := o.spec.Variables[name]
	if v.Type == nil {
		return ctype.Untyped(v.Size())
	}
	return v.Type.Type
}
