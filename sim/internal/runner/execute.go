package runner

import (
	"context"
	"fmt"
	"time"

	"github.com/netchurn/netchurn/internal/lab"
	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/lab/guest"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
)

// Play runs all steps of the scenario and converges. The caller closes the run.
func Play(ctx context.Context, lab *lab.Lab, sc *scenario.Scenario, options Options) *Run {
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
// nil, sees the last run and its result while its cluster is alive. The result of a
// scenario with `fails` is known if it has that symptom, and is never a pass.
//
// In a guest, a run that fails after the kernel has asked in vain for a module is a skip.
func Execute(ctx context.Context, sc *scenario.Scenario, options Options, inspect func(*Run, result.Result)) result.Result {
	missingModules := guest.WatchModules()
	res := execute(ctx, sc, options, inspect)
	if missing := missingModules(); missing != nil && res.Failure != nil && res.Failure.Symptom != result.SymptomPassed {
		reason := fmt.Sprintf("%v, and then line %d failed: %v; give --kernel an image that has it", missing, res.Failure.Line, res.Failure)
		return result.Result{Outcome: result.Skip, Skipped: reason, Took: res.Took}
	}
	return res
}

func execute(ctx context.Context, sc *scenario.Scenario, options Options, inspect func(*Run, result.Result)) result.Result {
	began := time.Now()
	built, err := lab.New(cluster.Options{Capacity: sc.Capacity, Reuse: sc.Each})
	if err != nil {
		return broken(sc, err)
	}
	res := playEach(ctx, built, sc, options, began, inspect)
	if err := built.Close(); err != nil && (res.Outcome == result.Pass || res.Outcome == result.Known) {
		return broken(sc, err)
	}
	return res
}

func playEach(ctx context.Context, lab *lab.Lab, sc *scenario.Scenario, options Options, began time.Time, inspect func(*Run, result.Result)) result.Result {
	for options.Nth = 1; ; options.Nth++ {
		r, err := playRound(ctx, lab, sc, options)
		if err != nil {
			return broken(sc, err)
		}
		res := r.Result()
		if res.Outcome != result.Pass || !r.eachFired() {
			if sc.Each && res.Failure != nil && r.eachFired() {
				res.Failure.Title += fmt.Sprintf(" (with nth: %d)", options.Nth)
			}
			if holdToFails(sc, &res); options.Strict {
				res.FailOnWarnings()
			}
			if res.Took = time.Since(began); options.Capture {
				r.AddCapture(&res)
			} else if res.Outcome != result.Pass && sc.RunsPrograms() {
				res.Tables = r.world.Dump()
			}
			if inspect != nil {
				inspect(r, res)
			}
			r.Close()
			return res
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
func playRound(ctx context.Context, lab *lab.Lab, sc *scenario.Scenario, options Options) (*Run, error) {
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

// holdToFails compares a result with the failure that its scenario declares, if any.
func holdToFails(sc *scenario.Scenario, res *result.Result) {
	switch f := res.Failure; {
	case sc.Fails == "" || f != nil && f.MachineFault:
	case f == nil:
		res.Outcome, res.Failure = result.Fail, &result.Failure{
			Symptom: result.SymptomPassed, Step: res.Steps + 1, Line: sc.Doc.Get("fails").Pos.Line, Title: "fails: " + sc.Fails,
			Want: "a failure with the symptom " + sc.Fails, Got: "a pass; if the bug is fixed, remove this line",
		}
	case res.Outcome == result.Fail && f.Symptom == sc.Fails:
		res.Outcome = result.Known
	default:
		f.WantedSymptom = sc.Fails
	}
}

// broken is the result of a run that the machine could not carry.
func broken(sc *scenario.Scenario, err error) result.Result {
	return result.Result{
		Outcome: result.Error,
		Failure: &result.Failure{Symptom: result.SymptomError, MachineFault: true, Line: sc.Doc.Pos.Line, Title: "build the cluster", Problem: cluster.ExplainLimit(err).Error()},
	}
}
