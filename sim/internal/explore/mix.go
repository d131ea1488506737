package explore

import (
	"slices"

	"github.com/netchurn/netchurn/sim"
)

// slowOneIn is the share of runs that may use slow moves. It is prime, so that
// they spread over the shards.
const slowOneIn = 23

// mix is the moves, patterns and chances that one run draws from. Leaving most moves
// out (swarm testing) makes the rest meet each other often, and keeps a move that repairs
// things from hiding a fault in every run.
type mix struct {
	changes weighted[*sim.Move]
	// focus has the moves of the system that the run concentrates on.
	// focusPodChance is the chance in percent that a new pod comes from one of them.
	focus          weighted[*sim.Move]
	focusPodChance int
	patterns       weighted[func(*generator)]
	changesNodes   bool
	// These are the chances in percent, at each turn, of a pattern, of a probe, and of an end
	// to every disturbance.
	patternChance, probeChance, endAllChance int
	// maxPods bounds the pods. A probe's cost grows with their square, and few
	// faults need many.
	maxPods int
	// boundaryChance is the chance in percent that a number in a step gives way to a boundary value.
	boundaryChance int
	// all has every move, drawn or not.
	all []*sim.Move
}

// moveNamed returns nil if there is none.
func (m *mix) moveNamed(name string) *sim.Move {
	if i := slices.IndexFunc(m.all, func(move *sim.Move) bool { return move.Name == name }); i >= 0 {
		return m.all[i]
	}
	return nil
}

// weighted is a list of items that are drawn by weight.
type weighted[T any] struct {
	items   []T
	weights []int
	total   int
}

func (b *weighted[T]) add(item T, weight int) {
	b.items, b.weights, b.total = append(b.items, item), append(b.weights, weight), b.total+weight
}

// addScaled adds another list's items, scaled so that together they weigh shares.
func (b *weighted[T]) addScaled(other weighted[T], shares int) {
	const share = 1000
	for i, item := range other.items {
		b.add(item, max(other.weights[i]*shares*share/other.total, 1))
	}
}

func (b *weighted[T]) draw(g sim.Gen) T {
	i := 0
	for n := g.Rand.IntN(b.total); n >= b.weights[i]; i++ {
		n -= b.weights[i]
	}
	return b.items[i]
}

func (g *generator) chooseMix(systems []sim.System, slow bool) mix {
	s := mix{patternChance: sim.Pick(g.Gen, 30, 60, 80), endAllChance: sim.Pick(g.Gen, 15, 40, 70)}
	s.maxPods = sim.Pick(g.Gen, 2, 2, 3, 3, 3, 3, 3, 4, 4, 6)
	// A later change may repair what an earlier one broke, so probe as often as is cheap.
	s.probeChance = sim.Pick(g.Gen, 200, 500) / (s.maxPods * s.maxPods)
	if g.isReal() {
		s.maxPods, s.probeChance, s.patternChance = 4, 15, sim.Pick(g.Gen, 20, 40, 60)
		systems = slices.DeleteFunc(slices.Clone(systems), g.ignoredByAgents)
	}
	s.boundaryChance = sim.Pick(g.Gen, 10, 30, 60)
	var core weighted[*sim.Move]
	g.addSome(&s, &core, g.changeMoves(), slow, 50)
	// Without pods nothing is judged.
	s.all = append(s.all, &sim.Move{Name: "create a pod", Make: g.createPod})
	core.add(s.all[len(s.all)-1], sim.Pick(g.Gen, 2, 5, 10))
	s.changes.addScaled(core, 2)
	var nodes weighted[*sim.Move]
	g.addSome(&s, &nodes, g.nodeMoves(), slow, 55)
	shares := sim.Pick(g.Gen, 0, 0, 1, 1, 2, 6)
	if g.isReal() {
		shares = g.realNodeShares(systems)
	}
	s.changesNodes = shares > 0
	if s.changesNodes {
		s.changes.addScaled(nodes, shares)
	}
	// A run concentrates on one system, and seldom sees the others. Each gets its share
	// of the changes, however many moves it has.
	systems = slices.DeleteFunc(slices.Clone(systems), func(s sim.System) bool { return !slices.ContainsFunc(s.Moves, usable(slow)) })
	if !slices.ContainsFunc(systems, func(s sim.System) bool { return s.Name == g.story.Focus }) {
		g.story.Focus = g.drawFocus(systems)
	}
	for _, system := range systems {
		var moves weighted[*sim.Move]
		g.addSome(&s, &moves, system.Moves, slow, 70)
		if system.Name == g.story.Focus {
			s.focus, s.focusPodChance = moves, sim.Pick(g.Gen, 50, 90, 100, 100)
			shares := sim.Pick(g.Gen, 2, 4, 4, 8)
			if g.isReal() && !s.changesNodes {
				shares = max(shares, 6)
			} else if slow {
				// Slow runs are few, so they keep to what no other run does.
				shares *= 4
			}
			s.changes.addScaled(moves, shares)
		} else if g.chance(15) {
			s.changes.addScaled(moves, sim.Pick(g.Gen, 1, 2))
		}
	}
	for s.patterns.total == 0 {
		for _, p := range g.allPatterns() {
			// A run of real agents has too few patterns for them to meet.
			if g.isReal() || g.chance(60) {
				s.patterns.add(p.play, g.varyWeight(p.weight))
			}
		}
	}
	return s
}

// addSome adds each move with a chance in percent. The one of most weight, which is likely
// the one that the others build on, is always in.
func (g *generator) addSome(s *mix, changes *weighted[*sim.Move], moves []sim.Move, slow bool, percent int) {
	most := 0
	for _, move := range moves {
		if usable(slow)(move) {
			most = max(most, move.Weight)
		}
	}
	for i := range moves {
		move := &moves[i]
		if !usable(slow)(*move) {
			continue
		}
		if s.all = append(s.all, move); g.chance(percent) || move.Weight == most {
			changes.add(move, g.varyWeight(move.Weight))
		}
	}
}

func (g *generator) varyWeight(weight int) int { return max(weight, 1) * sim.Pick(g.Gen, 1, 1, 1, 3) }

func usable(slow bool) func(sim.Move) bool {
	return func(move sim.Move) bool { return slow || !move.Slow }
}

// drawFocus names a system that has moves, if any has. A run that may use slow moves takes one that has those.
func (g *generator) drawFocus(systems []sim.System) string {
	var all, slow weighted[string]
	for _, system := range systems {
		if slices.ContainsFunc(system.Moves, usable(g.story.Slow)) {
			all.add(system.Name, 1)
		}
		for _, move := range system.Moves {
			if move.Slow && g.story.Slow {
				slow.add(system.Name, max(move.Weight, 1))
			}
		}
	}
	switch {
	case slow.total > 0:
		return slow.draw(g.Gen)
	case all.total > 0:
		return all.draw(g.Gen)
	}
	return ""
}
