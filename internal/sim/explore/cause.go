package explore

import (
	"regexp"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/internal/sim/engine"
	"github.com/netchurn/netchurn/internal/sim/scenario"
	"github.com/netchurn/netchurn/seam"
)

// particulars are what differs between two runs that fail alike: keys, lists,
// quotations, the names of objects, and any word with a digit in it.
var particulars = regexp.MustCompile(`\[[^\]]*\]|\{.*\}|"[^"]*"|/[\w.-]+|\S*\d\S*`)

// signature is a failure less its particulars. It is cheap, so it spares most
// repeats the shrinking, and it keeps the shrinker from straying to another failure.
func signature(f *engine.Failure) string {
	switch {
	case f.Fate != nil && (f.Symptom == scenario.Reachable || f.Symptom == scenario.Undisturbed):
		return f.Symptom + " " + f.Fate.Reason
	case f.Symptom == engine.SymptomPanic:
		first, _, _ := strings.Cut(f.Problem, "\n")
		return f.Symptom + " " + particulars.ReplaceAllString(first, "")
	case len(f.Rows) > 0 && f.Fate == nil:
		return f.Symptom + " " + f.Rows[len(f.Rows)-1].Table
	}
	return f.Symptom + " " + particulars.ReplaceAllString(f.Problem, "")
}

// ingredients are the kinds of step that a shrunk story cannot do without, apart
// from those that only set the scene or look at it. One fault shows in many ways,
// but it takes the same ingredients to reach it.
func ingredients(st story) (all []string) {
	for _, step := range flat(st.steps) {
		verb, class := verbOf(step), classOf(subjectOf(step))
		switch verb {
		case "probe", "send", "advance", "start", "resume", "release", "heal":
			continue
		case "stop", "crash":
			verb = "restart"
		case "create":
			if class == seam.KindPod || class == seam.KindNode {
				continue
			}
		}
		include(&all, verb+" "+class)
	}
	slices.Sort(all)
	return all
}

// sameCause judges two shrunk failures.
func sameCause(a, b *Finding) bool {
	switch {
	case a.Symptom == engine.SymptomError || b.Symptom == engine.SymptomError:
		return false
	case len(a.Bugs) > 0 || len(b.Bugs) > 0:
		return slices.Equal(a.Bugs, b.Bugs)
	}
	return slices.Equal(a.ingredients, b.ingredients)
}
