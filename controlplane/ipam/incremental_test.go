package ipam_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	control "github.com/netchurn/netchurn/controlplane/internal/ipam"
	"github.com/netchurn/netchurn/controlplane/internal/kit/kittest"
	"github.com/netchurn/netchurn/controlplane/ipam"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/enginetest"
)

const someCIDRs = "ipv4: {cidrs: [<11.0.0.0/22|11.0.0.0/24|11.0.1.0/24|11.0.2.0/23|11.0.3.0/24>], maskSize: 26}"

var poolSteps = []string{
	"create: pool/<p|q|r>, " + someCIDRs, "update: pool/<p|q|r>, " + someCIDRs, "delete: pool/<p|q|r>",
	"create: pod/<x|y|z>, node: <a|b>, pool: <p|q|r>", "create: pod/<x|y|z>, node: <a|b>, pool: <p|q|r>", "delete: pod/<x|y|z>",
	"<create|delete>: node/b", "<hold|release|release|restart>: operator",
}

func TestRightlyRefusedFindsWhatTheWholeCheckDoes(t *testing.T) {
	kittest.Comparison{
		Incremental: ipam.RightlyRefused, Whole: ipam.AllRightlyRefused, Steps: poolSteps,
		// The operator goes by its own record, so it leaves this status as it is, whatever befalls the obstacle.
		Mistake: func(p seam.Process, g sim.Gen) {
			_, _ = seam.Mutate(p.Client(), control.KindPool, sim.Pick(g, "p", "q", "r"), func(o *seam.Object) *seam.Object {
				return seam.WithStatus(o, control.PoolStatus{Reason: control.Overlap})
			})
		},
	}.Run(t)
}

func TestAddressInBlockFindsWhatTheWholeCheckDoes(t *testing.T) {
	kittest.Comparison{
		Incremental: ipam.AddressesInBlocks, Whole: ipam.AllAddressesInBlocks, Steps: poolSteps,
		Mistake: func(p seam.Process, g sim.Gen) {
			_, _ = seam.Mutate(p.Client(), seam.KindNode, sim.Pick(g, "a", "b"), func(o *seam.Object) *seam.Object {
				return seam.WithStatus(o, control.NodeStatus{})
			})
		},
	}.Run(t)
}

// An operator that starts judges every pool, so it shows a verdict that the last one failed to revise.
func TestARestartRevisesNoVerdict(t *testing.T) {
	l := enginetest.Start(t, enginetest.Parse(t, enginetest.Systems(), "cluster: {nodes: [a, b]}\nsteps: [advance: 1s]"))
	g := sim.Gen{World: l, Rand: rand.New(rand.NewPCG(1, 0))}
	for range 300 {
		for range 4 {
			if step, ok := kittest.Draw(g, poolSteps[:7]); ok {
				l.Do(step)
			}
		}
		before := l.List(control.KindPool)
		l.Do("restart: operator")
		require.Equal(t, before, l.List(control.KindPool))
	}
}
