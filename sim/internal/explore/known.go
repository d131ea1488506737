package explore

import (
	"context"
	"fmt"
	"slices"

	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
)

// knownFor returns those of the known scenarios that can fail as a run of the search does: the
// ones that say how they fail, and have no agent that the search lacks.
func (s *search) knownFor() []*scenario.Scenario {
	var names []string
	for _, sc := range s.sources() {
		for _, a := range sc.Agents {
			include(&names, a.Name)
		}
	}
	return slices.DeleteFunc(slices.Clone(s.Known), func(sc *scenario.Scenario) bool {
		foreign := false
		for _, a := range sc.Agents {
			foreign = foreign || !slices.Contains(names, a.Name)
		}
		return sc.Fails == "" || foreign || len(sc.Agents) == 0 && len(names) > 0
	})
}

func (o *outcome) failsAs(known *scenario.Scenario) bool {
	return o.failure != nil && o.failure.Symptom == known.Fails
}

// recognise takes the run of a known scenario. One that does not fail as it says explains nothing.
func (s *search) recognise(sc *scenario.Scenario, o *outcome) {
	if !o.failsAs(sc) {
		message := fmt.Sprintf("it does not fail with %s here, so the search cannot recognise that failure", sc.Fails)
		s.Warnings = append(s.Warnings, Warning{sc.File, result.Warning{Name: "not-known", Line: sc.Doc.Pos.Line, Message: message}})
		return
	}
	f := &Finding{File: sc.File, Confirmed: true}
	f.describe(o, "")
	// A file's stories with one symptom are one line of the summary.
	if i := slices.IndexFunc(s.Recognised, func(other *Finding) bool { return other.File == f.File && other.Symptom == f.Symptom }); i >= 0 && len(sc.Agents) > 0 {
		s.Recognised[i].forms = append(s.Recognised[i].forms, f.forms...)
		return
	}
	s.Recognised = append(s.Recognised, f)
	includeAt(s.causes, signatureOf(o.failure), f)
}

// learnKnown plays the known scenarios of a search in virtual time.
func (s *search) learnKnown(ctx context.Context) error {
	for _, sc := range s.Known {
		o := s.play(ctx, s.player, draftOf(sc).withNth(1), nil, nil)
		if ctx.Err() != nil {
			break
		}
		if o.err != nil {
			return fmt.Errorf("%s: %w", sc.File, o.err)
		}
		s.recognise(sc, o)
	}
	return nil
}
