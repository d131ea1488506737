package explore

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/report"
	"github.com/netchurn/netchurn/sim/internal/result"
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

	// These are set for real agents. Repeats of the Replays on fresh clusters had the symptom.
	// With more patience the failure healed, once converging had waited HealsAfter; or it had
	// not after Lasts. Both are 0 for one that no wait could make up for.
	Defects           result.Defects
	Repeats, Replays  int
	HealsAfter, Lasts time.Duration

	keyTypes []stepType
	// forms are the sets of defects in which the cause has shown.
	forms []result.Defects
}

// describe fills in what follows from the shrunk run. move is the one that could not be carried out, if any.
func (f *Finding) describe(shrunk *outcome, move string) {
	// A line that the failure cites is not one of the file that will be written.
	failure := *shrunk.failure
	failure.Problem = cmp.Or(failure.Unnumbered, failure.Problem)
	f.Symptom, f.Steps, f.Message, f.keyTypes = failure.Symptom, len(shrunk.draft.steps), failure.Error(), keyTypes(shrunk.draft)
	if f.Defects = shrunk.defects; f.Defects != nil {
		f.forms = []result.Defects{f.Defects}
	}
	if move != "" {
		f.Message = fmt.Sprintf("after the move %q: %s", move, shrunk.failure.Error())
	}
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
	sign := signatureOf(o.failure)
	for _, known := range s.causes[sign] {
		// Two switched-on bugs can look alike.
		if len(known.Bugs) == len(s.Bugs) || known.Symptom == result.SymptomError || s.failsWith(ctx, o, switches(known.Bugs)) {
			known.hit(o.failure.Symptom)
			return nil
		}
	}
	f := &Finding{Run: o.number, After: o.ended.Sub(s.began), Hits: 1, Unshrunk: len(o.draft.steps)}
	shrunk, err := s.shrink(ctx, o)
	if err != nil {
		return fmt.Errorf("shrink run %d: %w", o.number, err)
	}
	// What was found is kept, even if the search has been interrupted.
	ctx = context.WithoutCancel(ctx)
	f.describe(shrunk, o.move)
	f.Bugs = s.neededBugs(ctx, shrunk)
	causes := slices.Concat(s.Findings, s.Recognised)
	if i := slices.IndexFunc(causes, func(known *Finding) bool { return sameCause(known, f) }); i >= 0 {
		includeAt(s.causes, sign, causes[i])
		causes[i].hit(f.Symptom)
		return nil
	}
	s.causes[sign], s.Findings = append(s.causes[sign], f), append(s.Findings, f)
	err = s.write(f, shrunk.draft)
	s.confirm(ctx, f)
	if s.Found != nil {
		s.Found(f)
	}
	return err
}

// neededBugs switches bugs off one by one, and returns those without which the draft
// does not fail as it did. It only labels a failure that has been found and shrunk.
func (s *search) neededBugs(ctx context.Context, o *outcome) []string {
	// A failure that does not repeat with every bug on says nothing about the bugs.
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
	f := s.play(context.WithoutCancel(ctx), s.player, o.draft, bugs, nil).failure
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
	scenarios, err := s.Registry.Read(cmp.Or(f.File, f.Symptom+".yaml"), []byte(f.YAML))
	if err != nil {
		f.Message += "; and the scenario is not valid: " + err.Error()
		return
	}
	bugs := switches(f.Bugs)
	f.Replay = &report.Run{Scenario: scenarios[0], Bugs: bugs, Result: s.player.Replay(ctx, scenarios[0], bugs)}
	f.Confirmed = f.Replay.Failure != nil && f.Replay.Failure.Symptom == f.Symptom
	if f.Confirmed && f.Symptom != result.SymptomError {
		f.Message = f.Replay.Failure.Error()
	}
}
