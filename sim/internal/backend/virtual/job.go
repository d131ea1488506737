package virtual

import (
	"slices"
	"sync"
	"time"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/backend"
	"github.com/netchurn/netchurn/sim/internal/backend/virtual/sched"
	"github.com/netchurn/netchurn/sim/internal/scenario"
)

// job is a backend.Job under way. It implements backend.CNI.
type job struct {
	*backend.Job
	plane   *ControlPlane
	process *process
	task    *sched.Task
	// agent is the instance whose plugins the call in flight is using, or nil.
	agent *instance
}

func (c *ControlPlane) StartKubelet(work func()) (wake func()) {
	task := c.sched.Go(ref.Kubelet.String(), "", func() {
		for {
			work()
			c.sched.Park()
		}
	})
	return func() { c.sched.Wake(task) }
}

func (c *ControlPlane) StartJob(description *backend.Job) bool {
	sb := description.Sandbox
	j := &job{Job: description, plane: c, process: c.process(ref.CNI(sb.Object.Name))}
	if j.process.stopped {
		return false
	}
	j.task = c.sched.Go(j.process.name.String(), sb.ID, func() {
		j.Run(j)
		j.end()
	})
	j.process.jobs++
	c.jobs = append(c.jobs, j)
	c.actors[j.task] = &actor{process: j.process, node: sb.Node.Name(), cause: &j.Cause, share: &c.process(ref.Agent(sb.Node.Name())).share}
	return true
}

func (j *job) end() {
	j.leaveAgent()
	j.process.jobs--
	j.plane.jobs = slices.DeleteFunc(j.plane.jobs, func(o *job) bool { return o == j })
	delete(j.plane.actors, j.task)
}

// leaveAgent frees the node's lock, if the job has it.
func (j *job) leaveAgent() {
	if j.agent != nil {
		j.agent.lock.release(j.task)
		j.agent = nil
	}
}

func (c *ControlPlane) After(d time.Duration, f func()) (cancel func()) { return c.sched.After(d, f) }

func (c *ControlPlane) RetryCNI(pod string, d time.Duration, retry func()) (cancel func()) {
	p := c.process(ref.CNI(pod))
	p.retries++
	over := sync.OnceFunc(func() { p.retries-- })
	stop := c.sched.After(d, func() {
		over()
		retry()
	})
	return func() {
		over()
		stop()
	}
}

func (j *job) Yield() {
	j.plane.yield(opTurn)
	j.plane.blockWhilePaused(j.process)
}

func (j *job) Ready() bool { return j.readyAgent() != nil }

// readyAgent returns the agent of the sandbox's machine, if that has finished starting.
func (j *job) readyAgent() *instance {
	if in := j.plane.process(ref.Agent(j.Sandbox.Node.Name())).instance; in != nil && in.started && in.node == j.Sandbox.Node {
		return in
	}
	return nil
}

func (j *job) Call(command scenario.Command, call seam.Call) (err error) {
	if j.agent = j.readyAgent(); j.agent == nil {
		return &seam.WaitError{Reason: "AgentDown"}
	}
	method, plugins := seam.CNI.Add, slices.All(j.agent.plugins)
	switch command {
	case scenario.CommandCheck:
		method = seam.CNI.Check
	case scenario.CommandDel:
		method, plugins = seam.CNI.Del, slices.Backward(j.agent.plugins)
	}
	for _, plugin := range plugins {
		if err = method(plugin, call); err != nil {
			break
		}
	}
	j.leaveAgent()
	return err
}
