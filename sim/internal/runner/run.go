// Package engine carries out a scenario: it runs the control plane in virtual
// time over a cluster of namespaces, sends the packets, and checks invariants.
// It knows the systems only through package sim.
package runner

import (
	"context"
	"fmt"
	"io"
	"net/netip"
	"reflect"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/backend/virtual/sched"
	"github.com/netchurn/netchurn/sim/internal/backend/virtual/store"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// Options vary a run.
type Options struct {
	Bugs seam.Bugs
	// InvariantsOnly ignores expectations, checks, and faults that never fired.
	InvariantsOnly bool
	// Nth is what `nth: each` stands for in this run.
	Nth int
	// Terse leaves the values that were written out of the trace, which is faster.
	Terse bool
	// OnEvent is told of each event as it happens.
	OnEvent func(*trace.Event)
	// Capture keeps every frame, for Run.Frames.
	Capture bool
}

// Run is one scenario under way. It implements sim.World.
type Run struct {
	Lab      *Lab
	Scenario *scenario.Scenario

	ctx     context.Context
	options Options
	systems []sim.System
	sched   *sched.Scheduler
	store   *store.Store
	states  map[reflect.Type]reflect.Value

	processes map[string]*process
	faults    []*fault
	kubelet   kubelet

	nodes      sorted[*node]
	nodeList   []sim.Node
	nodesMade  int
	pods       sorted[*pod]
	podList    []*sim.Pod
	podsFresh  int64
	sandboxes  map[string]*sandbox
	byAddress  map[netip.Addr][]*sandbox
	generation int64

	traffic traffic

	// writer and cause say who is writing to the store, and why.
	writer string
	cause  int
	writes int
	// verdicts are checked once the step has settled.
	verdicts []func() error

	step    int
	line    int
	title   string
	events  []trace.Event
	frames  []trace.Frame
	failure *Failure
}

// Start builds the scenario's cluster in the lab, and runs none of its steps.
func Start(ctx context.Context, lab *Lab, sc *scenario.Scenario, options Options) *Run {
	r := &Run{
		Lab: lab, Scenario: sc, ctx: ctx, options: options, systems: sc.Language.Systems,
		sched: sched.New(sc.Seed), states: map[reflect.Type]reflect.Value{},
		processes: map[string]*process{}, sandboxes: map[string]*sandbox{}, byAddress: map[netip.Addr][]*sandbox{},
		traffic: newTraffic(), events: make([]trace.Event, 0, 1024), step: -1,
	}
	r.store = store.New(r.changed)
	line := sc.Doc.Pos.Line
	if cluster := sc.Doc.Get("cluster"); cluster != nil {
		line = cluster.Pos.Line
	}
	r.do(line, "build the cluster", "cluster", sched.Hash(0, "cluster"), r.build)
	return r
}

func (r *Run) build() error {
	r.Lab.Cluster.SetTime(0)
	r.startCapture()
	r.startKubelet()
	for _, o := range r.Scenario.Objects {
		if err := r.create(o); err != nil {
			return err
		}
	}
	if operator := r.process(scenario.Operator); r.Scenario.Outset.Operator != "stopped" {
		r.start(operator)
	}
	for _, name := range r.Scenario.Nodes {
		if err := r.create(&seam.Object{Kind: seam.KindNode, Name: name}); err != nil {
			return err
		}
	}
	return nil
}

// Step carries out one step, and reports whether the run can go on.
func (r *Run) Step(step scenario.Step) bool {
	return r.do(step.Value.Pos.Line, title(step), step.Text, placeOf(step.Value), func() error { return r.apply(step) })
}

// do is the frame of every step: act, settle, check.
func (r *Run) do(line int, title, text string, place uint64, act func() error) bool {
	if r.failure != nil {
		return false
	}
	r.step++
	r.line, r.title = line, title
	r.sched.SetPlace(place)
	r.announce(text)
	if err := r.settled(act); err != nil {
		r.fail(classify(err))
	}
	return r.failure == nil
}

// announce starts a step, or a phase of one, in the trace.
func (r *Run) announce(text string) {
	r.writer = trace.Scenario
	r.cause = r.record(trace.Event{Actor: trace.Scenario, Type: trace.Step, Detail: text})
}

func (r *Run) settled(act func() error) error {
	if err := act(); err != nil {
		return err
	}
	if err := r.settle(); err != nil {
		return err
	}
	if err := r.checkInvariants(sim.AfterStep); err != nil {
		return err
	}
	verdicts := r.verdicts
	r.verdicts = nil
	for _, verdict := range verdicts {
		if err := verdict(); err != nil && !r.options.InvariantsOnly {
			return err
		}
	}
	return nil
}

// settle runs all that can run. Work grows with nodes times pods, and so does the budget.
func (r *Run) settle() error {
	if r.ctx.Err() != nil {
		return context.Cause(r.ctx)
	}
	// A packet can leave a flow behind, for a sweep to read and delete.
	const base, perPair, perPacket = 20000, 400, 4
	cause, nodes := r.cause, r.nodes.len()+1
	err := r.sched.Settle(base + perPair*nodes*(nodes+r.pods.len()) + perPacket*r.traffic.packets)
	r.writer, r.cause = trace.Scenario, cause
	return err
}

func (r *Run) fail(f *Failure) {
	f.Step = r.step
	if f.Line == 0 {
		f.Line, f.Title = r.line, r.title
	}
	r.failure = f
}

func (r *Run) record(e trace.Event) int {
	e.ID, e.Step, e.Line, e.Time = len(r.events)+1, r.step, r.line, r.sched.Now()
	if e.IsWrite() {
		r.writes++
	}
	r.events = append(r.events, e)
	if r.options.OnEvent != nil {
		r.options.OnEvent(&r.events[e.ID-1])
	}
	return e.ID
}

// Result is the state of the run so far.
func (r *Run) Result() Result {
	result := Result{Outcome: Pass, Failure: r.failure, Events: r.events, Steps: r.step, Packets: r.traffic.packets}
	if r.traffic.converged {
		result.Steps--
	}
	if r.failure != nil {
		result.Outcome = Fail
		if r.failure.Symptom == SymptomError {
			result.Outcome = Error
		}
	}
	return result
}

// Close ends the run's processes. The lab is the caller's.
func (r *Run) Close() {
	r.sched.Close()
	for _, state := range r.states {
		if closer, ok := reflect.TypeAssert[io.Closer](state); ok {
			_ = closer.Close() // The result stands.
		}
	}
	clear(r.states)
}

func title(step scenario.Step) string {
	if step.Subject == "" {
		return step.Verb
	}
	if send, ok := step.Action.(*scenario.Send); ok && send.To != "" {
		return fmt.Sprintf("send %s -> %s", step.Subject, send.To)
	}
	return step.Verb + " " + step.Subject
}
