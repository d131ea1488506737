package enginetest

import (
	"fmt"
	"testing"
	"time"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/internal/report"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// Markup is the first line that flannel/a prints in AgentsRun.
const Markup = "E0101 </script><img src=x onerror=console.log(1)> ]]> \x1b[2J\xff"

// AgentsRun makes up a run of real agents that ends in a leak, for tests of reports.
// In its second step flannel/a prints that many lines.
func AgentsRun(tb testing.TB, lines int) *report.Run {
	run := &report.Run{Scenario: Parse(tb, Systems(), "cluster: {nodes: [a], agents: [flannel, {name: ctl, runs: once, binary: sh}]}\nsteps: []")}
	step, flannel := -1, ref.Parse("flannel/a")
	add := func(actor ref.Ref, kind trace.Type, target, key, detail string) {
		if kind == trace.Step {
			step++
		}
		id := len(run.Events) + 1
		run.Events = append(run.Events, trace.Event{
			ID: id, Step: step, Line: step + 1, Time: time.Duration(id) * time.Millisecond,
			Actor: actor, Node: actor.Name, Type: kind, Target: ref.Parse(target), Key: key, Detail: detail,
		})
	}
	add(ref.Scenario, trace.Step, "", "", "cluster")
	add(ref.Parse("ctl"), trace.Start, "", "", "")
	add(flannel, trace.Start, "", "", "")
	add(flannel, trace.Log, trace.Output.Kind, "", Markup)
	add(flannel, trace.Read, "api/node", "", "list")
	add(flannel, trace.Put, "table/neighbors", "vx 0e:00:00:00:00:02", "dst 198.18.0.2")
	add(flannel, trace.Put, "table/netfilter", "ip filter, ip nat", "2 rules added")
	add(ref.Scenario, trace.Step, "", "", "delete: node/b")
	add(flannel, trace.Held, "api/node", "b", "")
	for i := range lines {
		add(flannel, trace.Log, trace.Output.Kind, "", fmt.Sprint("I0101 line ", i))
	}
	add(flannel, trace.Failed, "table/routes", "0 10.0.2.0/24", "timeout")
	run.Outcome, run.Failure = result.Fail, &result.Failure{
		Symptom: "no-leaks", Step: step, Line: step + 1, Title: "converge", Problem: "a leak, after\n" + Markup,
		Rows: []result.Row{{Node: "a", Table: "fdb", Key: "vx 0e:00:00:00:00:02 198.18.0.2"}},
	}
	run.Programs = []result.Program{{Name: "flannel", Version: Markup}}
	return run
}
