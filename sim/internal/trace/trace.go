// Package trace is the logical record of a run. The same scenario and seed give
// the same events, on any machine.
package trace

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"time"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/kernel"
)

// Type says what an event is.
type Type string

// The types of event, with the use that each makes of Target, Key and Detail. A
// Target that is neither a kind nor a table is a bare word.
const (
	// Step begins a step, or a phase of converging: Detail.
	Step Type = "step"
	// Create, Update and Delete are API writes: api/KIND, name, what changed.
	Create Type = "create"
	Update Type = "update"
	Delete Type = "delete"
	// Put and Remove are table writes on Node: table/NAME, key, columns.
	Put    Type = "put"
	Remove Type = "remove"
	// Failed is a write that reported an error: its target and key, the error.
	Failed Type = "failed"
	// FailedRead is the like for a read.
	FailedRead Type = "failed-read"
	// Read is a real agent's request to the API: api/KIND, the name if it asks for one
	// object, and get, list or watch.
	Read Type = "read"
	// Held is a watch event kept from the actor, and Watch one given to it:
	// api/KIND, name, and add, update, delete or synced.
	Held  Type = "held"
	Watch Type = "watch"
	// Released ends a hold or an outage that kept events back: api/KIND, and how they go.
	Released Type = "released"
	// Start, Stop, Crash, Pause and Resume change a process, or the API. Crash and Pause have
	// the target and key of the operation that did not happen.
	Start  Type = "start"
	Stop   Type = "stop"
	Crash  Type = "crash"
	Pause  Type = "pause"
	Resume Type = "resume"
	// Boot starts a machine with empty tables: api/node, name.
	Boot Type = "boot"
	// Sweep begins a process's sweeps.
	Sweep Type = "sweep"
	// Call begins a CNI call and Return ends it: command, sandbox, result.
	Call   Type = "call"
	Return Type = "return"
	// Log is a message: its level or Output, and Detail.
	Log Type = "log"
	// Packet is a probe: its destination, its protocol, its fate.
	Packet Type = "packet"
	// Excused lets off a lost packet, which is its Cause, or the pending pod that is its
	// Actor: the name of the excuse, what it rests on, and the evidence in words.
	Excused Type = "excused"
)

// Succeeded is the Detail of a Return whose call did not fail.
const Succeeded = "ok"

// Output is the Target of a Log that is a line of what a real program printed.
var Output = ref.Ref{Kind: "output"}

// Event is one thing that happened.
type Event struct {
	// ID is the event's place in the trace, from 1.
	ID int `json:"id"`
	// Cause is the event that led to this one. Only a Step has none.
	Cause int `json:"cause,omitempty"`
	// Step counts steps from 1. Building the cluster is step 0, and converging is
	// one past the last.
	Step int           `json:"step"`
	Line int           `json:"line,omitempty"`
	Time time.Duration `json:"time"`
	// Actor is a process, the kubelet, the scenario, or the sender of a packet.
	Actor  ref.Ref `json:"actor"`
	Node   string  `json:"node,omitempty"`
	Type   Type    `json:"type"`
	Target ref.Ref `json:"target,omitzero"`
	Key    string  `json:"key,omitempty"`
	Detail string  `json:"detail,omitempty"`
	// Fate is set on a Packet. Only its summary in Detail is part of the hash,
	// since frames hold what the kernel chose.
	Fate *kernel.Fate `json:"-"`
	// Provenance is set on a write, in a run that keeps a Ledger. It is no part of the hash.
	Provenance *Provenance `json:"provenance,omitempty"`
}

// Frame is an Ethernet frame that crossed an interface during a probe.
type Frame struct {
	// Event is the probe's Packet event.
	Event int
	// Place and Point are as in a kernel.Hop.
	Place, Point string
	Data         []byte
}

// IsWrite reports whether the event is a write to the API or a table.
func (e *Event) IsWrite() bool {
	switch e.Type {
	case Create, Update, Delete, Put, Remove:
		return true
	}
	return false
}

// IsOutput reports whether the event is a line that a real program printed.
func (e *Event) IsOutput() bool { return e.Type == Log && e.Target == Output }

// Subject names what the event is about, as scenarios and reports do.
func (e *Event) Subject() string {
	switch e.Target.Kind {
	case ref.KindAPI:
		return e.Object().String()
	case ref.KindTable:
		return e.Target.Name + "[" + e.Key + "]"
	}
	return strings.TrimSpace(e.Target.String() + " " + e.Key)
}

// Object is the object of an event whose Target is a kind.
func (e *Event) Object() ref.Ref { return ref.Ref{Kind: e.Target.Name, Name: e.Key} }

// Text tells what the actor did.
func (e *Event) Text() string {
	verb := string(e.Type)
	switch e.Type {
	case Create, Update, Delete:
		verb += "d"
	case Remove:
		verb = "deleted"
	case Boot:
		verb = "booted"
	case Failed:
		verb = "failed to write"
	case FailedRead:
		verb = "failed to read"
	case Read:
		return "asked to " + e.Detail + " " + e.Subject()
	case Step:
		return e.Detail
	}
	text := strings.TrimSpace(verb + " " + e.Subject())
	if e.Detail != "" {
		text += ": " + e.Detail
	}
	return text
}

// Hash sums up a trace. Lines are left out, so a comment does not change it.
func Hash(events []Event) string {
	h := sha256.New()
	for i := range events {
		e := &events[i]
		fmt.Fprintf(h, "%d %d %d %q %q %s %q %q %q\n", e.Cause, e.Step, e.Time, e.Actor.String(), e.Node, e.Type, e.Target.String(), e.Key, e.Detail)
	}
	return hex.EncodeToString(h.Sum(nil)[:8])
}
