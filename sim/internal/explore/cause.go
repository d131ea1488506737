package explore

import (
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// signature is what two runs that fail alike have in common. It is cheap, so it spares
// most repeats the shrinking, and it keeps the shrinker from moving to another failure.
type signature struct{ symptom, origin, dropReason, table string }

func signatureOf(f *result.Failure) signature {
	s := signature{symptom: f.Symptom, origin: f.Origin}
	if f.Fate != nil && (f.Symptom == scenario.Reachable || f.Symptom == scenario.Undisturbed) {
		s.dropReason = f.Fate.Reason
	} else if f.Fate == nil && len(f.Rows) > 0 {
		s.table = f.Rows[len(f.Rows)-1].Table
	}
	return s
}

// keySteps are the steps of a shrunk draft that do more than create nodes and pods,
// send packets, pass time or end a disturbance.
func keySteps(d draft) []*yamldoc.Value {
	return slices.DeleteFunc(flat(d.steps), func(step *yamldoc.Value) bool {
		return creates(step, ref.KindPod) || creates(step, ref.KindNode) ||
			slices.Contains([]string{"probe", "send", "advance", "start", "resume", "release", "heal"}, verbOf(step))
	})
}

// stepType is a step without its names: the verb, the subject's kind and, where it
// matters, the first field that an update sets.
type stepType struct{ verb, kind, field string }

// keyTypes returns the types of the key steps. One fault shows in many ways, but it
// takes the same types of step to reach it.
func keyTypes(d draft) (all []stepType) {
	for _, step := range keySteps(d) {
		verb := verbOf(step)
		if verb == "stop" || verb == "crash" {
			verb = "restart"
		}
		include(&all, stepType{verb: verb, kind: subjectOf(step).Kind})
	}
	return all
}

// sameCause judges two shrunk failures. Where no switch tells, it errs towards
// yes: a second fault that hides behind the first shows once that one is fixed.
func sameCause(a, b *Finding) bool {
	switch {
	case a.Symptom == result.SymptomError || b.Symptom == result.SymptomError:
		return false
	case len(a.Bugs) > 0 || len(b.Bugs) > 0:
		return slices.Equal(a.Bugs, b.Bugs)
	}
	return covers(a.keyTypes, b.keyTypes) || covers(b.keyTypes, a.keyTypes)
}

// covers reports whether more has all types of base. If base only creates objects,
// which nearly any scenario does, more must have no others.
func covers(more, base []stepType) bool {
	return !slices.ContainsFunc(base, func(t stepType) bool { return !slices.Contains(more, t) }) &&
		(len(more) == len(base) || slices.ContainsFunc(base, func(t stepType) bool { return t.verb != "create" }))
}
