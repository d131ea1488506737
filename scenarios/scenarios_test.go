// Package scenarios is not part of the API: it runs the scenario files beside it.
package scenarios

import (
	"testing"

	"github.com/netchurn/netchurn/sim/simtest"
)

func TestScenarios(t *testing.T) {
	simtest.Run(t, ".", simtest.Strict(), simtest.Select(func(s simtest.Scenario) bool { return len(s.Requires) == 0 }))
}

// These call ip, tc and iptables, so they lie where make run does not look.
func TestScenariosThatNeedTools(t *testing.T) { simtest.Run(t, "testdata", simtest.Strict()) }

func TestGuestScenarios(t *testing.T) {
	simtest.Run(t, ".", simtest.Strict(), simtest.Select(func(s simtest.Scenario) bool { return len(s.Requires) > 0 }))
}
