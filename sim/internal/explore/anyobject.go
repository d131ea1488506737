package explore

import (
	"reflect"
	"slices"
	"strconv"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// The moves of this file are for every kind, and know it only by what its systems declare.

// anyObject draws a kind that has objects which suit, and then one of those. It may return nil.
func (g *generator) anyObject(suits func(*seam.Object) bool) *seam.Object {
	kinds := g.scenario.Language.KindNames()
	for _, i := range g.Rand.Perm(len(kinds)) {
		objects := slices.DeleteFunc(slices.Clone(g.World.List(kinds[i])), func(o *seam.Object) bool { return o.Terminating || !suits(o) })
		if len(objects) > 0 {
			return sim.Pick(g.Gen, objects...)
		}
	}
	return nil
}

// isOptional reports whether a cluster must cope without the object: the control plane has derived it,
// or a move of this run has created it. What the set-up creates may be needed.
func (g *generator) isOptional(o *seam.Object) bool {
	for _, step := range flat(scenario.Values(g.setUp).Items) {
		if step.Get("create") != nil && step.Get("create").Text == o.Ref() {
			return false
		}
	}
	return g.scenario.Language.Kinds[o.Kind].Derived && !g.isReal() ||
		slices.ContainsFunc(g.history.creates, func(create *yamldoc.Value) bool { return subjectOf(create).String() == o.Ref() })
}

// deleteAnyObject takes an object from under those that depend on it.
func (g *generator) deleteAnyObject(sim.Gen) []string {
	if o := g.anyObject(func(o *seam.Object) bool { return o.Kind != seam.KindPod && g.isOptional(o) }); o != nil {
		return step("delete: %s", o.Ref())
	}
	return nil
}

// numbersOf returns the fields of whole numbers that systems give a kind. The core's own are
// the machine's, such as an MTU, and have moves that know what a cluster can bear.
func (g *generator) numbersOf(kind string) (numbers []yamldoc.Number) {
	if k := g.scenario.Language.Kinds[kind]; k != nil {
		for _, part := range k.Spec {
			if part.PkgPath() != reflect.TypeFor[seam.NodeSpec]().PkgPath() {
				numbers = append(numbers, yamldoc.Numbers(part)...)
			}
		}
	}
	return numbers
}

// setBoundary gives a number of some object a value at which code tends to go wrong. What the
// control plane derives is its own to get right, unless a move writes that too.
func (g *generator) setBoundary(sim.Gen) []string {
	settable := func(kind string) []yamldoc.Number {
		return slices.DeleteFunc(g.numbersOf(kind), func(n yamldoc.Number) bool { return n.Fixed || len(n.Path) > 1 })
	}
	o := g.anyObject(func(o *seam.Object) bool {
		return !g.scenario.Language.Kinds[o.Kind].Derived && len(settable(o.Kind)) > 0
	})
	if o == nil {
		return nil
	}
	number := sim.Pick(g.Gen, settable(o.Kind)...)
	return step("update: %s, %s: %d", o.Ref(), number.Path[0], g.boundary(number, 1))
}

// shortenList leaves one item, or none, in a list of an object that a move has created.
func (g *generator) shortenList(sim.Gen) []string {
	patches := func(o *seam.Object) []*yamldoc.Value {
		return g.shortenings(yamldoc.EncodeSet(scenario.Pointers(o.Spec)...))
	}
	o := g.anyObject(func(o *seam.Object) bool {
		return !g.isReal() && !g.scenario.Language.Kinds[o.Kind].Derived && g.isOptional(o) && len(o.Spec) > 0 && len(patches(o)) > 0
	})
	if o == nil {
		return nil
	}
	update := yamldoc.Merge(newStep("update", ref.Ref{Kind: o.Kind, Name: o.Name}), sim.Pick(g.Gen, patches(o)...))
	// The list may be one that cannot change, or cannot be so short.
	steps, err := g.scenario.StepsOf(update)
	if err == nil {
		_, err = steps[0].Action.(*scenario.Update).Apply(o)
	}
	if err != nil {
		return nil
	}
	return []string{inside(update)}
}

// shortenings returns an update for each list among fields.
func (g *generator) shortenings(fields *yamldoc.Value) (patches []*yamldoc.Value) {
	for _, e := range fields.Entries {
		shorter := g.shortenings(e.Value)
		if items := e.Value.Items; len(items) > 1 && g.chance(80) {
			shorter = append(shorter, yamldoc.NewList(sim.Pick(g.Gen, items...)))
		} else if len(items) > 0 {
			shorter = append(shorter, yamldoc.NewList())
		}
		for _, value := range shorter {
			patches = append(patches, yamldoc.NewMap().With(e.Key, value))
		}
	}
	return patches
}

// withBoundary now and then puts such a value in place of a number that a step gives.
func (g *generator) withBoundary(s scenario.Step) scenario.Step {
	if s.Verb != "create" && s.Verb != "update" {
		return s
	}
	for _, number := range g.numbersOf(s.Subject.Kind) {
		// A number inside a field mostly has to fit the rest of that field.
		chance := g.boundaryChance / len(number.Path) / len(number.Path)
		given := s.Value
		for _, key := range number.Path {
			given = given.Get(key)
		}
		if given == nil || !g.chance(chance) {
			continue
		}
		usual, _ := strconv.ParseInt(given.Text, 0, 64)
		patch := yamldoc.Text(strconv.FormatInt(g.boundary(number, usual), 10))
		for _, key := range slices.Backward(number.Path) {
			patch = yamldoc.NewMap().With(key, patch)
		}
		// A system's own checks may refuse the value, and then no cluster could be given it.
		if steps, err := g.scenario.StepsOf(yamldoc.Merge(s.Value, patch)); err == nil {
			return steps[0]
		}
	}
	return s
}

// boundary draws an end of the field's range, or a value near a power of two at which
// a narrower type would overflow, or be taken for the usual value.
func (g *generator) boundary(number yamldoc.Number, usual int64) int64 {
	power := int64(1) << sim.Pick(g.Gen, 4, 8, 12, 16, 16, 32)
	return min(max(sim.Pick(g.Gen, 0, -1, number.Max, power-1, power, power+1, power+usual, power+usual), number.Min), number.Max)
}

const linger = "example.com/linger"

// delayDeletion keeps a deleted object terminating for a while, so that it outlives what it belongs to.
func (g *generator) delayDeletion() {
	kind := sim.Pick(g.Gen, seam.KindPod, seam.KindNode, "")
	o := g.anyObject(func(o *seam.Object) bool {
		if kind == "" && !g.isReal() {
			return len(o.Finalizers) == 0 && g.isOptional(o)
		}
		return len(o.Finalizers) == 0 && o.Kind == kind && len(g.World.List(kind)) > 1
	})
	if o == nil {
		return
	}
	g.do("update: %s, finalizers: [%s]", o.Ref(), linger)
	if !g.scenario.Language.Kinds[o.Kind].Derived || g.chance(50) {
		g.do("delete: %s", o.Ref())
	}
	g.lingering++
	g.someTurns(1, 2)
	g.lingering--
	if now := g.World.Get(o.Kind, o.Name); now != nil && now.UID == o.UID {
		others := slices.DeleteFunc(slices.Clone(now.Finalizers), func(f string) bool { return f == linger })
		g.do("update: %s, finalizers: %s", o.Ref(), words(others...))
	}
}
