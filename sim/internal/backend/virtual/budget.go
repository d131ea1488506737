package virtual

import (
	"fmt"
	"slices"

	"github.com/netchurn/netchurn/sim/internal/result"
)

// The budget tells a livelock from a lot of work. Each time that the cluster settles:
//
//  1. The operator and each agent get a share of operations for every item that they may
//     have to work on. A CNI call spends the share of its node's agent.
//  2. The items are the events and keys that are queued for the process, and what the API
//     holds or has held. The rows that it finds when it first lists a table earn it a little more.
//  3. A process may rightly read everything to handle one thing. So reads are counted
//     apart, and their count starts again with each of its first turns.
//  4. A process that has spent its share draws on a common budget. The end of that is a livelock.
//
// What processes queue or create while the cluster settles earns them nothing until it has.
const (
	commonOperations = 20000
	// operationsPerPair is for each pair of a node and a node or pod.
	operationsPerPair = 400
	operationsPerItem = 100
	operationsPerRow  = 10
	freshTurnsPerItem = 4
)

// share is the part of the budget that is one process's own.
type share struct {
	// size is the number of operations granted. reads and others count those spent.
	size, reads, others int
	// freshTurns is how many more turns begin with no reads counted.
	freshTurns int
	// listed names the tables whose rows have been counted.
	listed []string
}

// operation is what a process spends its share on.
type operation int

const (
	// opRead is a read of the API or of a table, or the taking of the lock.
	opRead operation = iota
	opWrite
	// opTurn begins the handling of an event, a key, a timer or a CNI call.
	opTurn
)

func (s *share) grant(items int) {
	s.size += operationsPerItem * items
	s.freshTurns += freshTurnsPerItem * items
}

// grantRows counts only the first listing of a table, since a later one may show the
// process's own writes.
func (s *share) grantRows(table string, rows int) {
	if !slices.Contains(s.listed, table) {
		s.listed = append(s.listed, table)
		s.size += operationsPerRow * rows
	}
}

// spend reports whether the share covers the operation.
func (s *share) spend(op operation) bool {
	if op == opRead {
		s.reads++
		return s.reads <= s.size
	}
	if op == opTurn && s.freshTurns > 0 {
		s.freshTurns--
		s.reads = 0
	}
	s.others++
	return s.others <= s.size
}

func (c *ControlPlane) commonBudget() int {
	nodes := len(c.world.Machines()) + 1
	budget := commonOperations + operationsPerPair*nodes*(nodes+c.world.PodCount())
	if len(c.Edits) > 0 {
		// An edit often keeps a process from resting, and the experiment then shows nothing.
		return budget / 20
	}
	return budget
}

// renewBudget comes before the cluster settles.
func (c *ControlPlane) renewBudget() {
	c.common = c.commonBudget()
	for _, p := range c.active {
		p.share = share{listed: p.share.listed[:0]}
		if p.instance != nil {
			p.share.grant(c.store.PeakSize() + p.instance.queued())
		}
	}
}

// yield charges the running coroutine for an operation, and lets others run first.
func (c *ControlPlane) yield(op operation) *actor {
	a := c.acting()
	if a.process != nil && !a.share.spend(op) {
		if c.common--; c.common < 0 {
			c.Abort(livelock("%s is still at work", a.process.name))
		}
	}
	c.sched.Yield()
	return a
}

// growthCheck returns a function to call after each timer. It finds processes that come to
// rest each time, but multiply their objects or timers, and their shares with them.
func (c *ControlPlane) growthCheck() func() error {
	items := func() int { return c.store.PeakSize() + c.sched.Timers() }
	before := items()
	limit := c.commonBudget() + operationsPerItem*before
	return func() error {
		grown := items() - before
		if before += grown; grown > limit {
			return livelock("the processes multiply their work: they made %d more objects and timers at %s", grown, c.Now())
		}
		return nil
	}
}

func livelock(format string, args ...any) error {
	return &result.Failure{Symptom: result.SymptomLivelock, Problem: "livelock: " + fmt.Sprintf(format, args...)}
}
