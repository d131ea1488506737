// Package scenarios is not part of the API: it runs the scenario files beside it.
package scenarios

import (
	"testing"

	"github.com/netchurn/netchurn/sim/simtest"
)

func TestScenarios(t *testing.T) {
	simtest.Run(t, ".", simtest.Strict(), simtest.Select(func(s simtest.Scenario) bool { return len(s.Requires)+len(s.Agents) == 0 }))
}

// These mostly wait for real time to pass, and are too slow for an emulated guest.
func TestScenariosWithAgents(t *testing.T) {
	simtest.Run(t, ".", simtest.Strict(), simtest.Parallel(3), simtest.Select(func(s simtest.Scenario) bool { return len(s.Agents) > 0 }))
}

// These call ip, tc and iptables, so they lie where make run does not look.
func TestScenariosThatNeedTools(t *testing.T) { simtest.Run(t, "testdata", simtest.Strict()) }

func TestGuestScenarios(t *testing.T) {
	simtest.Run(t, ".", simtest.Strict(), simtest.Select(func(s simtest.Scenario) bool { return len(s.Requires) > 0 && len(s.Agents) == 0 }))
}
