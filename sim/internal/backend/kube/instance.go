package kube

import (
	"fmt"
	"slices"
	"time"

	"github.com/netchurn/netchurn/internal/lab/apiproxy"
	"github.com/netchurn/netchurn/internal/lab/spawn"
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/internal/agents"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// instance is a program from one start to its death.
type instance struct {
	plane   *ControlPlane
	process *process
	launch  *agents.Launch
	files   *spawn.Files
	proxy   *apiproxy.Proxy
	// daemon is set before started is closed. It is nil if the program could not be started.
	daemon  *spawn.Daemon
	started chan struct{}

	// These belong to the runner's goroutine. cause is the event that it last heard of.
	cause              int
	cutOff, everCutOff bool
	status             apiproxy.Status
	output             output
	readiness          readiness
	rest               rest

	// These are guarded by the mutex. ending means that no fault applies any more, and
	// killed that no operation may go ahead.
	paused, ending, killed bool
	failures               failures
}

func (c *ControlPlane) start(p *process) (err error) {
	if err := c.noteProgram(p.agent.Name, p.launch); err != nil {
		return err
	}
	in := &instance{plane: c, process: p, launch: p.launch, started: make(chan struct{}), cutOff: !c.world.ReachesAPI(c.nodeOf(p))}
	in.everCutOff = in.cutOff
	defer close(in.started)
	if in.files, err = c.filesOf(p); err != nil {
		return err
	}
	in.readiness.leftFile = in.readyFile()
	in.proxy, err = apiproxy.New(apiproxy.Options{
		Upstream: c.mirror.server.Transport(), Listen: in.files.Listen, Generation: c.mirror.generations.of,
		Held: c.among(p.held), Unreachable: in.cutOff,
		Gate: in.gateRequest, OnResponse: in.reportResponse, OnEvent: in.reportWatchEvent,
	})
	if err != nil {
		return err
	}
	command, err := in.command()
	if err == nil {
		in.daemon, err = in.files.StartDaemon(command)
	}
	if err != nil {
		in.proxy.Close()
		return err
	}
	in.cause, p.instance = c.recordSignal(p, trace.Start, ""), in
	in.readiness.begin()
	return nil
}

// endAll returns once the processes are gone. With grace, each may shut down as in a pod.
func (c *ControlPlane) endAll(processes []*process, grace bool) {
	c.drain()
	for _, p := range processes {
		if p.wanted, p.awaitsNode = false, false; p.instance != nil {
			p.instance.cause = c.recordSignal(p, trace.Stop, "")
			p.death = p.instance.deathNow()
			p.instance.signalEnd(grace)
		}
	}
	for _, p := range processes {
		if in := p.instance; in != nil {
			overdue := time.AfterFunc(in.launch.Periods.Shutdown, func() { in.signalEnd(false) })
			<-in.daemon.Exited()
			overdue.Stop()
			in.close()
		}
	}
}

func (in *instance) signalEnd(grace bool) {
	in.plane.mu.Lock()
	defer in.plane.mu.Unlock()
	if in.ending = true; grace && !in.paused {
		in.daemon.Terminate()
	} else {
		in.kill()
	}
}

// kill needs the mutex.
func (in *instance) kill() {
	in.killed, in.paused = true, false
	in.daemon.Kill()
	in.plane.resumed.Broadcast()
}

// close follows the program's exit.
func (in *instance) close() {
	in.signalEnd(false)
	in.proxy.Close()
	in.plane.drain()
	in.process.instance = nil
}

// mostExits is how often a program may exit in one step before it is no longer started anew.
const mostExits = 3

// reap notices a program that a fault has crashed, or that has exited by itself.
func (c *ControlPlane) reap(p *process) error {
	in := p.instance
	if in == nil {
		return nil
	}
	crashed := in.wasKilled()
	if !crashed {
		select {
		case <-in.daemon.Exited():
		default:
			return nil
		}
	}
	<-in.daemon.Exited()
	p.death = &death{backlog: true}
	if in.close(); crashed {
		return nil
	}
	exit := fmt.Sprintf("exited with status %d", in.daemon.Status())
	c.recordSignal(p, trace.Crash, exit)
	p.exits++
	allow := c.world.Scenario.Allow
	switch allowed := slices.Contains(allow, scenario.AgentExit) || slices.Contains(allow, scenario.ExitOnError) && in.gaveUp(); {
	case c.lacksNode(p):
		// No agent is bound to serve a node that the cluster does not have.
		p.awaitsNode = true
	case allowed || in.output.endsWithAny(in.launch.Exits) && p.exits < mostExits:
		p.wanted = p.exits < mostExits
	case p.exits == mostExits:
		return in.failure(scenario.AgentExit, fmt.Sprintf("%s, %d times in one step", exit, mostExits))
	default:
		return in.failure(scenario.AgentExit, exit+", and no step asked it to")
	}
	return nil
}

// gaveUp reports whether a program that has exited had met a fault or an outage, and ended in
// good order. Status 2 is that of a panic in Go.
func (in *instance) gaveUp() bool {
	const panicked, firstSignal = 2, 128
	in.plane.mu.Lock()
	defer in.plane.mu.Unlock()
	status := in.daemon.Status()
	return (in.everCutOff || !in.failures.first.IsZero()) && status != panicked && status <= firstSignal
}

// failure blames the instance, and shows the end of its log.
func (in *instance) failure(symptom, problem string) *result.Failure {
	name := in.process.name
	return &result.Failure{Symptom: symptom, Origin: name.Kind, Objects: []ref.Ref{name}, Problem: fmt.Sprintf("%s %s; %s", name, problem, &in.output)}
}

func (in *instance) wasKilled() bool {
	in.plane.mu.Lock()
	defer in.plane.mu.Unlock()
	return in.killed
}
