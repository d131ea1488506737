package systems_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/controlplane/ipam"
	"github.com/netchurn/netchurn/controlplane/ipsec"
	"github.com/netchurn/netchurn/datapath/xfrm"
	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/explore"
	"github.com/netchurn/netchurn/sim/internal/runner"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/systems"
)

func TestExplorerFindsEachBugOfIPAM(t *testing.T) {
	testenv.Privileged(t)
	// The other systems' moves would only make the search longer.
	all := systems.All()
	for i := range all {
		if all[i].Name != "ipam" {
			all[i].Moves, all[i].Generate = nil, nil
		}
	}
	registry, err := scenario.NewRegistry(all...)
	require.NoError(t, err)
	for _, bug := range ipam.System().Bugs {
		t.Run(bug.Name, func(t *testing.T) {
			report, err := explore.Explore(t.Context(), runner.NewPlayer, explore.Options{Registry: registry, Bugs: seam.Bugs{bug.Name: true}, Runs: 2000})
			require.NoError(t, err)
			require.Len(t, report.Findings, 1)
			found := report.Findings[0]
			assert.Equal(t, []string{bug.Name}, found.Bugs, found.YAML)
			assert.True(t, found.Confirmed, found.YAML)
			assert.LessOrEqual(t, found.Steps, 12, found.YAML)
			t.Logf("%s in run %d, %d steps", found.Symptom, found.Run, found.Steps)
		})
	}
}

func TestExplorerFindsEachBugOfIPsec(t *testing.T) {
	testenv.Privileged(t)
	registry, err := scenario.NewRegistry(systems.With(xfrm.Software)...)
	require.NoError(t, err)
	for _, bug := range ipsec.System(xfrm.Software).Bugs {
		bug := bug.Name
		t.Run(bug, func(t *testing.T) {
			report, err := explore.Explore(t.Context(), runner.NewPlayer, explore.Options{Registry: registry, Bugs: seam.Bugs{bug: true}, Runs: 2000, NoSlowMoves: true})
			require.NoError(t, err)
			require.Len(t, report.Findings, 1)
			found := report.Findings[0]
			assert.Equal(t, []string{bug}, found.Bugs, found.YAML)
			assert.LessOrEqual(t, found.Steps, 12, found.YAML)
			assert.True(t, found.Confirmed, found.YAML)
		})
	}
}
