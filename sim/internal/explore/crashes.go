package explore

import (
	"context"
	"slices"
	"strconv"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/internal/player"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// crashPoint is a process's nth write during a step. With no process, it stands
// for the draft as it is.
type crashPoint struct {
	given   *given
	draft   *draft
	step    int
	process ref.Ref
	nth     int
}

// planCrashes plays each draft once to learn its writes. A run is the same up to
// the crash, so every one of them will be reached.
func (s *search) planCrashes(ctx context.Context) (plan []crashPoint, err error) {
	for _, g := range s.given {
		d, err := s.withExplicitStages(ctx, g.Scenario)
		if err != nil {
			return nil, err
		}
		plan = append(plan, crashPoint{given: g, draft: &d})
		g.first = len(plan)
		counts := map[crashPoint]int{}
		onEvent := func(e *trace.Event) {
			if (e.IsWrite() || e.Type == trace.Failed) && g.IsProcess(e.Actor) && e.Step >= 1 && e.Step <= len(d.steps) {
				p := crashPoint{given: g, draft: &d, step: e.Step - 1, process: e.Actor}
				counts[p]++
				p.nth = counts[p]
				plan = append(plan, p)
			}
		}
		if o := s.play(ctx, s.player, d, s.Bugs, onEvent); o.err != nil {
			return nil, o.err
		}
	}
	return plan, nil
}

// withExplicitStages turns building the cluster and converging into steps, since a crash can
// only be armed between steps.
func (s *search) withExplicitStages(ctx context.Context, sc *scenario.Scenario) (draft, error) {
	d := draftOf(sc).withNth(1)
	if s.Seed != 0 {
		d.seed = s.Seed
	}
	var outset []*yamldoc.Value
	isReal := len(sc.Agents) > 0
	if sc.Outset.Operator != "stopped" && !isReal {
		outset = append(outset, newStep("start", ref.Operator))
	}
	for _, node := range d.nodes {
		outset = append(outset, newStep("create", ref.Node(node)))
	}
	d = d.splice(0, 0, yamldoc.NewMap().With("together", yamldoc.NewList(outset...)))
	if d.nodes = nil; !isReal {
		d.settings = d.settings.With("operator", yamldoc.Text("stopped"))
	}
	parsed, err := s.Registry.Parse(d.document())
	if err != nil {
		return d, err
	}
	h := newHistory(parsed)
	run, err := s.player.Start(ctx, parsed, s.Bugs, h.observe)
	if err != nil {
		return d, err
	}
	defer run.Close()
	for _, step := range parsed.Steps {
		run.Step(step)
		h.note(step, run.World())
	}
	for _, t := range h.disturbances {
		d.steps = append(d.steps, newStep(string(t.until), t.subject))
	}
	if !isReal {
		d.steps = append(d.steps, newStep("advance", ref.Parse(longWait(sc.Language.Systems))))
	}
	return d, nil
}

// playCrash probes before the crash, so that undisturbed knows what worked, and then
// while the process is down and once it is back.
func (s *search) playCrash(ctx context.Context, on player.Player, p crashPoint) *outcome {
	d := *p.draft
	if p.process == (ref.Ref{}) {
		return s.play(ctx, on, d, s.Bugs, nil)
	}
	crash := newStep("crash", p.process).With("nth", yamldoc.Text(strconv.Itoa(p.nth)))
	before, after := d.probesBefore(p.step), d.probesBefore(p.step+1)
	around := slices.Concat(before, []*yamldoc.Value{crash, d.steps[p.step]}, after, []*yamldoc.Value{newStep("start", p.process)}, after)
	return s.playVaried(ctx, on, d.splice(p.step, p.step+1, around...))
}
