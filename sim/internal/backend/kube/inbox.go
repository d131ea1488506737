package kube

import (
	"fmt"
	"net/http"
	"time"

	"github.com/netchurn/netchurn/internal/lab/apiproxy"
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// report is an event that an instance has brought about, and that is yet to be traced.
type report struct {
	from *instance
	trace.Event
	// lists means that the event is a request for all objects of a kind.
	lists bool
	// watches means that it is a watch which the server has accepted.
	watches bool
}

func (in *instance) report(e trace.Event) { in.plane.post(report{from: in, Event: e}) }

// reportLocked is report for a caller that has the mutex.
func (in *instance) reportLocked(e trace.Event) {
	in.plane.inbox = append(in.plane.inbox, report{from: in, Event: e})
}

func (c *ControlPlane) post(r report) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.inbox = append(c.inbox, r)
}

func (in *instance) reportLine(line string) {
	in.report(trace.Event{Type: trace.Log, Target: ref.Ref{Kind: "output"}, Detail: line})
}

func (in *instance) reportWatchEvent(e apiproxy.Event) {
	event := trace.Event{Type: trace.Watch, Target: in.plane.mirror.targetOf(e.Resource), Key: e.Name, Detail: e.Type}
	if e.Held {
		event.Type, event.Detail = trace.Held, ""
	}
	if !e.Held || e.Name != "" {
		in.report(event)
	}
}

var writeTypes = map[apiproxy.Verb]trace.Type{
	apiproxy.Create: trace.Create, apiproxy.Update: trace.Update, apiproxy.Patch: trace.Update, apiproxy.Delete: trace.Delete,
}

func (in *instance) reportResponse(r apiproxy.Request, status int) {
	e := trace.Event{Type: trace.Read, Target: in.plane.mirror.targetOf(r.Resource), Key: r.Name, Detail: string(r.Verb)}
	if r.Subresource != "" {
		e.Detail += " " + r.Subresource
	}
	if r.Verb.IsWrite() {
		e.Type = writeTypes[r.Verb]
		// Even one that is not answered may have been made.
		in.plane.mirror.generations.raiseFor(in.process.name, r.Resource, r.Name)
	}
	switch {
	case status == 0:
		e.Type, e.Detail = failedType(!r.Verb.IsWrite()), e.Detail+" got no answer"
	case status >= http.StatusBadRequest:
		e.Type, e.Detail = failedType(!r.Verb.IsWrite()), fmt.Sprintf("%s got %d %s", e.Detail, status, http.StatusText(status))
	}
	in.plane.post(report{in, e, r.Lists, r.Verb == apiproxy.Watch && status == http.StatusOK})
}

// drain traces what the instances have done, and brings the runner's faults up to date.
func (c *ControlPlane) drain() {
	c.mu.Lock()
	reports := c.inbox
	c.inbox = nil
	for _, p := range c.processes {
		for _, f := range p.faults {
			f.original.Seen, f.original.Fired = f.Seen, f.Fired
		}
	}
	c.mu.Unlock()
	for _, r := range reports {
		r.from.record(r)
	}
}

func (in *instance) record(r report) {
	c, name := in.plane, in.process.name
	activity := c.world.Activity(name)
	r.Actor, r.Node, r.Cause = name, name.Name, in.cause
	switch r.Type {
	case trace.Log:
		in.readiness.seeLine(in.launch.Ready, r.Detail)
		if !in.output.add(&r.Event) {
			return
		}
		activity.Logged = append(activity.Logged, r.Detail)
	case trace.Watch, trace.Held:
		r.Cause = c.mirror.origins[r.Object()]
	case trace.Put, trace.Remove:
		activity.CountTableWrite(r.Target.Name)
	}
	if r.lists {
		activity.APILists++
	}
	id := c.trace.Record(r.Event)
	if r.Type == trace.Watch {
		in.cause = id
	}
	// A new watch follows a listing, on which an agent may sit as it does on an event.
	if r.Type == trace.Watch || r.watches {
		in.rest.heardAt, in.rest.reached = time.Now(), false
	}
	if r.IsWrite() && r.Target.Kind == ref.KindAPI {
		c.mirror.origins[r.Object()] = id
	}
	if r.IsWrite() {
		in.rest.wroteAt = time.Now()
	}
}
