package scenario

import (
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/agents"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// Signal is stop, start, restart or resume. Its Process may be ref.APIServer.
type Signal struct {
	is      `yaml:"-"`
	Process ref.Ref
	Type    SignalType
	// Launch, unless nil, is how a real process starts from now on.
	Launch *agents.Launch
}

// SignalType is the verb of a Signal.
type SignalType int

// The signals.
const (
	Stop SignalType = iota
	Start
	Restart
	Resume
)

// Hold stops a process's watches.
type Hold struct {
	is      `yaml:"-"`
	Process ref.Ref  `yaml:"-"`
	Kinds   []string `yaml:"kinds" help:"Every kind if not given."`
}

// Release lets held events through.
type Release struct {
	is      `yaml:"-"`
	Process ref.Ref  `yaml:"-"`
	Kinds   []string `yaml:"kinds" help:"Every kind if not given."`
	Only    []string `yaml:"only" help:"Lets the events of these objects through, and keeps the hold."`
	// Objects is Only, parsed.
	Objects []ref.Ref `yaml:"-"`
	Count   int       `yaml:"count" min:"1" help:"Lets this many events through, and keeps the hold."`
	As      string    `yaml:"as" enum:"ordered|coalesced|relist"`
	Deletes string    `yaml:"deletes" enum:"first|last" help:"Where a relist puts its deletes: first in version 2, and last in version 1."`
	// DeletesFirst is Deletes, or its default.
	DeletesFirst bool `yaml:"-"`
}

// Any is the target that matches every table and kind.
const Any = "any"

// Interrupt holds the options of crash and pause.
type Interrupt struct {
	Write string         `yaml:"write" help:"table/NAME, api/KIND, table, api or any."`
	Read  string         `yaml:"read" help:"table/NAME, api/KIND, table, api or any."`
	Nth   *yamldoc.Value `yaml:"nth" help:"A number from 1, or each."`
}

// Fail holds the options of fail.
type Fail struct {
	Write string         `yaml:"write" help:"table/NAME, api/KIND, table, api or any."`
	Read  string         `yaml:"read" help:"table/NAME, api/KIND, table, api or any."`
	Nth   *yamldoc.Value `yaml:"nth" help:"A number from 1, or each."`
	Times int            `yaml:"times" min:"1" help:"How many operations fail, from the nth on."`
	Error string         `yaml:"error" enum:"full|conflict|timeout|lost-reply"`
}

// Fault is crash, pause or fail.
type Fault struct {
	is      `yaml:"-"`
	Process ref.Ref
	Type    FaultType
	Read    bool
	// Target is table/NAME, api/KIND, table, api or Any.
	Target ref.Ref
	// Nth is 0 for each.
	Nth   int
	Times int
	Error string
}

// FaultType is the verb of a Fault.
type FaultType string

// The faults.
const (
	Crash    FaultType = "crash"
	Pause    FaultType = "pause"
	FailCall FaultType = "fail"
)

// Command is a CNI command.
type Command string

// The CNI commands.
const (
	CommandAdd   Command = "ADD"
	CommandDel   Command = "DEL"
	CommandCheck Command = "CHECK"
)

// CNI is a repeated or late CNI call for a pod, or else a GC or STATUS on a node.
type CNI struct {
	is      `yaml:"-"`
	Node    string  `yaml:"-"`
	Pod     string  `yaml:"-"`
	Command Command `yaml:"command,required" enum:"ADD|DEL|CHECK"`
	Sandbox string  `yaml:"sandbox" enum:"current|previous"`
	Expect  string  `yaml:"expect,asserts" enum:"ok|error|any"`
}

func (t SignalType) parse(p *parser, subject, options *yamldoc.Value) (Action, error) {
	if subject.Text == ref.APIServer.String() && t != Resume {
		return &Signal{Process: ref.APIServer, Type: t}, noOptions(options)
	}
	process, err := p.process(subject)
	if err != nil {
		return nil, err
	}
	// A hold or a fault can wait for its machine, but a signal cannot.
	agent := p.agents.Named(process.Kind)
	if process.Kind == ref.KindAgent || agent != nil && !agent.Once() {
		if err := p.names.use(subject, ref.Node(process.Name)); err != nil {
			return nil, err
		}
	}
	s := &Signal{Process: process, Type: t}
	if agent != nil && (t == Start || t == Restart) {
		s.Launch, err = p.relaunch(agent, process, options)
		return s, err
	}
	return s, noOptions(options)
}

// watcher reads the subject and options of hold and release.
func (p *parser) watcher(subject, options *yamldoc.Value, into Action) (ref.Ref, error) {
	process, err := p.process(subject)
	if err != nil {
		return process, err
	}
	if process.Kind == ref.KindCNI {
		return process, subject.Errorf("%s has no watches: CNI calls read live, so pause it instead", process)
	}
	if err := yamldoc.Decode(options, into); err != nil {
		return process, err
	}
	return process, allOf(options.Get("kinds"), "kind", p.KindNames())
}

func (p *parser) hold(subject, options *yamldoc.Value) (_ Action, err error) {
	h := &Hold{}
	h.Process, err = p.watcher(subject, options, h)
	if len(h.Kinds) == 0 {
		h.Kinds = p.KindNames()
	}
	return h, err
}

func (p *parser) release(subject, options *yamldoc.Value) (_ Action, err error) {
	r := &Release{}
	if r.Process, err = p.watcher(subject, options, r); err != nil {
		return nil, err
	}
	if r.Deletes != "" && r.As != "relist" {
		return nil, options.Get("deletes").Errorf("deletes goes with as: relist")
	}
	if len(p.agents) > 0 {
		if err := checkRealRelease(r, options); err != nil {
			return nil, err
		}
	}
	r.DeletesFirst = r.Deletes == "first" || r.Deletes == "" && p.defaults.DeletesFirst
	for _, item := range items(options.Get("only")) {
		object, err := p.object(item)
		if err != nil {
			return nil, err
		}
		r.Objects = append(r.Objects, object)
	}
	if len(r.Kinds) == 0 {
		r.Kinds = p.KindNames()
	}
	return r, nil
}

func (t FaultType) parseInterrupt(p *parser, subject, options *yamldoc.Value) (Action, error) {
	var o Interrupt
	if err := yamldoc.Decode(options, &o); err != nil {
		return nil, err
	}
	return p.fault(subject, options, &Fault{Type: t, Times: 1})
}

func (p *parser) fail(subject, options *yamldoc.Value) (Action, error) {
	var o Fail
	if err := yamldoc.Decode(options, &o); err != nil {
		return nil, err
	}
	if o.Error == "" {
		o.Error = "timeout"
	}
	if options.Get("read") != nil && o.Error != "timeout" {
		return nil, options.Get("error").Errorf("a read can only fail with timeout, not with %s", o.Error)
	}
	return p.fault(subject, options, &Fault{Type: FailCall, Times: max(o.Times, 1), Error: o.Error})
}

func (p *parser) fault(subject, options *yamldoc.Value, f *Fault) (_ Action, err error) {
	if f.Process, err = p.process(subject); err != nil {
		return nil, err
	}
	if f.Read = options.Get("read") != nil; f.Read && options.Get("write") != nil {
		return nil, options.Get("read").Errorf("give write or read, not both")
	}
	f.Target, f.Nth = ref.Ref{Kind: Any}, 1
	target := options.Get("write")
	if f.Read {
		target = options.Get("read")
	}
	if given(target) {
		targets := p.Targets()
		if agent := p.agents.Named(f.Process.Kind); agent != nil {
			targets = p.realTargets(agent)
		}
		if err := oneOf(target, "target", targets); err != nil {
			return nil, err
		}
		if f.Target = ref.Parse(target.Text); f.Process == ref.Operator && f.Target.Kind == "table" {
			return nil, target.Errorf("the operator has no tables, so this %s would never fire", f.Type)
		}
		if err := p.checkPluginFault(target, f); err != nil {
			return nil, err
		}
	}
	switch nth := options.Get("nth"); {
	case !given(nth):
	case nth.Text != "each":
		if yamldoc.Decode(nth, &f.Nth) != nil || f.Nth < 1 {
			return nil, nth.Errorf("nth is a number from 1, or each, not %s", nth)
		}
	case p.each:
		return nil, nth.Errorf("only one step of a scenario can say nth: each")
	default:
		f.Nth, p.each = 0, true
	}
	return f, nil
}

func (p *parser) cni(subject, options *yamldoc.Value) (Action, error) {
	if isNodeCNI(subject, options) {
		return p.nodeCNI(subject, options)
	}
	pod, err := p.object(subject, seam.KindPod)
	if err != nil {
		return nil, err
	}
	c := &CNI{Pod: pod.Name}
	return c, yamldoc.Decode(options, c)
}
