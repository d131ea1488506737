package cause

import (
	"github.com/netchurn/netchurn/sim/internal/world"
)

// The default budget is counted in work and not in time, so that every machine finds the same
// cause. A unit is about the cost of one event.
const (
	defaultWork    = 60000
	workPerReplay  = 150
	workPerPacket  = 4
	workPerProgram = 300
)

// budget bounds a search.
type budget struct {
	// mostReplays is 0 if work is the limit.
	mostReplays   int
	replays, work int
}

func (b *budget) charge(w *world.World) {
	b.replays++
	b.work += workPerReplay + len(w.Trace.Events) + workPerPacket*w.Trace.Packets
	for _, n := range w.Machines() {
		b.work += workPerProgram * int(n.Host.ProgramsRun())
	}
}

// used reports whether so many hundredths of the budget are gone.
func (b *budget) used(percent int) bool {
	if b.mostReplays > 0 {
		return 100*b.replays >= percent*b.mostReplays
	}
	return 100*b.work >= percent*defaultWork
}

func (b *budget) spent() bool { return b.used(100) }
