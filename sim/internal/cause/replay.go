package cause

import (
	"context"
	"slices"

	"github.com/netchurn/netchurn/internal/lab"
	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/internal/edit"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/runner"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/trace"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// replayer plays stories one after the other in one lab, while its budget lasts.
type replayer struct {
	ctx     context.Context
	sc      *scenario.Scenario
	options runner.Options
	lab     *lab.Lab
	budget  budget
	// phase is the event that began the step, or the phase of converging, in which the scenario failed.
	phase trace.Event
	// ended is why there are no more replays.
	ended result.Ending
}

// experiment is a story, and how to play it.
type experiment struct {
	story
	edits edit.List
	// lenient goes on after a step that fails, since a varied story may have steps that no longer make sense.
	lenient        bool
	invariantsOnly bool
	// dumps reads the kernel's tables at the end.
	dumps bool
}

// replay is what an experiment gave.
type replay struct {
	story
	sc       *scenario.Scenario
	events   []trace.Event
	versions map[trace.Item][]trace.Version
	// point is the last event before the place at which the scenario failed was passed.
	point int
	// failures has at most one for each step.
	failures []*result.Failure
	// after has the state of the cluster after each step that was played.
	after  []standing
	tables []result.Dump
}

// standing is the cluster between two steps.
type standing struct {
	// hindered are the processes that have work to do, and that the scenario keeps from it.
	hindered []ref.Ref
	// nodes have machines, and pods run with an address.
	nodes, pods []string
}

// play returns nil once the search has ended, and for a replay that shows nothing.
func (p *replayer) play(x experiment) (r *replay) {
	if p.ended == "" && p.budget.cuts(100) {
		p.ended = result.OutOfReplays
	}
	if p.ended == "" && (p.ctx.Err() != nil || p.prepare() != nil) {
		p.ended = result.CannotReplay
	}
	if p.ended != "" {
		return nil
	}
	sc, options := *p.sc, p.options
	sc.Seed, options.Edits, options.InvariantsOnly = x.seed, x.edits, x.invariantsOnly
	var run *runner.Run
	defer func() {
		// An invariant may count on what an edit has made untrue. The verdict on the real run must outlive that.
		if recover() != nil {
			r = nil
		}
		if run == nil {
			// Nothing has closed what that run had built so far.
			p.ended = result.CannotReplay
			return
		}
		p.budget.charge(run.World())
		run.Close()
	}()
	run = runner.Start(p.ctx, p.lab, &sc, options)
	r = &replay{story: x.story, sc: p.sc}
	goesOn := r.endStep(run, x.lenient)
	for i := 0; goesOn && i < len(x.steps); i++ {
		run.Step(x.steps[i].Step)
		goesOn = r.endStep(run, x.lenient)
	}
	if goesOn && x.converges {
		run.Converge()
		r.endStep(run, false)
	}
	if slices.ContainsFunc(r.failures, func(f *result.Failure) bool { return f.MachineFault }) || p.ctx.Err() != nil {
		p.ended = result.CannotReplay
		return nil
	}
	r.events, r.versions = run.World().Trace.Events, run.World().Trace.Ledger.Versions
	r.point = r.endOfPhase(p.phase)
	if x.dumps {
		r.tables = run.World().Dump()
	}
	return r
}

func (p *replayer) prepare() (err error) {
	if p.lab != nil {
		return p.lab.Reset()
	}
	p.lab, err = lab.New(cluster.Options{Capacity: p.sc.Capacity, Reuse: true})
	return err
}

func (p *replayer) close() {
	if p.lab != nil {
		_ = p.lab.Close() // What the replays showed stands.
	}
}

// endStep reports whether the run can go on.
func (r *replay) endStep(run *runner.Run, lenient bool) bool {
	r.after = append(r.after, standingOf(run.World()))
	f := run.TakeFailure()
	if f == nil {
		return true
	}
	r.failures = append(r.failures, f)
	return lenient && !f.MachineFault && !isWreck(f)
}

// isWreck is true of a failure after which the processes cannot run on.
func isWreck(f *result.Failure) bool {
	return f.Symptom == result.SymptomPanic || f.Symptom == result.SymptomLivelock
}

func standingOf(w *world.World) (s standing) {
	for _, process := range w.Control.Backlogged() {
		if lag := w.Control.Behind(process); lag.Stopped || lag.Paused || lag.CutOff || len(lag.Held) > 0 {
			s.hindered = append(s.hindered, process)
		}
	}
	for _, n := range w.Machines() {
		s.nodes = append(s.nodes, n.Name())
		if agent := ref.Agent(n.Name()); w.Control.Behind(agent).Stopped {
			s.hindered = append(s.hindered, agent)
		}
	}
	for _, pod := range w.AllPods() {
		if pod.IP.IsValid() || pod.IPv6.IsValid() {
			s.pods = append(s.pods, pod.Name)
		}
	}
	return s
}

// livelockedBy reports whether the replay ended in a livelock, no later than in a step.
func (r *replay) livelockedBy(step int) bool {
	f := r.failure()
	return f != nil && f.Symptom == result.SymptomLivelock && f.Step <= step
}

// wreckedBy reports whether the replay ended in a livelock or a panic, no later than in a step.
func (r *replay) wreckedBy(step int) bool {
	f := r.failure()
	return f != nil && isWreck(f) && f.Step <= step
}

// has reports whether the tables that were read at the end have a row.
func (r *replay) has(row trace.Item) bool {
	_, ok := rowsOf(r.tables)[row]
	return ok
}

// lacksStep reports whether the story leaves out one of the scenario's steps that creates or
// changes something, or could not take it.
func (r *replay) lacksStep(number int) bool {
	return r.omits(creates, changes) && number == r.varied.number || slices.ContainsFunc(r.failures, func(f *result.Failure) bool {
		own, _ := r.numberOf(r.sc, f.Step)
		return own == number && f.Symptom == result.SymptomError
	})
}

// failure is the first, or nil.
func (r *replay) failure() *result.Failure {
	if len(r.failures) == 0 {
		return nil
	}
	return r.failures[0]
}

// passes reports whether a varied story came to its end without a failure like f. Before its
// last step it may have had failures that only show that its steps no longer fit together.
func (r *replay) passes(f *result.Failure) bool {
	last := len(r.steps)
	if r.converges {
		last++
	}
	mended := r.variation.Afterwards && f.AfterEachStep
	return len(r.after) > last && !slices.ContainsFunc(r.failures, func(own *result.Failure) bool {
		number, _ := r.numberOf(r.sc, own.Step)
		impossible := own.Symptom == result.SymptomError && r.variation.Change != result.Without
		return own.Step == last || impossible || !mended && (number == f.Step || own.Symptom == f.Symptom && own.Want == "")
	})
}
