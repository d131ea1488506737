package oracle

import (
	"cmp"
	"fmt"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// Warnings returns what a converged run has left untested, less what its scenario allows.
func (o *Oracle) Warnings() (warnings []result.Warning) {
	warn := func(name string, line int, format string, args ...any) {
		if !o.Allowed(name) {
			warnings = append(warnings, result.Warning{Name: name, Line: line, Message: fmt.Sprintf(format, args...)})
		}
	}
	w, top := o.world, o.world.Scenario.Doc.Pos.Line
	for _, e := range emptySettings(w.Scenario.Doc.Get("cluster")) {
		warn(scenario.EmptySetting, e.Pos.Line, "%s has no value, so it is not set", e.Key)
	}
	for _, p := range w.PodsThatNeverRan() {
		warn(scenario.PodNeverRan, p.Line, "pod/%s never ran (%s)", p.Name, cmp.Or(seam.Status[seam.PodStatus](p.Latest).Reason, "its ADD did not finish"))
	}
	for _, p := range w.AllPods() {
		if p.Running && !p.IP.IsValid() && !p.IPv6.IsValid() {
			warn(scenario.PodWithoutAddress, p.Line, "pod/%s runs with no address, so it is never probed", p.Name)
		}
	}
	for _, s := range w.Systems() {
		for _, warning := range s.Warnings {
			for _, message := range warning.Check(w) {
				warn(warning.Name, top, "%s", message)
			}
		}
	}
	switch tally := o.Tally(); {
	case tally.Judged > 0:
	case tally.Excused > 0:
		warn(scenario.NothingJudged, top, "every packet was excused")
	default:
		warn(scenario.NothingJudged, top, "no packet was sent")
	}
	return warnings
}

// emptySettings finds the keys that have no value, at any depth of maps.
func emptySettings(settings *yamldoc.Value) (empty []yamldoc.Entry) {
	if settings == nil {
		return nil
	}
	for _, e := range settings.Entries {
		if e.Value.IsNull() {
			empty = append(empty, e)
		}
		empty = append(empty, emptySettings(e.Value)...)
	}
	return empty
}
