package explore

import (
	"context"
	"fmt"
	"slices"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/player"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// generatedCapacity bounds the nodes plus pods of a generated run, with space
// for those that a system's moves bring.
const generatedCapacity = 32

// play runs a whole draft. One that is not valid fails with the symptom error.
func (s *search) play(ctx context.Context, p player.Player, d draft, bugs seam.Bugs, onEvent func(*trace.Event)) *outcome {
	sc, err := s.Registry.Parse(d.document())
	if err != nil {
		return &outcome{draft: d, failure: parseFailure(err)}
	}
	run, err := p.Start(ctx, sc, bugs, onEvent)
	if err != nil {
		return &outcome{err: err}
	}
	defer run.Close()
	unservable := false
	for _, step := range sc.Steps {
		unservable = unservable || len(sc.Agents) > 0 && misleadsAboutRange(run.World(), step)
		ok := run.Step(step)
		if unservable = unservable || sharesAddress(run.World()); !ok {
			break
		}
	}
	run.Converge()
	o := summarize(sc, run, d)
	o.unservable = unservable
	return o
}

func parseFailure(err error) *result.Failure {
	return &result.Failure{Symptom: result.SymptomError, Origin: "parse", Title: "read the scenario", Problem: err.Error()}
}

// summarize leaves out the steps that a failure kept from running.
func summarize(sc *scenario.Scenario, run player.Run, d draft) *outcome {
	res := run.Result()
	if res.Failure != nil && res.Failure.MachineFault {
		return &outcome{err: fmt.Errorf("%s: %w", res.Failure.Title, res.Failure)}
	}
	d.steps = d.steps[:min(len(d.steps), res.Steps)]
	o := &outcome{draft: d, failure: res.Failure, steps: res.Steps, packets: res.Packets, verdicts: res.Tally, reached: reachedBy(sc, run.World(), res.Events)}
	o.unpinned = slices.DeleteFunc(slices.Clone(res.Warnings), func(w result.Warning) bool { return w.Name != scenario.MapNeverPinned })
	if res.Failure != nil && len(sc.Agents) > 0 {
		o.defects = run.Diagnose()
	}
	return o
}

// sharesAddress reports whether two machines have one address.
func sharesAddress(w sim.World) bool {
	nodes := w.Nodes()
	for i, one := range nodes {
		for _, other := range nodes[:i] {
			a, b := one.Machine().Addresses(), other.Machine().Addresses()
			if a.IP == b.IP || a.IPv6 == b.IPv6 || a.RouterIP == b.RouterIP {
				return true
			}
		}
	}
	return false
}

// misleadsAboutRange reports whether a step gives a second node object the range of the first,
// which no allocator does, or takes a range from pods that run on.
func misleadsAboutRange(w sim.World, step scenario.Step) bool {
	create, ok := lastOf(step).Action.(*scenario.Create)
	if !ok || create.Object.Kind != seam.KindNode {
		return false
	}
	if !seam.Spec[seam.NodeRanges](create.Object).PodCIDR.IsValid() {
		return create.Machine != ""
	}
	return slices.ContainsFunc(w.Pods(), func(p *sim.Pod) bool { return p.Node == create.Object.Name })
}
