// Package player is the seam between the explorer and whatever carries out scenarios.
package player

import (
	"context"
	"time"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// Factory makes a Player for clusters of up to capacity nodes plus pods.
type Factory func(capacity int) Player

// Player carries out scenarios one at a time, for one goroutine.
type Player interface {
	// Start builds the scenario's cluster, perhaps from the parts of an earlier one, and
	// takes no step. Only invariants judge the run. onEvent may be nil. It also hears of
	// the reads of simulated processes, as events with no ID.
	Start(ctx context.Context, sc *scenario.Scenario, bugs seam.Bugs, onEvent func(*trace.Event)) (Run, error)
	// Replay plays the whole scenario on a fresh cluster, as `netchurn run` does.
	Replay(ctx context.Context, sc *scenario.Scenario, bugs seam.Bugs) result.Result
	Close() error
}

// Run is a scenario under way. It must be closed before its Player starts another.
type Run interface {
	World() sim.World
	// Step and Converge report whether the run is still free of failures.
	Step(scenario.Step) bool
	Converge() bool
	// Result is the state so far. It is cheap, and can be called after Close. Its Events
	// last until the Player starts another run.
	Result() result.Result
	// Diagnose and AwaitHealing are for a run of real agents that has failed. Each goes on
	// with the cluster, so Result comes before them. Diagnose returns what is wrong.
	// AwaitHealing waits up to patience for every invariant to hold again.
	Diagnose() result.Defects
	AwaitHealing(patience time.Duration) (waited time.Duration, healed bool)
	Close()
}
