package oracle

import (
	"reflect"
	"slices"

	"github.com/netchurn/netchurn/internal/parts"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// BeyondNode are the paths that use a node's uplink.
const BeyondNode = sim.OtherNodes | sim.Internet

// history is what the oracle remembers of each path. Its times are event IDs.
type history struct {
	// worked has the time at which a trial last succeeded on a path that had been calm.
	worked map[trial]int
	// disturbed has the time at which a step last did what may break a sandbox's paths.
	disturbed map[sandboxWay]int
	// effects are further disturbances, which are entered in disturbed when it is read.
	effects effects
	// opened is the time of the last step that may have ended some standing excuse. It
	// breaks no path, but processes may need to act before one that was excused works.
	opened int
	// moments are the times at which the cluster has settled, oldest first.
	moments []moment
}

type sandboxWay struct {
	sandbox *world.Sandbox
	way     sim.Paths
}

// DisturbSandbox notes that a step may rightly break some paths of a sandbox.
func (o *Oracle) DisturbSandbox(paths sim.Paths, sb *world.Sandbox) {
	o.disturbAt(o.world.Trace.Latest(), paths, sb)
}

func (o *Oracle) disturbAt(at int, paths sim.Paths, sb *world.Sandbox) {
	for way := sim.SameNode; way <= sim.Internet; way <<= 1 {
		if key := (sandboxWay{sb, way}); paths&way != 0 {
			o.disturbed[key] = max(o.disturbed[key], at)
		}
	}
}

// Disturb is DisturbSandbox for all sandboxes of the nodes.
func (o *Oracle) Disturb(paths sim.Paths, nodes ...*world.Node) {
	for _, n := range nodes {
		for _, sb := range n.Sandboxes {
			o.DisturbSandbox(paths, sb)
		}
	}
}

// StepChanges is told of a step's write to an object, before it is made. Labels and
// finalizers disturb nothing, unless a system says so.
func (o *Oracle) StepChanges(change seam.Event) {
	object := change.Latest()
	var differing seam.Parts
	if change.Old != nil && change.New != nil {
		differing = parts.Differing(change.Old.Spec, change.New.Spec)
	}
	if object.Kind == seam.KindPod && change.Old != nil && o.hasUnnamedExcuse() {
		o.disturbOwnPaths(object)
	}
	kind := o.world.Scenario.Language.Kinds[object.Kind]
	for i := range kind.Parts {
		part := &kind.Parts[i]
		// A field may mean anything, if its system does not say what it affects.
		if _, changed := differing.Find(part.Spec); changed && part.Affects == nil && !isMachineSpec(part.Spec) {
			o.disturbOwnPaths(object)
		}
		if part.Affects != nil || part.Disturbs != nil {
			o.noteChange(part, change)
		}
	}
	if o.mayEndExcuse(change, differing != nil) {
		o.opened = o.world.Trace.Latest()
	}
}

// isMachineSpec is true of the parts of a node whose effect the runner reports as it applies them.
func isMachineSpec(part reflect.Type) bool {
	return part == reflect.TypeFor[seam.NodeSpec]() || part == reflect.TypeFor[seam.NodeLink]()
}

// disturbOwnPaths disturbs all paths of a pod, or of a node's pods.
func (o *Oracle) disturbOwnPaths(object *seam.Object) {
	if n := o.world.Machine(object.Name); object.Kind == seam.KindNode && n != nil {
		o.Disturb(sim.AllPaths, n)
	} else if p := o.world.FindPod(object.Name); object.Kind == seam.KindPod && p != nil && p.Current != nil {
		o.DisturbSandbox(sim.AllPaths, p.Current)
	}
}

// hasUnnamedExcuse reports whether a system sets ExcuseDrop, which may rest on any object
// and on its labels.
func (o *Oracle) hasUnnamedExcuse() bool {
	return slices.ContainsFunc(o.world.Systems(), func(s sim.System) bool { return s.Traffic.ExcuseDrop != nil })
}

// mayEndExcuse reports whether a change may let some path work that was excused so far,
// beyond the paths that it disturbs.
func (o *Oracle) mayEndExcuse(change seam.Event, specChanged bool) bool {
	kind := o.world.Scenario.Language.Kinds[change.Latest().Kind]
	switch {
	case o.hasUnnamedExcuse():
		return true
	case kind.Name == seam.KindNode:
		// What a node gives up, such as an ID or an address, another may have waited for.
		return change.New == nil || specChanged || change.Old == nil && o.takesAnAddress(change.New)
	case kind.Name == seam.KindPod:
		return false
	}
	return !slices.ContainsFunc(kind.Parts, func(part sim.Kind) bool { return part.Affects != nil })
}

// takesAnAddress reports whether a new node has the address of another, as when a machine is renamed.
func (o *Oracle) takesAnAddress(node *seam.Object) bool {
	return slices.ContainsFunc(o.world.List(seam.KindNode), func(other *seam.Object) bool {
		return seam.Spec[seam.NodeSpec](other).IP == seam.Spec[seam.NodeSpec](node).IP
	})
}

// disturbedAt is the time since which nothing has rightly broken the path.
func (o *Oracle) disturbedAt(p path) (at int) {
	for _, sb := range p.ends() {
		o.askEffects(sb)
		at = max(at, sb.RunningSince, o.disturbed[sandboxWay{sb, p.way()}])
	}
	return at
}
