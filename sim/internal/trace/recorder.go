package trace

import (
	"time"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/internal/content"
)

// Recorder collects the events of a run. All parts of the run share one.
type Recorder struct {
	Events []Event
	// Packets counts the events of type Packet.
	Packets int
	// Step, Line and Now are stamped on each event.
	Step, Line int
	Now        func() time.Duration
	// Writer and Cause say who is writing to the API now, and because of which event.
	Writer ref.Ref
	Cause  int
	// Terse asks writers to leave the values that they wrote out of Detail.
	Terse bool
	// OnEvent, unless nil, is told of each event as it happens.
	OnEvent func(*Event)
	// TellReads has OnEvent hear of NoteRead's calls too.
	TellReads bool
	// Ledger, unless nil, keeps what each write left, and gives writes their Provenance.
	Ledger *Ledger

	read Event
	// stage is the last event of type Step.
	stage int
}

// NoteRead tells of a simulated process's read, which is not recorded.
func (r *Recorder) NoteRead(actor, target ref.Ref, cause int) {
	if r.TellReads && r.OnEvent != nil {
		r.read = Event{Cause: cause, Step: r.Step, Actor: actor, Type: Read, Target: target}
		r.OnEvent(&r.read)
	}
}

// Record adds an event and returns its ID. One with no Cause, such as the end of a timer,
// follows from the step under way.
func (r *Recorder) Record(e Event) int {
	e.ID, e.Step, e.Line, e.Time = len(r.Events)+1, r.Step, r.Line, r.Now()
	if e.Type == Step {
		r.stage = e.ID
	} else if e.Cause == 0 {
		e.Cause = r.stage
	}
	if e.Type == Packet {
		r.Packets++
	}
	r.Events = append(r.Events, e)
	if r.OnEvent != nil {
		r.OnEvent(&r.Events[e.ID-1])
	}
	return e.ID
}

// RecordWrite is Record for a write. after gives what it left, and is called only for a Ledger.
func (r *Recorder) RecordWrite(e Event, after func() content.Content) int {
	if l := r.Ledger; l != nil {
		from, left := l.Next, after()
		from.Changed = content.Differing(l.Current(e.Item()).Content, left)
		e.Provenance = &from
		l.Set(e.Item(), r.Latest()+1, left)
	}
	return r.Record(e)
}

// Latest is the ID of the last event so far.
func (r *Recorder) Latest() int { return len(r.Events) }
