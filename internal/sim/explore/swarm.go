package explore

import (
	"github.com/netchurn/netchurn/sim"
)

// slowOneIn is the share of runs that may use slow moves.
const slowOneIn = 16

// swarm is the character of one run. Leaving most moves out makes the rest meet
// each other often, and keeps a move that repairs things from hiding a fault in
// every run.
type swarm struct {
	changes bag[*sim.Move]
	plots   bag[func(*generator)]
	// The chances in percent, at each turn, of a plot, of a probe, and of an end
	// to every trouble.
	plotting, curiosity, impatience int
}

// bag draws by weight.
type bag[T any] struct {
	items   []T
	weights []int
	total   int
}

func (b *bag[T]) add(item T, weight int) {
	b.items, b.weights, b.total = append(b.items, item), append(b.weights, weight), b.total+weight
}

func (b *bag[T]) draw(g sim.Gen) T {
	i := 0
	for n := g.Rand.IntN(b.total); n >= b.weights[i]; i++ {
		n -= b.weights[i]
	}
	return b.items[i]
}

func (g *generator) chooseSwarm(systems []sim.System, allowSlow bool) swarm {
	s := swarm{plotting: sim.Pick(g.Gen, 20, 40, 60), curiosity: sim.Pick(g.Gen, 10, 20, 40), impatience: sim.Pick(g.Gen, 15, 40, 70)}
	slow := g.Rand.IntN(slowOneIn) == 0 && allowSlow
	// A run dwells on one system, or on none, and seldom sees the others.
	focus := g.Rand.IntN(len(systems) + 1)
	for i, system := range systems {
		if i == focus || g.chance(20) || slow && hasSlowMoves(system) {
			g.admit(&s.changes, system.Moves, slow, 70)
		}
	}
	share := 50
	if s.changes.total == 0 {
		share = 75
	}
	g.admit(&s.changes, g.changeMoves(), slow, share)
	// Without pods nothing is judged.
	s.changes.add(&sim.Move{Name: "create a pod", Make: createPod}, sim.Pick(g.Gen, 2, 5, 10))
	for s.plots.total == 0 {
		for _, p := range plots() {
			if g.chance(50) {
				s.plots.add(p.tell, g.emphasis(p.weight))
			}
		}
	}
	return s
}

// admit adds each move with a chance in percent. The weightiest, which is likely
// the one that the others build on, is always in.
func (g *generator) admit(changes *bag[*sim.Move], moves []sim.Move, slow bool, percent int) {
	most := 0
	for _, move := range moves {
		most = max(most, move.Weight)
	}
	for i := range moves {
		if move := &moves[i]; (g.chance(percent) || move.Weight == most) && (slow || !move.Slow) {
			changes.add(move, g.emphasis(move.Weight))
		}
	}
}

func (g *generator) emphasis(weight int) int { return max(weight, 1) * sim.Pick(g.Gen, 1, 1, 1, 3) }

func hasSlowMoves(system sim.System) bool {
	for _, move := range system.Moves {
		if move.Slow {
			return true
		}
	}
	return false
}
