package runner

import (
	"context"
	"fmt"
	"reflect"

	"github.com/netchurn/netchurn/internal/features"
	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/sim/internal/scenario"
)

// Play runs all steps of the scenario and converges. The caller closes the run.
func Play(ctx context.Context, lab *Lab, sc *scenario.Scenario, options Options) *Run {
	r := Start(ctx, lab, sc, options)
	for _, step := range sc.Steps {
		if !r.Step(step) {
			break
		}
	}
	r.Converge()
	return r
}

// Execute plays the scenario on fresh namespaces: once, or once for every
// operation that `nth: each` matches, up to the first failure. inspect, unless
// nil, sees the last run while its cluster is alive.
func Execute(ctx context.Context, sc *scenario.Scenario, options Options, inspect func(*Run)) Result {
	lab, err := NewLab(cluster.Options{Capacity: sc.Capacity, Reuse: sc.Each})
	if err != nil {
		return broken(sc, err)
	}
	result := playEach(ctx, lab, sc, options, inspect)
	if err := lab.Close(); err != nil && result.Outcome == Pass {
		return broken(sc, err)
	}
	return result
}

func playEach(ctx context.Context, lab *Lab, sc *scenario.Scenario, options Options, inspect func(*Run)) Result {
	for options.Nth = 1; ; options.Nth++ {
		r, err := playRound(ctx, lab, sc, options)
		if err != nil {
			return broken(sc, err)
		}
		result := r.Result()
		if result.Outcome != Pass || !r.eachFired() {
			if sc.Each && result.Failure != nil && r.eachFired() {
				result.Failure.Title += fmt.Sprintf(" (with nth: %d)", options.Nth)
			}
			if inspect != nil {
				inspect(r)
			}
			r.Close()
			return result
		}
		r.Close()
		if err := lab.Reset(); err != nil {
			return broken(sc, err)
		}
	}
}

// playRound plays the scenario once. The round after the last of `nth: each`
// only shows that there are no more. The file's expectations may count on its
// fault, so only the invariants judge that one.
func playRound(ctx context.Context, lab *Lab, sc *scenario.Scenario, options Options) (*Run, error) {
	r := Play(ctx, lab, sc, options)
	if r.failure == nil || options.Nth == 1 || r.eachFired() {
		return r, nil
	}
	r.Close()
	if err := lab.Reset(); err != nil {
		return nil, err
	}
	lenient := options
	lenient.InvariantsOnly = true
	if r = Play(ctx, lab, sc, lenient); !r.eachFired() {
		return r, nil
	}
	// The fault was still to come, so the failure stands.
	r.Close()
	if err := lab.Reset(); err != nil {
		return nil, err
	}
	return Play(ctx, lab, sc, options), nil
}

// broken is the result of a run that the machine could not carry.
func broken(sc *scenario.Scenario, err error) Result {
	return Result{
		Outcome: Error,
		Failure: &Failure{Symptom: SymptomError, Line: sc.Doc.Pos.Line, Title: "build the cluster", Problem: err.Error()},
	}
}

// Unmet returns why this machine cannot run the scenario, with the remedy, or nil.
func Unmet(sc *scenario.Scenario) error {
	for _, part := range sc.Settings.Parts {
		if needs, ok := reflect.TypeAssert[interface{ Unmet() error }](part); ok && needs.Unmet() != nil {
			return needs.Unmet()
		}
	}
	for _, name := range sc.Requires {
		if err := features.Check(name); err != nil {
			return fmt.Errorf("%w; use --kernel auto", err)
		}
	}
	return nil
}
