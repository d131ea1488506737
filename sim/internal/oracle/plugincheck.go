package oracle

import (
	"fmt"
	"slices"

	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/trace"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// JudgeFailedCheck is the invariant plugin-check: CHECK finds no fault with a pod that nothing has
// touched. A real plugin is left out, since it may rightly look at more than steps are known to disturb.
func (o *Oracle) JudgeFailedCheck(sb *world.Sandbox, failure error) error {
	sc := o.world.Scenario
	if !sc.Defaults().JudgesCheck || o.Allowed(scenario.PluginCheck) || len(sc.Agents) > 0 || scenario.PluginsOf(sc.Settings) != nil {
		return nil
	}
	if !o.world.Calm() || !o.isUntouched(sb) || !o.stepOnlyCalled() {
		return nil
	}
	return &result.Failure{
		Symptom: scenario.PluginCheck, Objects: podAndNode(&sb.Owner.Pod),
		Problem: fmt.Sprintf("pod/%s runs untouched in a calm cluster, and CHECK fails: %v", sb.Owner.Name, failure),
	}
}

// isUntouched reports whether a sandbox's pod runs, and no step has ever disturbed it, not even during its ADD.
func (o *Oracle) isUntouched(sb *world.Sandbox) bool {
	if pod := sb.Owner; pod == nil || !pod.Running || pod.Latest.Terminating || sb.Node.Object() == nil {
		return false
	}
	o.askEffects(sb)
	for way := sim.SameNode; way <= sim.Internet; way <<= 1 {
		if o.disturbed[sandboxWay{sb, way}] > 0 {
			return false
		}
	}
	return true
}

// stepOnlyCalled reports whether the latest step has brought nothing but CNI calls: no fault, and no change.
func (o *Oracle) stepOnlyCalled() bool {
	for _, e := range slices.Backward(o.world.Trace.Events) {
		switch e.Type {
		case trace.Step:
			return true
		case trace.Call, trace.Return, trace.Log:
		default:
			return false
		}
	}
	return false
}
