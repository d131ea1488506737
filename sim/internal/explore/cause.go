package explore

import (
	"regexp"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// particulars are what differs between two runs that fail alike: keys, lists,
// quotations, the names of objects, and any word with a digit in it.
var particulars = regexp.MustCompile(`\[[^\]]*\]|\{.*\}|"[^"]*"|/[\w.-]+|\S*\d\S*`)

// signature is a failure less its particulars. It is cheap, so it spares most
// repeats the shrinking, and it keeps the shrinker from straying to another failure.
func signature(f *result.Failure) string {
	switch {
	case f.Fate != nil && (f.Symptom == scenario.Reachable || f.Symptom == scenario.Undisturbed):
		return f.Symptom + " " + f.Fate.Reason
	case f.Symptom == result.SymptomPanic:
		first, _, _ := strings.Cut(f.Problem, "\n")
		return f.Symptom + " " + particulars.ReplaceAllString(first, "")
	case f.Symptom == result.SymptomError:
		causes := strings.Split(f.Problem, ": ")
		return f.Symptom + " " + particulars.ReplaceAllString(causes[len(causes)-1], "")
	case len(f.Rows) > 0 && f.Fate == nil:
		return f.Symptom + " " + f.Rows[len(f.Rows)-1].Table
	}
	return f.Symptom + " " + particulars.ReplaceAllString(f.Problem, "")
}

// keySteps are those of a shrunk story that do more than set the scene, look at
// it, or end a trouble.
func keySteps(st story) []*yamldoc.Value {
	return slices.DeleteFunc(flat(st.steps), func(step *yamldoc.Value) bool {
		verb, class := verbOf(step), classOf(subjectOf(step))
		return verb == "create" && (class == seam.KindPod || class == seam.KindNode) ||
			slices.Contains([]string{"probe", "send", "advance", "start", "resume", "release", "heal"}, verb)
	})
}

// ingredients are the sorts of the key steps. One fault shows in many ways, but it
// takes the same ingredients to reach it.
func ingredients(st story) (all []string) {
	for _, step := range keySteps(st) {
		verb := verbOf(step)
		if verb == "stop" || verb == "crash" {
			verb = "restart"
		}
		include(&all, verb+" "+classOf(subjectOf(step)))
	}
	slices.Sort(all)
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
	return slices.Equal(a.ingredients, b.ingredients) || builtOn(a.ingredients, b.ingredients) || builtOn(b.ingredients, a.ingredients)
}

// builtOn reports whether more has all ingredients of base, and base has one that
// is more than a create.
func builtOn(more, base []string) bool {
	return !slices.ContainsFunc(base, func(i string) bool { return !slices.Contains(more, i) }) &&
		slices.ContainsFunc(base, func(i string) bool { return !strings.HasPrefix(i, "create ") })
}
