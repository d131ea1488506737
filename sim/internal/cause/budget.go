package cause

import (
	"time"

	"github.com/netchurn/netchurn/sim/internal/result"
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

// defaultTime ends a search whose replays are far slower than their work says, as on an emulated machine.
const defaultTime = time.Minute

// budget bounds a search.
type budget struct {
	// mostReplays is 0 if work is the limit.
	mostReplays   int
	replays, work int
	// cut means that some replay has been left out.
	cut   bool
	began time.Time
}

func workOf(events, packets int) int { return workPerReplay + events + workPerPacket*packets }

// affords reports whether a run can be replayed with something to spare.
func (b *budget) affords(res result.Result) bool {
	return b.mostReplays > 0 || workOf(len(res.Events), res.Packets) < defaultWork*3/4
}

func (b *budget) charge(w *world.World) {
	b.replays++
	b.work += workOf(len(w.Trace.Events), w.Trace.Packets)
	for _, n := range w.Machines() {
		b.work += workPerProgram * int(n.Host.ProgramsRun())
	}
}

// used reports whether so many hundredths of the budget are gone.
func (b *budget) used(percent int) bool {
	if b.mostReplays > 0 {
		return 100*b.replays >= percent*b.mostReplays
	}
	return 100*b.work >= percent*defaultWork || 100*time.Since(b.began) >= time.Duration(percent)*defaultTime
}

// cuts is used for a caller that then leaves a replay out.
func (b *budget) cuts(percent int) bool {
	used := b.used(percent)
	b.cut = b.cut || used
	return used
}
