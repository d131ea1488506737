package explore

import (
	"slices"

	"github.com/netchurn/netchurn/sim"
)

// slowOneIn is the share of runs that may use slow moves. It is prime, so that
// they spread over the shards.
const slowOneIn = 23

// swarm is the character of one run. Leaving most moves out makes the rest meet
// each other often, and keeps a move that repairs things from hiding a fault in
// every run.
type swarm struct {
	changes bag[*sim.Move]
	// focus has the moves of the system that the run dwells on, and native is the
	// chance in percent that any new pod is one of that system's.
	focus  bag[*sim.Move]
	native int
	plots  bag[func(*generator)]
	// The chances in percent, at each turn, of a plot, of a probe, and of an end
	// to every trouble.
	plotting, curiosity, impatience int
	// room is the most pods. A probe's cost grows with their square, and few
	// faults need many.
	room int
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

// pour adds another bag's items, scaled so that together they weigh shares.
func (b *bag[T]) pour(other bag[T], shares int) {
	const share = 1000
	for i, item := range other.items {
		b.add(item, max(other.weights[i]*shares*share/other.total, 1))
	}
}

func (b *bag[T]) draw(g sim.Gen) T {
	i := 0
	for n := g.Rand.IntN(b.total); n >= b.weights[i]; i++ {
		n -= b.weights[i]
	}
	return b.items[i]
}

func (g *generator) chooseSwarm(systems []sim.System, slow bool) swarm {
	s := swarm{plotting: sim.Pick(g.Gen, 20, 40, 60), impatience: sim.Pick(g.Gen, 15, 40, 70)}
	s.room = sim.Pick(g.Gen, 2, 2, 3, 3, 3, 3, 4, 4, 5, 8)
	// A later change may repair what an earlier one broke, so look as often as is cheap.
	s.curiosity = sim.Pick(g.Gen, 200, 500) / (s.room * s.room)
	var core bag[*sim.Move]
	g.admit(&core, g.changeMoves(), slow, 50)
	// Without pods nothing is judged.
	core.add(&sim.Move{Name: "create a pod", Make: g.createPod}, sim.Pick(g.Gen, 2, 5, 10))
	s.changes.pour(core, 2)
	var nodes bag[*sim.Move]
	g.admit(&nodes, g.nodeMoves(), slow, 55)
	if shares := sim.Pick(g.Gen, 0, 0, 1, 1, 2, 6); shares > 0 {
		s.changes.pour(nodes, shares)
	}
	// A run dwells on one system, and seldom sees the others. Each gets its share
	// of the changes, however many moves it has.
	systems = slices.DeleteFunc(slices.Clone(systems), func(s sim.System) bool { return !slices.ContainsFunc(s.Moves, usable(slow)) })
	focus := g.Rand.IntN(max(len(systems), 1))
	if owners := slowOwners(systems); slow && owners.total > 0 {
		focus = owners.draw(g.Gen)
	}
	for i, system := range systems {
		var moves bag[*sim.Move]
		g.admit(&moves, system.Moves, slow, 70)
		if i == focus {
			s.focus, s.native = moves, sim.Pick(g.Gen, 50, 90, 100, 100)
			s.changes.pour(moves, sim.Pick(g.Gen, 1, 2, 4, 8))
		} else if g.chance(15) {
			s.changes.pour(moves, sim.Pick(g.Gen, 1, 2))
		}
	}
	for s.plots.total == 0 {
		for _, p := range plots() {
			if g.chance(60) {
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
		if usable(slow)(move) {
			most = max(most, move.Weight)
		}
	}
	for i := range moves {
		if move := &moves[i]; usable(slow)(*move) && (g.chance(percent) || move.Weight == most) {
			changes.add(move, g.emphasis(move.Weight))
		}
	}
}

func (g *generator) emphasis(weight int) int { return max(weight, 1) * sim.Pick(g.Gen, 1, 1, 1, 3) }

func usable(slow bool) func(sim.Move) bool {
	return func(move sim.Move) bool { return slow || !move.Slow }
}

// slowOwners has the index of each system, with the weight of its slow moves.
func slowOwners(systems []sim.System) (owners bag[int]) {
	for i, system := range systems {
		for _, move := range system.Moves {
			if move.Slow {
				owners.add(i, max(move.Weight, 1))
			}
		}
	}
	return owners
}
