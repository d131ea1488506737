package schema

import (
	"reflect"
	"regexp"
	"strings"
	"time"

	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// verb is the shape of a step.
type verb struct {
	help    string
	subject *schema
	forms   []form
}

// form gives the options for the subjects that match, or for all if that is nil.
type form struct {
	subjects *schema
	options  *schema
}

func only(options *schema) []form { return []form{{nil, options}} }

const processes = `^(operator$|agent/|cni/)`

func (b *builder) verbs() map[string]verb {
	process, none := yamldoc.AnyOf(yamldoc.Enum("operator"), text(processes)), only(object())
	node, anyObject := subject(seam.KindNode), subject(b.KindNames()...)
	pod, stoppable := subject(seam.KindPod), yamldoc.AnyOf(yamldoc.Enum("operator", "api"), text(processes))
	verbs := map[string]verb{
		"create":   {"Makes an object, KIND/NAME.", anyObject, b.byKind(creation)},
		"update":   {"Changes an object: maps merge, and lists are replaced.", anyObject, b.byKind(update)},
		"delete":   {"Deletes an object.", anyObject, b.byKind(deletion)},
		"check":    {"Looks at an object, a node's table or a process.", yamldoc.AnyOf(anyObject, process), append(b.byKind(b.check), b.checkProcess())},
		"stop":     {"Ends a process, which loses its memory; or the API.", stoppable, none},
		"start":    {"Starts a process, which lists afresh; or the API.", stoppable, none},
		"restart":  {"Stops and starts a process, or the API.", stoppable, none},
		"resume":   {"Ends a pause.", process, none},
		"hold":     {"Keeps watch events from a process.", process, only(b.withKinds(fields[scenario.Hold]()))},
		"release":  {"Lets held events through.", process, only(b.withKinds(fields[scenario.Release]()))},
		"crash":    {"Arms a process to die just before a write or a read.", process, only(b.fault(fields[scenario.Interrupt]()))},
		"pause":    {"Arms a process to freeze just before a write or a read.", process, only(b.fault(fields[scenario.Interrupt]()))},
		"fail":     {"Arms a write or a read of a process to fail.", process, only(b.fault(fields[scenario.Fail]()))},
		"reboot":   {"Wipes a node's kernel state; its pods get new sandboxes.", node, only(fields[scenario.Reboot]())},
		"cut":      {"Parts a node from the underlay, from another node or from the API.", node, only(refine(fields[scenario.CutOptions](), "from", node))},
		"heal":     {"Ends all of a node's cuts.", node, none},
		"flap":     {"Takes a node's uplink down and up.", node, none},
		"finish":   {"Ends a pod's work: it gets DEL, and its object stays.", pod, none},
		"kill":     {"Destroys a pod's sandbox: it gets DEL, and a new one.", pod, none},
		"tamper":   {"Changes a node's table behind its agent's back.", node, only(b.withRows(fields[scenario.TamperOptions](), "put", "delete"))},
		"send":     {"Sends from a socket in a pod or a node, or on the internet.", yamldoc.AnyOf(yamldoc.Enum(kernel.Internet), pod, node), only(b.send())},
		"cni":      cniVerb(),
		"inject":   {"Makes a crafted or captured packet arrive on a node's uplink.", node, only(b.inject())},
		"probe":    {"Sends between pods, for reachable and undisturbed.", yamldoc.Enum("cluster"), none},
		"advance":  {"Moves the clock, and fires timers in order.", fields[time.Duration](), none},
		"together": {"Applies steps before anything runs; the seed interleaves the work.", b.steps(), none},
		"repeat":   {"Runs steps so many times; ${i} stands for the round.", fields[uint32](), only(refine(fields[scenario.Repeat](), "steps", b.steps()))},
	}
	if b.common != nil {
		b.withAgents(verbs)
	}
	for name, v := range b.Verbs {
		verbs[name] = verb{v.Help, subject(v.Subjects...), only(merged(yamldoc.Schema(structs(v.Options)...)))}
	}
	return verbs
}

// subject is KIND/NAME. Where one kind will do, so will a bare name.
func subject(kinds ...string) *schema {
	if len(kinds) == 0 {
		return &schema{}
	}
	s := text("^(" + strings.Join(kinds, "|") + ")/.|" + variable)
	if len(kinds) == 1 {
		s.Type, s.Pattern = fields[string]().Type, s.Pattern+"|^[^/]+$"
	}
	return s
}

func (b *builder) byKind(options func(*scenario.Kind) *schema) (forms []form) {
	for _, name := range b.certain().KindNames() {
		forms = append(forms, form{ofKind(name), options(b.Kinds[name])})
	}
	return forms
}

func ofKind(name string) *schema { return text("^" + regexp.QuoteMeta(name) + "/") }

func spec(k *scenario.Kind) []reflect.Type {
	return append(structs(k.Spec...), reflect.TypeFor[scenario.Metadata]())
}

// step offers every verb, and chooses the options by verb and subject. Editors
// complete and complain more precisely with if than with anyOf.
func (b *builder) step() *schema {
	s, verbs := &schema{Type: []string{"object"}, Properties: map[string]*schema{}}, b.verbs()
	for _, name := range b.VerbNames() {
		v := verbs[name]
		s.Properties[name] = &schema{Description: v.help}
		s.AnyOf = append(s.AnyOf, &schema{Required: []string{name}})
		if v.subject == nil {
			continue
		}
		body := &schema{Properties: map[string]*schema{name: v.subject}}
		for _, f := range v.forms {
			options := merged(f.options, &schema{Properties: map[string]*schema{name: {}}})
			if f.subjects != nil {
				options = when(name, f.subjects, options)
			}
			body.AllOf = append(body.AllOf, options)
		}
		s.AllOf = append(s.AllOf, &schema{If: &schema{Required: []string{name}, Not: b.asOption(name, verbs)}, Then: b.define("verb."+name, func() *schema { return body })})
	}
	return s
}

// asOption matches the steps in which a verb's name is an option, as delete is of
// tamper. It is nil if there are none.
func (b *builder) asOption(name string, verbs map[string]verb) *schema {
	var owners []*schema
	for _, other := range b.VerbNames() {
		if forms := verbs[other].forms; len(forms) == 1 && forms[0].options.Properties[name] != nil {
			owners = append(owners, &schema{Required: []string{other}})
		}
	}
	if owners == nil {
		return nil
	}
	return yamldoc.AnyOf(owners...)
}
