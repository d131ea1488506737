package cause

import (
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// The shares of the budget, in hundredths, at which a search moves on to its next stage.
const (
	variationsEnd = 35
	trialsEnd     = 88
)

// mostRestarts bounds the agents whose restart is tried.
const mostRestarts = 3

// search is the inquiry into one failure.
type search struct {
	*replayer
	failure *result.Failure
	// failed is the story up to the failure, and writes are its processes'.
	failed     *replay
	writes     []write
	lastActing int
	// involved are the items that the failure used or names, and ancestry the events that their contents came from.
	involved []trace.Item
	ancestry map[int]bool

	// wantedRow is one for want of which an invariant broke, as long as no story has had it.
	wantedRow trace.Item

	passing []*replay
	tried   map[string]*replay
}

func newSearch(p *replayer, failed *replay) *search {
	s := &search{replayer: p, failure: failed.failure(), failed: failed, writes: failed.writes(), tried: map[string]*replay{}}
	s.lastActing, s.involved = lastActing(p.sc, s.failure.Step), involvedIn(s.failure)
	s.wantedRow = s.lackingRow()
	var used []int
	for item, versions := range failed.versions {
		for _, v := range versions {
			if s.involves(item) {
				used = append(used, v.Event)
			}
		}
	}
	s.ancestry = failed.ancestry(used)
	return s
}

// variations are the stories next to the failed one, the most telling first.
func (s *search) variations() []story {
	failed := s.failed.story
	return slices.Concat(
		failed.omissions(disturbs), failed.remedies(s.remedies()), failed.omissions(changes),
		failed.reseedings(), failed.omissions(creates), failed.reorderings(),
	)
}

// remedies are the steps that have a process do its work anew.
func (s *search) remedies() (steps []scenario.Step) {
	nodes := slices.Clone(s.failed.after[s.failure.Step].nodes)
	isInvolved := func(node string) int {
		if slices.ContainsFunc(s.involved, func(i trace.Item) bool { return i.Node == node || i.Target == ref.API(seam.KindNode) && i.Key == node }) {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(nodes, func(a, b string) int { return isInvolved(b) - isInvolved(a) })
	for _, node := range nodes[:min(len(nodes), mostRestarts)] {
		steps = append(steps, restartStep(ref.Agent(node)))
	}
	return append(steps, restartStep(ref.Operator), waitStep())
}

// run returns the trial that names the cause, or nil.
func (s *search) run() *trial {
	if s.failure.Symptom == result.SymptomLivelock {
		return s.endlessWrite()
	}
	singles, groups := s.ownSuspects(), s.idleWrites()
	var acrossProcesses [][]suspect
	for _, story := range s.variations() {
		if s.budget.cuts(variationsEnd) {
			break
		}
		r := s.play(experiment{story: story, lenient: true})
		if r != nil && s.wantedRow != (trace.Item{}) && len(r.versions[s.wantedRow]) > 0 {
			s.wantedRow = trace.Item{}
		}
		if r != nil && r.passes(s.failure) {
			suspects := s.suspectsBeside(r)
			s.passing, singles, groups = append(s.passing, r), append(singles, suspects...), append(groups, s.grouped(suspects)...)
			acrossProcesses = append(acrossProcesses, s.mendedTogether(suspects)...)
		}
	}
	slices.SortStableFunc(singles, s.byPromise)
	far := slices.IndexFunc(singles, func(x suspect) bool { return s.distance(x) > 1 && x.ground != interrupted })
	if far < 0 {
		far = len(singles)
	}

	var convicted []*trial
	judge := func(suspects ...suspect) {
		explained := slices.ContainsFunc(convicted, func(t *trial) bool {
			return len(suspects) > 1 && slices.ContainsFunc(suspects, func(x suspect) bool { return x.Item == t.suspects[0].Item })
		})
		if explained || s.budget.cuts(trialsEnd) {
			return
		}
		t := s.try(suspects...)
		if t.convicts() && len(suspects) == 1 {
			t = s.extend(t, singles)
		} else if t.convicts() && (suspects[0].write == nil || !suspects[0].write.changedNothing()) {
			t = s.narrow(t)
		}
		if t.convicts() {
			convicted = append(convicted, t)
		}
	}
	for _, x := range singles[:far] {
		judge(x)
	}
	for _, group := range groups {
		judge(group...)
	}
	for _, x := range singles[far:] {
		if x.ground > involved {
			judge(x)
		}
	}
	for _, group := range acrossProcesses {
		if len(convicted) == 0 {
			judge(group...)
		}
	}
	for len(convicted) > 0 {
		chosen := s.earliest(convicted)
		if t := s.dated(chosen); !s.isCleared(t, convicted) && !s.onlyBlocks(t) {
			return s.widen(s.uncorrected(t), singles)
		}
		convicted = slices.DeleteFunc(convicted, func(t *trial) bool {
			return t == chosen || t.suspects[0].write == chosen.suspects[0].write && t.suspects[0].write != nil
		})
	}
	return s.restlessWrite()
}
