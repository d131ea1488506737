// Package runner carries out a scenario. It applies each step, lets the control plane
// settle, and asks the oracle for its verdict. It also plays the parts of a cluster that
// are not under test: the machines and the kubelet. It knows the systems only through
// package sim, and the control plane only through package backend.
package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/netchurn/netchurn/internal/features"
	"github.com/netchurn/netchurn/internal/lab"
	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/backend"
	"github.com/netchurn/netchurn/sim/internal/backend/kube"
	"github.com/netchurn/netchurn/sim/internal/backend/virtual"
	"github.com/netchurn/netchurn/sim/internal/edit"
	"github.com/netchurn/netchurn/sim/internal/oracle"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
	"github.com/netchurn/netchurn/sim/internal/stablehash"
	"github.com/netchurn/netchurn/sim/internal/trace"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// Options vary a run.
type Options struct {
	Bugs seam.Bugs
	oracle.Options
	// Nth is what `nth: each` stands for in this run.
	Nth int
	// Terse leaves the values that were written out of the trace, which is faster.
	Terse bool
	// OnEvent is told of each event as it happens.
	OnEvent func(*trace.Event)
	// TellReads also tells OnEvent of the reads of simulated processes, which no trace has.
	TellReads bool
	// Capture has Execute return every frame, and the tables as the run left them.
	Capture bool
	// Provenance has each write record what it came from and what it changed.
	Provenance bool
	// Edits make the run an experiment, whose result is no verdict. They need Provenance, and no real agents.
	Edits edit.List
	// spareEvents is the trace of a finished run, whose memory this run takes over.
	spareEvents []trace.Event
	// Strict has Execute turn a pass with warnings into a failure.
	Strict bool
	// Patience is how much longer than their declared periods converging waits for real agents.
	Patience time.Duration
}

// Run is one scenario under way.
type Run struct {
	world   *world.World
	control backend.ControlPlane
	// real is control again if its processes are real programs, and otherwise nil.
	real    backend.RealTime
	oracle  *oracle.Oracle
	kubelet *kubelet
	sender  *sender
	capture *capture
	trace   *trace.Recorder
	options Options

	// registered has each node object's name, with what is to become of its machine and pods when it goes.
	registered map[string]scenario.NodeDeletion
	// collections has the missing nodes that have left pods behind.
	collections map[string]*collection

	faults []armedFault
	// awaited are the CNI calls of the step under way, which are judged once it has settled.
	awaited   []*extraCall
	converged bool
	// waited is the real time for which converging waited for real agents.
	waited   time.Duration
	warnings []result.Warning
	failure  *result.Failure
}

// Start builds the scenario's cluster in the lab, and runs none of its steps.
func Start(ctx context.Context, lab *lab.Lab, sc *scenario.Scenario, options Options) *Run {
	recorder := &trace.Recorder{Events: slices.Grow(options.spareEvents[:0], 512), Step: -1, Terse: options.Terse, OnEvent: options.OnEvent, TellReads: options.TellReads}
	if options.Provenance {
		recorder.Ledger = trace.NewLedger()
	}
	w := world.New(ctx, lab, sc, recorder)
	r := &Run{world: w, oracle: oracle.New(w, options.Options), capture: startCapture(w, options.Capture), trace: recorder, options: options}
	r.registered, r.collections = map[string]scenario.NodeDeletion{}, map[string]*collection{}
	r.sender = newSender(w, r.oracle)
	if len(sc.Agents) > 0 {
		r.real = kube.New(w, listener{r}, options.Bugs)
		r.control = r.real
	} else {
		simulated := virtual.New(w, listener{r}, options.Bugs)
		r.control, simulated.Edits = simulated, options.Edits
	}
	w.Control, recorder.Now = r.control, r.control.Now

	line := cmp.Or(sc.Doc.Get("cluster"), sc.Doc).Pos.Line
	r.do(stage{line: line, title: "build the cluster", text: "cluster", hash: stablehash.Text(0, "cluster")}, r.build)
	return r
}

func (r *Run) build() error {
	sc := r.world.Scenario
	r.kubelet = startKubelet(r.world, r.control, r.oracle, r.syncNode)
	for _, o := range sc.Objects {
		if err := r.create(&scenario.Create{Object: o}); err != nil {
			return err
		}
	}
	err := r.startClusterProcesses()
	for i := 0; err == nil && i < len(sc.Nodes); i++ {
		err = r.create(&scenario.Create{Object: &seam.Object{Kind: seam.KindNode, Name: sc.Nodes[i]}})
	}
	return err
}

// startClusterProcesses starts what runs on no node.
func (r *Run) startClusterProcesses() error {
	if r.real != nil {
		return r.real.Open(r.world.Context())
	}
	outset := &scenario.Signal{Process: ref.Operator, Type: scenario.Start}
	if r.world.Scenario.Outset.Operator == "stopped" {
		outset.Type = scenario.Stop
	}
	return r.control.Apply(outset)
}

// World is the ground truth of the run.
func (r *Run) World() *world.World { return r.world }

// stage is a step of the scenario, or the building or the converging around the steps.
type stage struct {
	line int
	// title names it in a failure, and text in the trace.
	title, text string
	// verb and subject are a step's.
	verb    string
	subject ref.Ref
	// hash, with the scenario's seed, decides every choice during the stage.
	hash uint64
}

// Step carries out one step, and reports whether the run can go on.
func (r *Run) Step(step scenario.Step) bool {
	return r.do(stage{step.Value.Pos.Line, step.Title(), step.Text, step.Verb, step.Subject, hashStep(step.Value)}, func() error { return r.apply(step) })
}

// hashStep ignores quoting, the order of keys and what the step expects, so that a race
// survives a formatter and a corrected expectation.
func hashStep(v *yamldoc.Value) uint64 {
	hash := stablehash.Text(0, v.Text)
	for _, item := range v.Items {
		hash = stablehash.Mix(hash ^ hashStep(item))
	}
	for _, e := range v.Entries {
		if e.Key != "expect" {
			hash += stablehash.Text(hashStep(e.Value), e.Key)
		}
	}
	return hash
}

// do is the frame of every stage: act, settle, judge.
func (r *Run) do(s stage, act func() error) bool {
	if r.failure != nil {
		return false
	}
	r.trace.Step++
	r.trace.Line = s.line
	seed := stablehash.Mix(stablehash.Mix(r.world.Scenario.Seed) ^ s.hash)
	r.control.BeginStep(seed)
	r.sender.stepSeed = seed
	r.announce(s.text)
	err := inTurn(act, r.settle, r.checkAwaited)
	if (err != nil || r.converged) && !cluster.AtLimit(err) {
		// Code under test may have met the limit and kept that to itself, so no verdict holds.
		err = cmp.Or(r.world.Lab.Cluster.CheckHeadroom(), err)
	}
	if err != nil {
		f := failureOf(err)
		f.Step, f.Rows = r.trace.Step, append(f.Rows, r.oracle.UnreportedRows(f.Fate)...)
		if f.Line == 0 {
			f.Line, f.Title = s.line, s.title
		}
		if f.Symptom == result.SymptomError {
			f.Origin = s.verb
		}
		f.Nth = r.options.Nth
		if s.subject.Name != "" || r.world.Scenario.IsProcess(s.subject) {
			f.Objects = slices.Insert(f.Objects, 0, s.subject)
		}
		r.failure = f
	}
	return r.failure == nil
}

// TakeFailure returns the run's failure, if any, and lets the run go on as if there had been none.
func (r *Run) TakeFailure() *result.Failure {
	f := r.failure
	r.failure, r.awaited = nil, nil
	return f
}

// inTurn stops at the first error.
func inTurn(phases ...func() error) error {
	for _, phase := range phases {
		if err := phase(); err != nil {
			return err
		}
	}
	return nil
}

// announce starts a stage, or a phase of one, in the trace.
func (r *Run) announce(text string) {
	r.trace.Writer = ref.Scenario
	r.trace.Cause = r.trace.Record(trace.Event{Actor: ref.Scenario, Type: trace.Step, Detail: text})
}

// settle runs all that can run, and checks the invariants of a settled cluster.
func (r *Run) settle() error {
	if err := r.control.Settle(r.world.Context()); err != nil {
		return err
	}
	r.oracle.Settled()
	return r.oracle.CheckInvariants(sim.AfterStep)
}

// failureOf turns the error that ended a stage into a failure.
func failureOf(err error) *result.Failure {
	if f, ok := errors.AsType[*result.Failure](err); ok {
		return f
	}
	if m, ok := errors.AsType[*sim.Mismatch](err); ok {
		return &result.Failure{Symptom: result.SymptomCheck, Want: m.Want, Got: m.Got}
	}
	machineFault := cluster.AtLimit(err) || errors.Is(err, features.ErrNeeded)
	return &result.Failure{Symptom: result.SymptomError, MachineFault: machineFault, Problem: cluster.ExplainLimit(err).Error()}
}

// Result is the state of the run so far.
func (r *Run) Result() result.Result {
	res := result.Result{
		Outcome: result.Pass, Failure: r.failure, Events: r.trace.Events, Steps: r.trace.Step,
		Packets: r.trace.Packets, Tally: r.oracle.Tally(), Warnings: r.warnings,
	}
	if r.real != nil {
		res.Programs, res.Waited = r.real.Programs(), r.waited
	}
	if r.converged {
		res.Steps--
	}
	if r.failure != nil {
		res.Outcome = result.Fail
		if r.failure.Symptom == result.SymptomError {
			res.Outcome = result.Error
		}
	}
	return res
}

// Close ends the run's processes. The lab is the caller's.
func (r *Run) Close() {
	r.control.Close()
	r.world.Close()
}
