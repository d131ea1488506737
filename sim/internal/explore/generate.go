package explore

import (
	"context"
	"fmt"
	"slices"

	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/player"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

const (
	// A run comes to its last pattern once it has between minSteps and maxSteps.
	minSteps, maxSteps = 16, 36
	// packetBudget ends a run early, since packets are much of its cost.
	packetBudget = 150
	// tries is how often a draw is repeated when the move makes no sense now.
	tries = 8
	// maxNesting is how deep patterns go inside patterns.
	maxNesting = 2
)

// generator writes a draft while it runs, so that each move sees the cluster
// that the earlier ones left.
type generator struct {
	sim.Gen
	mix
	scenario *scenario.Scenario
	run      player.Run
	draft    draft
	// texts has each step of the draft as a move would spell it.
	texts   []string
	story   story
	history *history
	// setUp are the steps of the cluster's file.
	setUp []scenario.Step
	// behaviours is nil without feedback, and learnt has the effects that earlier runs have seen.
	behaviours *behaviours
	learnt     effects
	// borrowed are changes of other runs, which come before any is drawn.
	borrowed []change
	// outcome is set once the run has ended.
	outcome *outcome
	// last is the change that was drawn last.
	last *sim.Move
	// nesting counts the patterns under way, and lingering those that have a finalizer to remove.
	nesting, lingering int
	// probed is the length of the draft just after its last probe.
	probed int
	ended  bool
	// derailed means that a step of the parent was no longer possible.
	derailed bool
	// invalid is why a move's step could not be read.
	invalid error
	// lacking are the kernel features for want of which a move was left out.
	lacking []string
}

func (s *search) isSlow(number int) bool { return !s.NoSlowMoves && number%slowOneIn == 0 }

// planGenerated decides, by what the search has learnt so far, what the run will be made from.
func (s *search) planGenerated(number int) playFunc {
	var r recipe
	if s.corpus != nil {
		chance := derivedChance
		if s.InRealTime() {
			chance = realDerivedChance
		}
		r = s.corpus.recipe(s.random(-number), s.isSlow(number), chance)
	}
	return func(ctx context.Context, p player.Player) *outcome { return s.generate(ctx, p, number, r) }
}

func (s *search) generate(ctx context.Context, p player.Player, number int, r recipe) *outcome {
	g, err := s.playGenerated(ctx, p, number, r)
	if err != nil {
		return &outcome{err: err}
	}
	o := g.outcome
	o.lacking, o.derailed = g.lacking, g.derailed
	if g.invalid != nil {
		o.failure = parseFailure(g.invalid)
		o.defects = result.Defects{{Fault: result.Harm, What: "a move that cannot be read"}}
	}
	if o.failure != nil && o.failure.Symptom == result.SymptomError && g.last != nil {
		o.move = g.last.Name
	}
	if g.behaviours != nil {
		o.entry, o.sightings, o.effects = g.asEntry(), g.behaviours.sightings, g.history.effects
		if r.how == resume {
			o.entry = r.parent
		}
	}
	return o
}

// playGenerated plays one generated run to its end, and returns its generator.
func (s *search) playGenerated(ctx context.Context, p player.Player, number int, r recipe) (*generator, error) {
	g := &generator{Gen: sim.Gen{Rand: s.random(number)}, story: story{Slow: s.isSlow(number)}}
	var sc *scenario.Scenario
	var err error
	if r.parent == nil {
		sc, err = g.chooseCluster(s.Registry, s.Cluster)
	} else {
		g.draft, g.story.Focus = r.parent.start, r.parent.Focus
		sc, err = s.Registry.Parse(g.draft.document())
	}
	if err != nil {
		return nil, err
	}
	if g.history = newHistory(sc); s.corpus != nil {
		g.behaviours = newBehaviours()
	}
	if g.run, err = p.Start(ctx, sc, s.Bugs, g.observe); err != nil {
		return nil, err
	}
	defer g.run.Close()
	g.scenario, g.World, g.ended = sc, g.run.World(), g.run.Result().Failure != nil
	g.mix = g.chooseMix(sc.Language.Systems, g.story.Slow)
	g.learnt = r.effects[g.story.Focus]
	if g.story.Cluster = s.clusterHash(); s.Cluster != nil {
		g.setUp = s.Cluster.Steps
	}
	if r.parent == nil {
		g.take(g.setUp...)
		g.markCut()
	}
	switch {
	case r.parent != nil:
		g.takeDerivedSteps(r)
	case g.isReal():
		g.takeRealSteps()
	default:
		g.takeSteps()
	}
	if g.invalid == nil {
		g.begin(stepType{verb: "converge"})
		g.run.Converge()
	}
	g.outcome = summarize(sc, g.run, g.draft)
	return g, nil
}

func (g *generator) observe(e *trace.Event) {
	if g.history.observe(e); g.behaviours != nil {
		g.behaviours.observe(e)
	}
}

func (g *generator) begin(t stepType) {
	if g.behaviours != nil {
		g.behaviours.begin(t)
	}
}

// chooseCluster draws one, unless it is given.
func (g *generator) chooseCluster(registry *scenario.Registry, given *scenario.Scenario) (*scenario.Scenario, error) {
	if given != nil {
		g.draft = draftOf(given).with()
		if len(given.Agents) == 0 {
			g.draft.seed = g.drawSeed()
		} else if !slices.Contains(given.Allow, scenario.ExitOnError) {
			// To exit when a call fails is a way to retry it, as long as a kubelet starts the agent anew.
			g.draft.header = g.draft.header.With("allow", words(append(slices.Clone(given.Allow), scenario.ExitOnError)...))
		}
		return registry.Parse(g.draft.document())
	}
	g.draft = draft{version: scenario.LatestVersion, nodes: nodeNames()[:sim.Pick(g.Gen, 1, 2, 2, 2, 2, 3, 3, 3)], seed: g.drawSeed()}
	bare, err := registry.Parse(g.draft.document())
	if err != nil {
		return nil, err
	}
	isOn := func(s sim.System) bool {
		return slices.ContainsFunc(bare.Language.Systems, func(on sim.System) bool { return on.Name == s.Name })
	}
	g.story.Focus = g.drawFocus(slices.DeleteFunc(slices.Clone(registry.Systems), func(s sim.System) bool { return !isOn(s) && s.Generate == nil }))
	for _, system := range registry.Systems {
		// The settings of another system mostly get in the way, and cost time. One with no moves is never in focus.
		if system.Generate == nil || system.Name != g.story.Focus && len(system.Moves) > 0 && g.chance(70) {
			continue
		}
		text := "{" + system.Generate(g.Gen) + "}"
		docs, err := yamldoc.Parse("", []byte(text))
		if err != nil {
			return nil, fmt.Errorf("the settings that system %s generated: %s: %w", system.Name, text, err)
		}
		g.draft.settings = yamldoc.Merge(g.draft.settings, docs[0])
	}
	sc, err := registry.Parse(g.draft.document())
	if err != nil {
		return nil, fmt.Errorf("the generated settings %s: %w", g.draft.settings, err)
	}
	return sc, nil
}

// drawSeed draws a scenario's seed.
func (g *generator) drawSeed() uint64 {
	if g.chance(15) {
		return 0
	}
	return 1 + g.Rand.Uint64N(9999)
}

func (g *generator) chance(percent int) bool { return g.Rand.IntN(100) < percent }

func (g *generator) between(low, high int) int { return low + g.Rand.IntN(high-low+1) }

// takeSteps generates and takes all steps: first pods that work, then changes and patterns.
func (g *generator) takeSteps() {
	g.populate(g.between(2, min(g.maxPods, 4)))
	g.probe()
	g.takeTurns(g.between(minSteps, maxSteps))
}

// takeTurns goes on until the run has about so many steps.
func (g *generator) takeTurns(length int) {
	for turn := 0; turn < tries*length && len(g.draft.steps) < length && g.run.Result().Packets < packetBudget && !g.ended; turn++ {
		if g.chance(g.endAllChance) {
			g.endAll()
		}
		if !g.hasPair() && g.chance(50) {
			g.take(g.withinPodLimit(g.parse(g.createPod(g.Gen)...))...)
		}
		if g.focus.total > 0 && g.chance(g.patternChance) {
			g.take(g.drawFrom(&g.focus)...)
		}
		g.turn(g.patternChance)
		if g.chance(g.probeChance) {
			g.probe()
		}
	}
	// A pattern comes last, so that no later change repairs what the final checks would find.
	g.turn(100)
	// Converging ends every disturbance before it probes, so probe while they last.
	if !g.World.Calm() {
		g.probe()
	}
}

// populate creates some objects of the system in focus, which its pods may need, and then pods.
func (g *generator) populate(pods int) {
	for try := 0; try < tries && g.focus.total > 0 && len(g.draft.steps) == 0 && !g.ended; try++ {
		if steps := g.createsOf(g.focus.draw(g.Gen)); !endsWithPod(steps) {
			g.take(g.inEitherOrder(steps)...)
		}
	}
	newPod := func() []scenario.Step { return g.parse(g.createPod(g.Gen)...) }
	// A node's first pods meet nothing that is set up already, so they have most to compete for.
	if g.chance(30) {
		g.raceOf(newPod, pods)
	}
	for i := len(g.World.Pods()); i < pods && !g.ended; i++ {
		g.take(newPod()...)
	}
}

// turn plays a pattern, with the given chance in percent, or else makes a change.
func (g *generator) turn(patternChance int) {
	g.markCut()
	if g.ended || g.nesting == maxNesting || !g.chance(patternChance) {
		g.take(g.draw()...)
		return
	}
	g.nesting++
	g.patterns.draw(g.Gen)(g)
	g.nesting--
}

// someTurns takes a few turns in the middle of a pattern.
func (g *generator) someTurns(least, most int) {
	if g.isReal() {
		most = min(most, 1)
	}
	for range g.between(least, most) {
		g.turn(g.patternChance / 3)
	}
}

func (g *generator) do(format string, args ...any) {
	g.take(g.parse(fmt.Sprintf(format, args...))...)
}

func (g *generator) take(steps ...scenario.Step) {
	for _, step := range steps {
		if g.ended || g.overtaken(step) || !g.affords(step) {
			return
		}
		if step.Verb == "check" {
			continue
		}
		// Run the step as it is kept, so that the file gives the same trace.
		if value := withoutExpectation(step); value != step.Value {
			step = g.stepsOf(value)[0]
		}
		g.draft.steps, g.texts = append(g.draft.steps, step.Value), append(g.texts, step.Text[1:len(step.Text)-1])
		g.history.begin(step, g.World)
		g.begin(g.history.current)
		g.ended = !g.run.Step(step)
		g.history.end()
		g.history.note(step, g.World)
	}
}
