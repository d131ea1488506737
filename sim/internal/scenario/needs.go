package scenario

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/internal/features"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// Prerequisite is a system's settings that need something of the machine, such as a program.
type Prerequisite interface {
	// Unmet returns what is missing, with the remedy, or nil.
	Unmet() error
}

// Unmet returns why this machine cannot run the scenario, with the remedy, or nil.
func (sc *Scenario) Unmet() error {
	for _, part := range sc.Settings.Parts {
		if needs, ok := reflect.TypeAssert[Prerequisite](part); ok && needs.Unmet() != nil {
			return needs.Unmet()
		}
	}
	for _, launch := range launches(sc.Steps) {
		if err := launch.Missing(); err != nil {
			return err
		}
	}
	if err := features.Require(sc.Features()...); err != nil {
		return fmt.Errorf("%w; use --kernel auto", err)
	}
	return nil
}

// Features returns the kernel features that the scenario needs: those that it
// requires, and those that follow from its objects and steps.
func (sc *Scenario) Features() []string {
	n := needs{language: sc.Language}
	n.add(sc.Requires...)
	for _, o := range sc.Objects {
		n.addObject(o)
	}
	n.addSteps(sc.Steps)
	return n.features
}

// Features returns the kernel features that steps need.
func (l *Language) Features(steps []Step) []string {
	n := needs{language: l}
	n.addSteps(steps)
	return n.features
}

// checkFeatures refuses a feature that a system has misspelt, for which every kernel would skip.
func (l *Language) checkFeatures(at *yamldoc.Value, action Action) error {
	// Each step inside has been checked already.
	if _, ok := action.(*Together); ok {
		return nil
	}
	for _, name := range l.Features([]Step{{Action: action}}) {
		if !slices.Contains(features.Names(), name) {
			return at.Errorf("its system says that %s needs an %s", at.Text, yamldoc.Unknown("kernel feature", name, features.Names()))
		}
	}
	return nil
}

// needs collects kernel features, each once.
type needs struct {
	language *Language
	features []string
}

func (n *needs) add(names ...string) {
	for _, name := range names {
		if !slices.Contains(n.features, name) {
			n.features = append(n.features, name)
		}
	}
}

func (n *needs) addSteps(steps []Step) {
	for _, step := range steps {
		switch action := step.Action.(type) {
		case *Together:
			n.addSteps(action.Steps)
		case *Create:
			n.addObject(action.Object)
		case *Update:
			n.addUpdate(action)
		case *Tamper:
			if name := action.Table.Requires; name != "" && len(action.Put) > 0 {
				n.add(name)
			}
		case *Custom:
			if needer, ok := reflect.TypeAssert[featureNeeder](action.Options); ok {
				n.add(needer.NeededFeatures()...)
			}
		case *Send:
			n.addExpect(action.Expect)
		case *Inject:
			n.addExpect(action.Expect)
		}
	}
}

func (n *needs) addObject(o *seam.Object) {
	kind := n.language.Kinds[o.Kind]
	if kind == nil {
		return
	}
	for _, part := range kind.Parts {
		if part.Requires != nil {
			n.add(part.Requires(o)...)
		}
	}
}

func (n *needs) addUpdate(u *Update) {
	if !slices.ContainsFunc(u.kind.Parts, func(part sim.Kind) bool { return part.Requires != nil }) {
		return
	}
	// The parser has refused an update that cannot be applied to an empty object.
	if o, err := u.Apply(&seam.Object{Kind: u.Object.Kind, Name: u.Object.Name}); err == nil {
		n.addObject(o)
	}
}

func (n *needs) addExpect(e Expect) {
	if name, ok := strings.CutPrefix(e.Dropped, "kernel/"); ok && features.IsLaterReason(name) {
		n.add(features.DropReasons)
	}
}
