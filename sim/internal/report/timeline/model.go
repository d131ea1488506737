package timeline

import (
	"fmt"
	"maps"
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim/internal/report"
	"github.com/netchurn/netchurn/sim/internal/report/explain"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario/packet"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// model is all that the page's scripts know. Events are named by their IDs.
type model struct {
	Entry
	Seed  uint64   `json:"seed,string"`
	Bugs  []string `json:"bugs"`
	Again string   `json:"again"`
	// Index, AgentFacts and Processes are shown by the template.
	Index      string            `json:"-"`
	AgentFacts []report.Fact     `json:"-"`
	Processes  []*report.Process `json:"-"`
	RealTime   bool              `json:"realTime"`
	Failure    *failure          `json:"failure"`
	Lanes      []lane            `json:"lanes"`
	Events     []event           `json:"events"`
	Tables     []table           `json:"tables"`
}

type failure struct {
	Step    int           `json:"step"`
	Line    int           `json:"line"`
	Title   string        `json:"title"`
	Facts   []report.Fact `json:"facts"`
	Packet  int           `json:"packet"`
	Worked  int           `json:"worked"`
	Suspect int           `json:"suspect"`
	Lookups []lookup      `json:"lookups"`
	Inquiry *inquiry      `json:"inquiry"`
}

type lookup struct {
	Node string `json:"node"`
	Name string `json:"name"`
	// Searched means that any row of the table might have matched.
	Searched bool `json:"searched"`
	// Agents are the processes of the node.
	Agents []ref.Ref `json:"agents"`
	Rows   []history `json:"rows"`
}

type history struct {
	Writes  []int `json:"writes"`
	Changed bool  `json:"changed"`
	// Vanished means that the row went without a write, as routes do with their link.
	Vanished bool `json:"vanished"`
}

type event struct {
	Cause  int        `json:"cause,omitempty"`
	Step   int        `json:"step"`
	Line   int        `json:"line"`
	Time   string     `json:"time"`
	Actor  ref.Ref    `json:"actor"`
	Type   trace.Type `json:"type"`
	Text   string     `json:"text"`
	Object string     `json:"object,omitempty"`
	Lane   int        `json:"lane"`
	// Kernel is the lane of the node whose table is written.
	Kernel    int `json:"kernel,omitempty"`
	Until     int `json:"until,omitempty"`
	Overtaken int `json:"overtaken,omitempty"`
	// Informant is the process whose held events a writer lacked.
	Informant ref.Ref `json:"informant,omitzero"`
	Warning   bool    `json:"warning,omitempty"`
	// Output marks a line that a real program printed.
	Output bool  `json:"output,omitempty"`
	Hops   []hop `json:"hops,omitempty"`
	// Frame is the packet's first in the capture.
	Frame int `json:"frame,omitempty"`
	// Also, Reads and Changed are a write's provenance.
	Also    []int     `json:"also,omitempty"`
	Reads   []reading `json:"reads,omitempty"`
	Changed []string  `json:"changed,omitempty"`
}

type reading struct {
	Name   string `json:"name"`
	Saw    int    `json:"saw,omitempty"`
	Cached bool   `json:"cached,omitempty"`
}

type hop struct {
	Lane    int      `json:"lane"`
	Place   string   `json:"place"`
	Point   string   `json:"point"`
	Detail  string   `json:"detail,omitempty"`
	Dropped string   `json:"dropped,omitempty"`
	Rows    []string `json:"rows,omitempty"`
}

type table struct {
	Node    string     `json:"node"`
	Name    string     `json:"name"`
	Columns []string   `json:"columns"`
	Rows    [][]string `json:"rows"`
}

func newModel(run *report.Run) *model {
	account, lanes := explain.Failure(run.Events, run.Failure), newLayout(run.Events)
	m := &model{
		Entry: NewEntry(run), Seed: run.Scenario.Seed, Bugs: slices.Sorted(maps.Keys(run.Bugs)), Again: run.Command(),
		AgentFacts: run.AgentFacts(), Processes: report.Processes(run.Scenario, run.Events), RealTime: len(run.Scenario.Agents) > 0,
		Lanes: lanes.lanes, Events: make([]event, len(run.Events)),
	}
	for i := range run.Events {
		m.Events[i] = newEvent(&run.Events[i], account.Delays, lanes)
		if m.RealTime {
			m.Events[i].Time = fmt.Sprintf("%.3fs", run.Events[i].Time.Seconds())
		}
	}
	for i, frame := range slices.Backward(run.Frames) {
		if frame.Event <= len(m.Events) {
			m.Events[frame.Event-1].Frame = i + 1
		}
	}
	for _, t := range run.Tables {
		if len(t.Rows) > 0 {
			m.Tables = append(m.Tables, table{t.Node, t.Table, t.Columns, report.Cells(t)})
		}
	}
	if run.Failure != nil {
		m.Failure = newFailure(run, account)
	}
	return m
}

func newEvent(e *trace.Event, delays *explain.Delays, lanes *layout) event {
	out := event{
		Cause: e.Cause, Step: e.Step, Line: e.Line, Time: e.Time.String(), Actor: e.Actor, Type: e.Type, Text: report.Printable(e.Text()),
		Lane: lanes.of(e.ID, e.Actor), Until: delays.Until[e.ID], Overtaken: delays.Overtaken[e.ID], Warning: report.Alarming(e),
	}
	if out.Output = e.IsOutput(); out.Output {
		out.Text = report.Printable(e.Detail)
	}
	switch e.Type {
	case trace.Put, trace.Remove, trace.Boot:
		out.Kernel = lanes.of(e.ID, ref.Node(e.Node))
	case trace.Held, trace.Watch:
		out.Object = e.Subject()
	}
	if e.IsWrite() {
		out.Informant = explain.Informant(e)
	}
	if p := e.Provenance; p != nil {
		out.Also, out.Changed = p.Events, p.Changed
		for _, r := range p.Reads {
			out.Reads = append(out.Reads, reading{report.Printable(r.String()), r.Saw, r.Cached})
		}
	}
	if e.Fate == nil {
		return out
	}
	for _, h := range report.Hops(e.Fate) {
		next := hop{Lane: lanes.of(e.ID, ref.Parse(h.Place)), Place: h.Place, Point: h.Point, Detail: h.Detail, Dropped: h.Dropped}
		if h.Frame != nil {
			next.Detail = packet.Describe(h.Frame)
		}
		for _, row := range h.Rows {
			next.Rows = append(next.Rows, explain.Ref{Target: ref.Table(row.Table), Key: row.Key}.String())
		}
		out.Hops = append(out.Hops, next)
	}
	return out
}

func newFailure(run *report.Run, a *explain.Account) *failure {
	f := run.Failure
	out := &failure{Step: f.Step, Line: f.Line, Title: f.Title, Facts: printable(report.Verdict(f)), Packet: f.Packet, Worked: id(a.Worked), Suspect: id(a.Suspect)}
	if out.Inquiry = newInquiry(run); out.Inquiry != nil && out.Inquiry.Event > 0 {
		out.Suspect = out.Inquiry.Event
	}
	for _, l := range a.Lookups {
		next := lookup{Node: l.Node, Name: l.String(), Searched: l.Key == "", Agents: run.Scenario.ProcessesOn(l.Node)}
		for _, h := range l.Rows {
			// Of a real agent's writes, only those to routes always have the key of one row.
			keyed := len(run.Scenario.Agents) == 0 || h.Target.Name == string(kernel.Routes)
			row := history{Changed: h.Changed, Vanished: keyed && vanished(run.Tables, h)}
			for _, write := range h.Writes {
				row.Writes = append(row.Writes, write.ID)
			}
			next.Rows = append(next.Rows, row)
		}
		out.Lookups = append(out.Lookups, next)
	}
	return out
}

func vanished(tables []result.Dump, h *explain.History) bool {
	return h.Last().Type == trace.Put && slices.ContainsFunc(tables, func(t result.Dump) bool {
		return t.Err == nil && t.Node == h.Node && t.Table == h.Target.Name && !slices.Contains(t.Keys, h.Key)
	})
}

func id(e *trace.Event) int {
	if e == nil {
		return 0
	}
	return e.ID
}
