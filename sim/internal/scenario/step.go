package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/agents"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// Step is one verb with its subject and options.
type Step struct {
	Verb string
	// Subject is the text after the verb. Of advance it is a duration, which is a bare word.
	Subject ref.Ref
	// Value is the step as written, with ${i} filled in.
	Value *yamldoc.Value
	// Text is Value on one line.
	Text   string
	Action Action
}

// Title names the step in a report.
func (s Step) Title() string {
	if send, ok := s.Action.(*Send); ok && send.To != "" {
		return fmt.Sprintf("send %s -> %s", s.Subject, send.To)
	}
	return strings.TrimSpace(s.Verb + " " + s.Subject.String())
}

// Action is what a step does: a pointer to one of this package's verb structs.
type Action interface{ action() }

type is struct{}

func (is) action() {}

// Together applies its steps before anything runs.
type Together struct {
	is    `yaml:"-"`
	Steps []Step
}

// Advance moves the clock.
type Advance struct {
	is `yaml:"-"`
	By time.Duration
}

// Custom is a verb that a system brought.
type Custom struct {
	is   `yaml:"-"`
	Verb sim.Verb
	// Subject is exactly as written, since a system's verb may take any text.
	Subject string
	Options reflect.Value
}

type parseFunc func(p *parser, subject, options *yamldoc.Value) (Action, error)

func verbs() map[string]parseFunc {
	return map[string]parseFunc{
		"create": (*parser).create, "update": (*parser).update, "delete": (*parser).delete,
		"stop": Stop.parse, "start": Start.parse, "restart": Restart.parse, "resume": Resume.parse,
		"hold": (*parser).hold, "release": (*parser).release,
		"crash": Crash.parseInterrupt, "pause": Pause.parseInterrupt, "fail": (*parser).fail,
		"reboot": (*parser).reboot, "cut": (*parser).cut, "heal": (*parser).heal, "flap": (*parser).flap,
		"finish": (*parser).finish, "kill": (*parser).kill,
		"tamper": (*parser).tamper, "cni": (*parser).cni, "check": (*parser).check,
		"send": (*parser).send, "inject": (*parser).inject, "probe": (*parser).probe,
		"advance": (*parser).advance, "together": (*parser).together, "repeat": nil,
	}
}

// yieldingVerbs give way to a system's verb of the same name, since systems were free to
// take these names before the language did.
var yieldingVerbs = []string{"flap", "finish", "kill"}

type binding struct{ name, value string }

type parser struct {
	*Language
	*reading
	settings sim.Settings
	defaults Defaults
	agents   agents.List
	// launches has the real processes that a step has started in another way.
	launches map[ref.Ref]*agents.Launch
	verbs    map[string]parseFunc
	names    *names
	flows    map[string]bool
	bindings []binding
	clock    time.Duration
	each     bool
	// sent is set once a step has sent a packet.
	sent bool
	// keepsPods is set once a step has deleted a node and left its pods.
	keepsPods bool
}

func newParser(sc *Scenario, shared *reading) *parser {
	return &parser{
		Language: sc.Language, reading: shared, settings: sc.Settings, defaults: sc.Defaults(),
		verbs: sc.Language.builtin, flows: map[string]bool{},
		agents: sc.Agents, launches: map[ref.Ref]*agents.Launch{},
	}
}

func (p *parser) steps(list *yamldoc.Value) (steps []Step, err error) {
	if list.Kind != yamldoc.List {
		return nil, list.Errorf("want a list of steps, each beginning with a dash")
	}
	for _, item := range list.Items {
		parsed, err := p.step(item)
		if err != nil {
			return nil, err
		}
		steps = append(steps, parsed...)
	}
	return steps, nil
}

func (p *parser) step(v *yamldoc.Value) ([]Step, error) {
	p.file.steps++
	if err := p.file.checkFile(v); err != nil {
		return nil, err
	}
	// An alias for a list of steps stands for those steps.
	if len(v.Items) > 0 {
		return p.steps(v)
	}
	if v.Kind != yamldoc.Map || len(v.Entries) == 0 {
		return nil, v.Errorf("a step is a map that begins with a verb, such as `create: pod/web`")
	}
	verb, err := p.verb(v)
	if err != nil {
		return nil, err
	}
	if verb == "repeat" {
		return p.repeat(v)
	}
	if verb != "together" {
		if v, err = p.bind(v); err != nil {
			return nil, err
		}
	}
	parse := p.verbs[verb]
	if parse == nil {
		parse = func(p *parser, subject, options *yamldoc.Value) (Action, error) {
			return p.custom(p.Verbs[verb], subject, options)
		}
	}
	subject := v.Get(verb)
	action, err := parse(p, subject, v.Without(verb))
	if err != nil {
		return nil, p.missingDash(v, verb, err)
	}
	if err := p.checkFeatures(subject, action); err != nil {
		return nil, err
	}
	if together, ok := action.(*Together); ok {
		v = v.With(verb, Values(together.Steps))
	}
	step := Step{Verb: verb, Subject: ref.Parse(subject.Text), Value: v, Text: v.String(), Action: action}
	p.file.bytes += len(step.Text)
	p.file.values += v.Count()
	return []Step{step}, p.file.checkFile(v)
}

// missingDash rewords the complaint about an option that is really the next step's verb.
func (p *parser) missingDash(v *yamldoc.Value, verb string, err error) error {
	placed, ok := errors.AsType[*yamldoc.Error](err)
	for _, e := range v.Entries {
		if ok && e.Pos == placed.Pos && e.Key != verb && slices.Contains(p.VerbNames(), e.Key) {
			return e.Errorf("this step has the verb %s already: %s needs a step of its own, beginning with a dash", verb, e.Key)
		}
	}
	return err
}

// Values returns steps as a YAML list.
func Values(steps []Step) *yamldoc.Value {
	list := yamldoc.NewList()
	for _, step := range steps {
		list.Items = append(list.Items, step.Value)
	}
	return list
}

// verb finds the step's verb. It belongs first, but tools that sort keys, and
// merge keys, may have moved it.
func (p *parser) verb(v *yamldoc.Value) (string, error) {
	yielding := ""
	for _, e := range v.Entries {
		_, builtin := p.verbs[e.Key]
		_, custom := p.Verbs[e.Key]
		switch isTamperOption := e.Key == "delete" && v.Get("tamper") != nil; {
		case builtin && slices.Contains(yieldingVerbs, e.Key):
			// It may be the name of a system's field.
			yielding = cmp.Or(yielding, e.Key)
		case (builtin || custom) && !isTamperOption:
			return e.Key, nil
		}
	}
	if yielding != "" {
		return yielding, nil
	}
	first := v.Entries[0]
	return "", first.Errorf("unknown verb %q%s", first.Key, hint(first.Key, p.VerbNames()))
}

func (p *parser) together(subject, options *yamldoc.Value) (Action, error) {
	steps, err := p.steps(subject)
	if err != nil {
		return nil, err
	}
	for _, step := range steps {
		switch step.Action.(type) {
		case *Send, *Inject, *Probe, *Check, *Advance:
			return nil, step.Value.Errorf("%s needs a settled cluster, so it cannot be part of together", step.Verb)
		}
	}
	return &Together{Steps: steps}, noOptions(options)
}

func (p *parser) advance(subject, options *yamldoc.Value) (Action, error) {
	var a Advance
	if err := yamldoc.Decode(subject, &a.By); err != nil {
		return nil, err
	}
	if a.By <= 0 || a.By > MaxAdvance {
		return nil, subject.Errorf("advance takes a duration above zero and up to %.0fh, not %s", MaxAdvance.Hours(), subject)
	}
	if p.clock += a.By; len(p.agents) > 0 && p.clock > MaxRealAdvance {
		return nil, subject.Errorf("with real agents, advance really waits, and this makes %s in all: the limit is %s; shorten the agent's timer, or use --patience", p.clock, MaxRealAdvance)
	} else if p.clock > MaxTotalAdvance {
		return nil, subject.Errorf("the clock advances by more than %.0f days in all: that is the limit", MaxTotalAdvance.Hours()/24)
	}
	return &a, noOptions(options)
}

func noOptions(options *yamldoc.Value) error {
	if len(options.Entries) > 0 {
		e := options.Entries[0]
		return e.Errorf("unknown field %q: this verb takes no options", e.Key)
	}
	return nil
}
