package timeline

import (
	"cmp"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/internal/report"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// inquiry is what replays showed of the failure.
type inquiry struct {
	// Found means that the facts tell of a cause, and not of a lead.
	Found bool          `json:"found"`
	Facts []report.Fact `json:"facts"`
	// Event is the wrong write, or else the step in which one was due. Missing tells which.
	Event   int  `json:"event"`
	Missing bool `json:"missing"`
	// Other names the run that Passing is of.
	Other   string   `json:"other"`
	Failing []moment `json:"failing"`
	Passing []moment `json:"passing"`
}

// moment is an event of one of the two runs. Only those of the failing one have an ID.
type moment struct {
	ID       int        `json:"id,omitempty"`
	Actor    ref.Ref    `json:"actor"`
	Type     trace.Type `json:"type"`
	Text     string     `json:"text"`
	Shared   bool       `json:"shared"`
	Decisive bool       `json:"decisive"`
}

func newInquiry(run *report.Run) *inquiry {
	if run.Inquiry == nil {
		return nil
	}
	out := &inquiry{Found: run.Cause() != nil, Facts: printable(run.CauseFacts())}
	c := cmp.Or(run.Inquiry.Cause, run.Inquiry.Lead)
	if c == nil || len(c.Failing) == 0 {
		return out
	}
	out.Event, out.Missing, out.Other = cmp.Or(c.Write, c.Failing[0].ID), c.Write == 0, report.Printable(report.OtherRun(c))
	for _, m := range c.Failing {
		out.Failing = append(out.Failing, newMoment(m, m.ID))
	}
	for _, m := range c.Passing {
		out.Passing = append(out.Passing, newMoment(m, 0))
	}
	return out
}

func newMoment(m result.Moment, id int) moment {
	return moment{id, m.Actor, m.Type, report.Printable(m.Text()), m.Shared, m.Decisive}
}

func printable(facts []report.Fact) []report.Fact {
	for i := range facts {
		facts[i].Text = report.Printable(facts[i].Text)
	}
	return facts
}
