package report

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// ProcessFolder holds the files of real processes, within the folder of a run.
const ProcessFolder = "agents"

// Process is what one real process did, in all its lives.
type Process struct {
	Name             ref.Ref
	Log, API, Kernel Transcript
}

// Transcript is one side of a process. Each also has the process's starts, ends and pauses.
type Transcript struct {
	// Path is that of its file, from the folder of the run.
	Path   string
	Events []*trace.Event
}

// Processes returns the real processes of a trace, by name.
func Processes(sc *scenario.Scenario, events []trace.Event) []*Process {
	byName := map[ref.Ref]*Process{}
	for i := range events {
		e := &events[i]
		if e.Actor.IsProcess() || !sc.IsProcess(e.Actor) {
			continue
		}
		if byName[e.Actor] == nil {
			file := func(name string) Transcript {
				return Transcript{Path: path.Join(ProcessFolder, e.Actor.String(), name)}
			}
			byName[e.Actor] = &Process{e.Actor, file("log.txt"), file("api.txt"), file("kernel.txt")}
		}
		for _, t := range byName[e.Actor].transcriptsOf(e) {
			t.Events = append(t.Events, e)
		}
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b *Process) int { return a.Name.Compare(b.Name) })
}

func (p *Process) transcriptsOf(e *trace.Event) []*Transcript {
	switch {
	case slices.Contains([]trace.Type{trace.Start, trace.Stop, trace.Crash, trace.Pause, trace.Resume}, e.Type):
		return []*Transcript{&p.Log, &p.API, &p.Kernel}
	case e.Target.Kind == ref.KindTable:
		return []*Transcript{&p.Kernel}
	case e.Target.Kind == ref.KindAPI || e.Type == trace.Released:
		return []*Transcript{&p.API}
	}
	return []*Transcript{&p.Log}
}

// Write writes a line for each event, with its time and its step.
func (t Transcript) Write(w io.Writer) error {
	out := bufio.NewWriter(w)
	for _, e := range t.Events {
		text := e.Text()
		if e.IsOutput() {
			text = "| " + e.Detail
		}
		fmt.Fprintf(out, "%8.3fs  step %-2d line %-3d %s\n", e.Time.Seconds(), e.Step, e.Line, OneLine(Printable(text)))
	}
	return out.Flush()
}
