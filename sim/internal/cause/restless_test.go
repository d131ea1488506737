package cause_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/enginetest"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
)

// counting is a process that, at each sweep, gives blocker/x each count in turn that it has not.
func counting(counts ...int) func(seam.Process, sim.World) {
	return func(p seam.Process, _ sim.World) {
		p.Sweep("count", func() error {
			for _, count := range counts {
				o, err := p.Client().Get(kindBlocker, "x")
				if err == nil && seam.Status[blockerStatus](o).Passes != count {
					_, err = p.Client().Update(seam.WithStatus(o, blockerStatus{count}))
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
	}
}

func TestAProcessThatUndoesItsOwnWriteAtEachSweepIsTheCause(t *testing.T) {
	systems := blockers("")
	systems[0].Operator = counting(1, 2)
	run := enginetest.Explain(t, enginetest.Parse(t, systems, created))
	require.Equal(t, scenario.Quiet, run.Failure.Symptom)
	require.Contains(t, accused(run), "operator updated blocker/x: passes=1", run.Text())
	assert.Equal(t, result.ScenarioPasses, run.Cause().Proof)
}

func TestNeitherOfTwoProcessesThatUndoEachOtherIsTheCause(t *testing.T) {
	systems := blockers("")
	systems[0].Operator, systems[0].Agent, systems[0].Invariants = counting(1), counting(2), nil
	run := enginetest.Explain(t, enginetest.Parse(t, systems, created))
	require.Equal(t, scenario.Quiet, run.Failure.Symptom)
	assert.Equal(t, noCause, accused(run), run.Text())
}
