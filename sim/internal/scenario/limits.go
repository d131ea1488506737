package scenario

import (
	"time"

	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// Limits on a scenario.
const (
	MaxNodes   = 1000
	MaxPods    = 20000
	MaxAdvance = 7 * 24 * time.Hour
	// MaxTotalAdvance bounds the sum of all advances, each of which runs its sweeps.
	MaxTotalAdvance = 90 * 24 * time.Hour
)

// Limits on all scenarios of a file together, with every repeat and alias written out.
const (
	MaxScenarios = 5000
	MaxSteps     = 100000
	// MaxUnrolledSize is in bytes of steps.
	MaxUnrolledSize = 8 << 20
	// MaxValues counts the scalars, lists and maps of steps, and the nodes of clusters.
	MaxValues = 1500000
)

// maxFullFiles is how many times a file's limits all files of one Load may take together.
const maxFullFiles = 4

// extent is how much has been read, with every repeat unrolled. Memory grows with each count.
type extent struct {
	scenarios, steps, bytes, values int
}

// plus returns e with other added to it so many times.
func (e extent) plus(times int, other extent) extent {
	return extent{e.scenarios + times*other.scenarios, e.steps + times*other.steps, e.bytes + times*other.bytes, e.values + times*other.values}
}

func (e extent) checkFile(at *yamldoc.Value) error {
	return e.check(at, 1, "in this file, with every repeat and alias written out: that is the limit")
}

func (e extent) checkLoad(at *yamldoc.Value) error {
	return e.check(at, maxFullFiles, "in the files up to here, with every repeat and alias written out: that is the limit, so name fewer files at a time")
}

func (e extent) check(at *yamldoc.Value, files int, where string) error {
	switch {
	case e.scenarios > files*MaxScenarios:
		return at.Errorf("more than %d scenarios %s", files*MaxScenarios, where)
	case e.steps > files*MaxSteps:
		return at.Errorf("more than %d steps %s", files*MaxSteps, where)
	case e.bytes > files*MaxUnrolledSize:
		return at.Errorf("more than %d MiB of steps %s", files*MaxUnrolledSize>>20, where)
	case e.values > files*MaxValues:
		return at.Errorf("more than %d values %s", files*MaxValues, where)
	}
	return nil
}
