package explore

import (
	"context"
	"slices"
	"strconv"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/internal/runner"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// crashPoint is a process's nth write during a step. With no process, it stands
// for the story as it is.
type crashPoint struct {
	story   *story
	step    int
	process string
	nth     int
}

type crashPlan []crashPoint

// planCrashes plays each story once to learn its writes. A run is the same up to
// the crash, so every one of them will be reached.
func (s *search) planCrashes(ctx context.Context) (plan crashPlan, err error) {
	for _, sc := range s.Scenarios {
		st, err := s.spellOut(ctx, sc)
		if err != nil {
			return nil, err
		}
		plan = append(plan, crashPoint{story: &st})
		counts := map[crashPoint]int{}
		options := s.bench.options()
		options.OnEvent = func(e *trace.Event) {
			if (e.IsWrite() || e.Type == trace.Failed) && isProcess(e.Actor.String()) && e.Step >= 1 && e.Step <= len(st.steps) {
				p := crashPoint{story: &st, step: e.Step - 1, process: e.Actor.String()}
				counts[p]++
				p.nth = counts[p]
				plan = append(plan, p)
			}
		}
		if o := s.bench.play(ctx, st, options); o.err != nil {
			return nil, o.err
		}
	}
	return plan, nil
}

// spellOut turns building the cluster and converging into steps, since a crash can
// only be armed between steps.
func (s *search) spellOut(ctx context.Context, sc *scenario.Scenario) (story, error) {
	st := storyOf(sc).withNth(1)
	if s.Seed != 0 {
		st.seed = s.Seed
	}
	var outset []*yamldoc.Value
	if sc.Outset.Operator != "stopped" {
		outset = append(outset, newStep("start", ref.Operator.Kind))
	}
	for _, node := range st.nodes {
		outset = append(outset, newStep("create", "node/"+node))
	}
	st = st.splice(0, 0, yamldoc.NewMap().With("together", yamldoc.NewList(outset...)))
	st.nodes, st.settings = nil, st.settings.With("operator", yamldoc.Text("stopped"))
	parsed, err := s.Registry.Parse(st.document())
	if err != nil {
		return st, err
	}
	var l ledger
	run, err := s.bench.start(ctx, parsed, runner.Options{Bugs: s.Bugs, OnEvent: l.observe})
	if err != nil {
		return st, err
	}
	defer run.Close()
	for _, step := range parsed.Steps {
		run.Step(step)
		l.note(step, run.World())
	}
	for _, t := range l.troubles {
		st.steps = append(st.steps, newStep(t.verb, t.subject))
	}
	st.steps = append(st.steps, newStep("advance", longWait(sc.Language.Systems)))
	return st, nil
}

// play probes before the crash, so that undisturbed knows what worked, and then
// while the process is down and once it is back.
func (plan crashPlan) play(ctx context.Context, b *bench, number int) *outcome {
	p := plan[number-1]
	st := *p.story
	if p.process == "" {
		return b.play(ctx, st, b.options())
	}
	crash := newStep("crash", p.process).With("nth", yamldoc.Text(strconv.Itoa(p.nth)))
	before, after := st.probesBefore(p.step), st.probesBefore(p.step+1)
	around := slices.Concat(before, []*yamldoc.Value{crash, st.steps[p.step]}, after, []*yamldoc.Value{newStep("start", p.process)}, after)
	return b.playVaried(ctx, st.splice(p.step, p.step+1, around...))
}
