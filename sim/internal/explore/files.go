package explore

import (
	"context"

	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
)

// given is what a search knows of a scenario that it was given.
type given struct {
	*scenario.Scenario
	// first is the number of the run that plays it as it is written.
	first int
	// played means that a run of it came to a verdict.
	played bool
	// broken is its run as written, if that has been tried and is an error.
	tried  bool
	broken *outcome
}

// blameFile returns the scenario's own run in place of a variation that ended early, if
// that is an error too. The variation is then not at fault, and every shard must say so.
func (s *search) blameFile(ctx context.Context, o *outcome) *outcome {
	g := o.given
	if !g.tried {
		g.tried = true
		written := s.play(context.WithoutCancel(ctx), s.player, draftOf(g.Scenario).withNth(1), s.Bugs, nil)
		if written.err != nil || written.failure != nil && written.failure.Symptom == result.SymptomError {
			g.broken = written
		}
	}
	if g.broken == nil {
		return o
	}
	written := *g.broken
	written.number, written.ended, written.given = o.number, o.ended, g
	return &written
}

// unplayed returns the scenarios that no run came to a verdict on, but for those whose
// first run is another shard's to do.
func (s *search) unplayed() (scenarios []*scenario.Scenario) {
	for _, g := range s.given {
		elsewhere := g.first > 0 && (g.first-1)%s.Shards != s.Shard && (s.Options.Runs == 0 || g.first <= s.Options.Runs)
		if !g.played && !elsewhere {
			scenarios = append(scenarios, g.Scenario)
		}
	}
	return scenarios
}
