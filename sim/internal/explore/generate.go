package explore

import (
	"context"
	"fmt"

	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/runner"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

const (
	// A run comes to its last plot once it has between minSteps and maxSteps.
	minSteps, maxSteps = 16, 36
	// packetBudget ends a run early, since packets are much of its cost.
	packetBudget = 100
	// tries is how often a draw is repeated when the move makes no sense now.
	tries = 8
	// maxNesting is how deep plots go inside plots.
	maxNesting = 2
)

// generator writes a story while it runs, so that each move sees the cluster
// that the earlier ones left.
type generator struct {
	sim.Gen
	swarm
	run    *runner.Run
	story  story
	ledger ledger
	// last is the change that was drawn last.
	last    *sim.Move
	nesting int
	// probed is the length of the story just after its last probe.
	probed int
	ended  bool
	// invalid is why a move's step could not be read.
	invalid error
}

func (s *search) generate(ctx context.Context, b *bench, number int) *outcome {
	g, err := s.improvise(ctx, b, number)
	if err != nil {
		return &outcome{err: err}
	}
	o := summarize(g.run, g.story)
	if g.invalid != nil {
		o.failure = refusal(g.invalid)
	}
	if o.failure != nil && o.failure.Symptom == result.SymptomError && g.last != nil {
		o.move = g.last.Name
	}
	return o
}

// improvise returns a generator whose run is over.
func (s *search) improvise(ctx context.Context, b *bench, number int) (*generator, error) {
	g := &generator{Gen: sim.Gen{Rand: s.random(number)}}
	sc, err := g.chooseCluster(s.Registry)
	if err != nil {
		return nil, err
	}
	options := b.options()
	options.OnEvent = g.ledger.observe
	if g.run, err = b.start(ctx, sc, options); err != nil {
		return nil, err
	}
	defer g.run.Close()
	g.World, g.ended = g.run.World(), g.run.Result().Failure != nil
	g.swarm = g.chooseSwarm(sc.Language.Systems, !s.NoSlowMoves && number%slowOneIn == 0)
	g.tell()
	if g.invalid == nil {
		g.run.Converge()
	}
	return g, nil
}

func (g *generator) chooseCluster(registry *scenario.Registry) (*scenario.Scenario, error) {
	g.story = story{nodes: nodeNames()[:sim.Pick(g.Gen, 1, 2, 2, 2, 2, 3, 3, 3)], seed: g.interleaving()}
	for _, system := range registry.Systems {
		if system.Generate == nil {
			continue
		}
		settings, err := parseFlow(system.Generate(g.Gen))
		if err != nil {
			return nil, fmt.Errorf("the settings that system %s generated: %w", system.Name, err)
		}
		g.story.settings = yamldoc.Merge(g.story.settings, settings)
	}
	sc, err := registry.Parse(g.story.document())
	if err != nil {
		return nil, fmt.Errorf("the generated settings %s: %w", g.story.settings, err)
	}
	return sc, nil
}

// interleaving draws a scenario's seed.
func (g *generator) interleaving() uint64 {
	if g.chance(15) {
		return 0
	}
	return 1 + g.Rand.Uint64N(9999)
}

func (g *generator) chance(percent int) bool { return g.Rand.IntN(100) < percent }

func (g *generator) between(low, high int) int { return low + g.Rand.IntN(high-low+1) }

// tell makes the whole story: a working cluster first, then what befalls it.
func (g *generator) tell() {
	g.populate(g.between(2, min(g.room, 4)))
	g.probe()
	length := g.between(minSteps, maxSteps)
	for turn := 0; turn < tries*length && len(g.story.steps) < length && g.run.Result().Packets < packetBudget && !g.ended; turn++ {
		if g.chance(g.impatience) {
			g.recover()
		}
		if !g.hasPair() && g.chance(50) {
			g.take(g.fitted(g.createPod(g.Gen))...)
		}
		g.turn(g.plotting)
		if g.chance(g.curiosity) {
			g.probe()
		}
	}
	// What only converging checks is best seen in the last thing that happened.
	g.turn(100)
	// Converging ends every trouble before it looks.
	if !g.World.Calm() {
		g.probe()
	}
}

// populate begins with what the pods of the run's system may build on.
func (g *generator) populate(pods int) {
	for try := 0; try < tries && g.focus.total > 0 && len(g.story.steps) == 0 && !g.ended; try++ {
		if texts := g.focus.draw(g.Gen).Make(g.Gen); onlyCreates(texts) && !createsPod(texts) {
			g.take(g.parse(texts...)...)
		}
	}
	for i := 0; i < pods && !g.ended; i++ {
		g.take(g.parse(g.createPod(g.Gen)...)...)
	}
}

// turn is a plot, with a chance in percent, or else a change.
func (g *generator) turn(plotting int) {
	if g.ended || g.nesting == maxNesting || !g.chance(plotting) {
		g.take(g.draw()...)
		return
	}
	g.nesting++
	g.plots.draw(g.Gen)(g)
	g.nesting--
}

// churn is what happens in the middle of a plot.
func (g *generator) churn(least, most int) {
	for range g.between(least, most) {
		g.turn(g.plotting / 3)
	}
}

func (g *generator) parse(texts ...string) (steps []scenario.Step) {
	for _, text := range texts {
		parsed, err := g.run.World().Scenario.ParseStep(text)
		if err != nil {
			g.ended, g.invalid = true, fmt.Errorf("{%s}: %w", text, err)
			return nil
		}
		steps = append(steps, parsed...)
	}
	return steps
}

func (g *generator) do(format string, args ...any) {
	g.take(g.parse(fmt.Sprintf(format, args...))...)
}

func (g *generator) take(steps ...scenario.Step) {
	for _, step := range steps {
		if g.ended {
			return
		}
		if step.Verb == "check" {
			continue
		}
		// Run the step as it is kept, so that the file gives the same trace.
		if value := unjudged(step); value != step.Value {
			step = g.parse(inside(value))[0]
		}
		g.story.steps = append(g.story.steps, step.Value)
		g.ledger.begin(step, g.World)
		g.ended = !g.run.Step(step)
		g.ledger.note(step, g.World)
	}
}

// inside is a step as ParseStep takes it.
func inside(step *yamldoc.Value) string {
	text := step.String()
	return text[1 : len(text)-1]
}
