package explore

import (
	"math"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/internal/stablehash"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// A behaviour is a hash of one thing that a trace shows, with no name, key or time in it:
//
//   - a class of process did something to a table or a kind, or logged something;
//   - it did so after something else;
//   - it did so in some state, such as just after its start, or with its events held;
//   - a fault fired there during some type of step;
//   - a packet had some fate, or some excuse.
//
// Every back end traces these, so novelty needs no help from the code under test.
type behaviour uint64

// sighting is the first time that a run showed a behaviour. Steps count from 1.
type sighting struct {
	behaviour behaviour
	step      int
	// bare means that it is a deed alone, whatever its circumstances. A rare one is likely rare code.
	bare bool
}

// condition is a set of facts about a process.
type condition uint64

const (
	justStarted condition = 1 << iota
	sweeping
	hasHeldEvents
	justReleased
	justResumed
	hasFailed
	// anotherIsOut means that some other process, or the API, is paused or down.
	anotherIsOut

	// passing are the facts that last only until the next step.
	passing = justStarted | sweeping | justReleased | justResumed
)

// behaviours collects those of one run.
type behaviours struct {
	sightings []sighting
	seen      map[behaviour]struct{}
	// deeds has what each event did, by its ID less one.
	deeds     []uint64
	processes map[ref.Ref]*processState
	// step is the type of the step under way, and out counts the processes that are paused or down.
	step uint64
	out  int
}

type processState struct {
	condition
	out bool
	// last is what the process did last because of the event cause.
	cause int
	last  uint64
}

func newBehaviours() *behaviours {
	const usual = 512
	return &behaviours{seen: make(map[behaviour]struct{}, usual), deeds: make([]uint64, 0, 2*usual), processes: map[ref.Ref]*processState{}}
}

func (b *behaviours) begin(t stepType) {
	b.step = stablehash.Text(stablehash.Text(0, t.verb), t.kind)
	for _, p := range b.processes {
		p.condition &^= passing
	}
}

// bare is the context of a deed alone.
const bare = math.MaxUint64

func (b *behaviours) add(e *trace.Event, deed, context uint64) {
	key := behaviour(stablehash.Mix(deed ^ stablehash.Mix(context)))
	if _, ok := b.seen[key]; !ok {
		b.seen[key] = struct{}{}
		b.sightings = append(b.sightings, sighting{key, e.Step, context == bare})
	}
}

func (b *behaviours) observe(e *trace.Event) {
	deed := b.deedOf(e)
	if e.ID != 0 {
		b.deeds = append(b.deeds, deed)
	}
	switch {
	case e.Type == trace.Step, e.IsOutput(), e.Actor == ref.Scenario:
		return
	case e.Type == trace.Packet, e.Type == trace.Excused:
		b.add(e, deed, uint64(min(b.out, 1)))
		return
	}
	p := b.processes[e.Actor]
	if p == nil {
		p = &processState{}
		b.processes[e.Actor] = p
	}
	if e.Cause != p.cause && e.Cause > 0 && e.Cause <= len(b.deeds) {
		p.cause, p.last = e.Cause, b.deeds[e.Cause-1]
	}
	switch e.Type {
	case trace.Crash, trace.Pause, trace.Failed, trace.FailedRead:
		b.add(e, deed, b.step)
	case trace.Create, trace.Update, trace.Delete, trace.Put, trace.Remove, trace.Log, trace.Return:
		b.add(e, deed, bare)
		b.add(e, deed, p.last)
		b.add(e, deed, uint64(b.conditionOf(p)))
	}
	p.last = deed
	b.follow(p, e.Type)
}

func (b *behaviours) conditionOf(p *processState) condition {
	if b.out > 0 {
		return p.condition | anotherIsOut
	}
	return p.condition
}

// follow keeps the state of a process up to date.
func (b *behaviours) follow(p *processState, event trace.Type) {
	switch event {
	case trace.Start:
		p.condition = justStarted
		b.setOut(p, false)
	case trace.Resume:
		p.condition |= justResumed
		b.setOut(p, false)
	case trace.Stop, trace.Crash, trace.Pause:
		b.setOut(p, true)
	case trace.Sweep:
		p.condition = p.condition&^hasFailed | sweeping
	case trace.Held:
		p.condition |= hasHeldEvents
	case trace.Released:
		p.condition = p.condition&^hasHeldEvents | justReleased
	case trace.Failed, trace.FailedRead:
		p.condition |= hasFailed
	}
}

func (b *behaviours) setOut(p *processState, out bool) {
	switch {
	case out && !p.out:
		b.out++
	case !out && p.out:
		b.out--
	}
	p.out = out
}

// deedOf hashes what an event did, less all that tells one object or moment from another.
func (b *behaviours) deedOf(e *trace.Event) uint64 {
	deed := stablehash.Text(stablehash.Text(0, e.Actor.Kind), string(e.Type))
	switch e.Type {
	case trace.Step:
		return b.step
	case trace.Packet:
		return stablehash.Text(stablehash.Text(deed+uint64(len(e.Fate.Path)), e.Key), e.Fate.Reason)
	case trace.Watch, trace.Log, trace.Return:
		deed = stablehash.Text(deed, wording(e.Detail))
	}
	return stablehash.Text(stablehash.Text(deed, e.Target.Kind), e.Target.Name)
}

// wording returns a message up to where it begins to name things.
func wording(message string) string {
	for i, c := range []byte(message) {
		if isLetter := c|0x20 >= 'a' && c|0x20 <= 'z'; !isLetter && c != ' ' && c != ':' {
			for i > 0 && message[i] != ' ' {
				i--
			}
			return message[:i]
		}
	}
	return message
}
