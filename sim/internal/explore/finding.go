package explore

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/report"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/runner"
)

// Finding is the first failure of one cause, shrunk.
type Finding struct {
	Symptom string
	// Message is the failure on one line.
	Message string
	// Run and After say when it first showed.
	Run   int
	After time.Duration
	// Hits counts the runs that failed from this cause, and Also has their other symptoms.
	Hits int
	Also []string
	// Bugs are the switched-on bugs that it needs.
	Bugs []string

	// YAML is the scenario, which File holds unless Options.Out is empty.
	YAML, File string
	// Steps is its length, and Unshrunk the length that it had.
	Steps, Unshrunk int
	// Replay is the scenario's run on fresh namespaces, as `netchurn run` makes it,
	// or nil if it is not valid. Confirmed means that it had the same symptom.
	Replay    *report.Run
	Confirmed bool

	ingredients []string
}

// Reproduces reports whether the scenario breaks an invariant because of the bug.
func (f *Finding) Reproduces(bug string) bool {
	return f.Confirmed && f.Symptom != result.SymptomError && slices.Contains(f.Bugs, bug)
}

func (f *Finding) hit(symptom string) {
	if f.Hits++; symptom != f.Symptom {
		include(&f.Also, symptom)
	}
}

// investigate turns a failed run into a finding, or counts it towards one.
func (s *search) investigate(ctx context.Context, o *outcome) error {
	sign := signature(o.failure)
	for _, known := range s.causes[sign] {
		// Two switched-on bugs can look alike.
		if len(known.Bugs) == len(s.Bugs) || known.Symptom == result.SymptomError || s.failsWith(ctx, o, switches(known.Bugs)) {
			known.hit(o.failure.Symptom)
			return nil
		}
	}
	f := &Finding{Symptom: o.failure.Symptom, Run: o.number, After: o.ended.Sub(s.began), Hits: 1, Unshrunk: len(o.story.steps)}
	shrunk, err := s.shrink(ctx, o)
	if err != nil {
		return fmt.Errorf("shrink run %d: %w", o.number, err)
	}
	// What was found is kept, even if the search has been interrupted.
	ctx = context.WithoutCancel(ctx)
	f.Steps, f.Message, f.ingredients = len(shrunk.story.steps), shrunk.failure.Error(), ingredients(shrunk.story)
	if o.move != "" {
		f.Message = fmt.Sprintf("after the move %q: %s", o.move, o.failure.Error())
	}
	f.Bugs = s.blame(ctx, shrunk)
	if i := slices.IndexFunc(s.Findings, func(known *Finding) bool { return sameCause(known, f) }); i >= 0 {
		if known := s.Findings[i]; !slices.Contains(s.causes[sign], known) {
			s.causes[sign] = append(s.causes[sign], known)
		}
		s.Findings[i].hit(f.Symptom)
		return nil
	}
	s.causes[sign], s.Findings = append(s.causes[sign], f), append(s.Findings, f)
	err = s.write(f, shrunk.story)
	s.confirm(ctx, f)
	if s.Found != nil {
		s.Found(f)
	}
	return err
}

// blame switches bugs off one by one, and returns those without which the story
// does not fail as it did. It only labels a failure that has been found and shrunk.
func (s *search) blame(ctx context.Context, o *outcome) []string {
	// What does not come again with every bug on says nothing about them.
	if len(s.Bugs) == 0 || !s.failsWith(ctx, o, s.Bugs) {
		return nil
	}
	needed := maps.Clone(s.Bugs)
	for _, bug := range slices.Sorted(maps.Keys(s.Bugs)) {
		delete(needed, bug)
		if !s.failsWith(ctx, o, needed) {
			needed[bug] = true
		}
	}
	return slices.Sorted(maps.Keys(needed))
}

func (s *search) failsWith(ctx context.Context, o *outcome, bugs seam.Bugs) bool {
	f := s.bench.play(context.WithoutCancel(ctx), o.story, runner.Options{Bugs: bugs}).failure
	return f != nil && f.Symptom == o.failure.Symptom
}

func switches(names []string) seam.Bugs {
	bugs := seam.Bugs{}
	for _, name := range names {
		bugs[name] = true
	}
	return bugs
}

func (s *search) confirm(ctx context.Context, f *Finding) {
	file := f.File
	if file == "" {
		file = f.Symptom + ".yaml"
	}
	scenarios, err := s.Registry.Read(file, []byte(f.YAML))
	if err != nil {
		f.Message += "; and the scenario is not valid: " + err.Error()
		return
	}
	bugs := switches(f.Bugs)
	f.Replay = &report.Run{Scenario: scenarios[0], Bugs: bugs}
	f.Replay.Result = runner.Execute(ctx, scenarios[0], runner.Options{Bugs: bugs}, nil)
	f.Confirmed = f.Replay.Failure != nil && f.Replay.Failure.Symptom == f.Symptom
	if f.Confirmed && f.Symptom != result.SymptomError {
		f.Message = f.Replay.Failure.Error()
	}
}
