package cause

import (
	"sort"

	"github.com/netchurn/netchurn/sim/internal/content"
)

// dated settles when the trial's item went wrong, where no story that runs beside the failed one has shown
// that: in the write that gave it its content, or in a later step, which nothing then answered.
func (s *search) dated(t *trial) *trial {
	x := t.suspects[0]
	w := s.standingWrite(x.Item, x.Fields)
	mended := x.isMended()
	if x.source != nil && !mended || x.ground == interrupted || x.write != nil && (x.write != w || !mended && x.undoes && w.before.Exists()) {
		return t
	}
	var steps []int
	for number := s.failed.stepOf(s.failed.lastChange(x.Item, x.Fields)); number <= s.lastActing; number++ {
		if number == 0 || number > len(s.sc.Steps) || roleOf(s.sc.Steps[number-1]) != observes {
			steps = append(steps, number)
		}
	}
	if len(steps) > 1 && steps[len(steps)-1] > len(s.sc.Steps) {
		steps = steps[:len(steps)-1]
	}
	if len(steps) == 0 {
		return t
	}
	due := steps[sort.Search(len(steps)-1, func(i int) bool { return s.isWrongAfter(steps[i], x, mended) })]

	var moved []suspect
	for _, x := range t.suspects {
		y, ok := s.supply(x.Item, x.Right, x.Fields, due, x.ground, x.process)
		if w := s.standingWrite(x.Item, x.Fields); w != nil && w.number >= due && !s.makesRoom(w) && (x.model == nil || x.model.informant == w.informant) {
			y, ok = s.rewrite(w, x.Right, x.ground)
		} else if x.write != nil && x.model != nil {
			y, ok = s.supply(x.Item, x.Right, x.Fields, due, x.ground, x.model.Actor)
		} else if x.write != nil {
			y, ok = s.supply(x.Item, x.Right, x.Fields, due, x.ground, s.remover(x.Item, informant(x)))
		}
		if y.source, y.model = x.source, x.model; ok {
			moved = append(moved, y)
		}
	}
	if len(moved) > 0 {
		if better := s.try(moved...); better.convicts() {
			return better
		}
	}
	return t
}

// isWrongAfter plays the story up to a step. The item is wrong by then if the step that mends it
// would, or failing such a step, if a story that ended there would break an invariant.
func (s *search) isWrongAfter(step int, x suspect, mended bool) bool {
	beginning := upTo(s.sc, min(step, len(s.sc.Steps)))
	if mended {
		r := s.play(experiment{story: beginning.adding(x.source.varied.Step, len(beginning.steps)), lenient: true})
		return r != nil && content.Agree(r.contentAt(x.Item, len(r.events)), x.Right, x.Fields)
	}
	beginning.converges = true
	r := s.play(experiment{story: beginning, invariantsOnly: true})
	return r != nil && r.failure() != nil
}
