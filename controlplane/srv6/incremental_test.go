package srv6_test

import (
	"testing"

	"github.com/netchurn/netchurn/controlplane/internal/kit/kittest"
	"github.com/netchurn/netchurn/controlplane/internal/srv6/api"
	"github.com/netchurn/netchurn/controlplane/srv6"
	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

func TestUniqueArgumentFindsWhatTheWholeCheckDoes(t *testing.T) {
	const create = "create: pod/<x, vpc: red|y, vpc: blue|z, vpc: red|z, vpc: blue>, node: a"
	kittest.Comparison{
		Incremental: srv6.UniqueArgument, Whole: srv6.AllUniqueArguments,
		Steps: []string{
			"create: vpc/<red|blue>, subnets: [10.1.0.0/24]", create, create, create, "<delete: pod/x|advance: 1s>", "update: pod/<x|y|z>, labels: {tier: <web|db>}",
			"<hold|release|release|release>: agent/<a|b>", "<advance: 5m|advance: 1s|delete: pod/z|reboot: node/a|tamper: node/a, table: vrf_links, clear: true>",
		},
		Mistake: func(p seam.Process, g sim.Gen) {
			pod, model := g.World.Pod(sim.Pick(g, "x", "y", "z")), g.World.Get(seam.KindPod, sim.Pick(g, "x", "y", "z"))
			if pod == nil {
				return
			}
			status, numbers := seam.Status[api.PodStatus](pod.Object), seam.Status[api.PodStatus](model)
			links, key := datapath.VRFLinks.On(p), kernel.LinkKey{Name: pod.Sandbox}
			switch row, _ := links.Get(key); g.Rand.IntN(4) {
			case 0:
				status.Argument = numbers.Argument
			case 1:
				status.Table = numbers.Table
			default:
				row.Table = numbers.Table
				_ = links.Put(key, row)
				return
			}
			_, _ = p.Client().Update(seam.WithStatus(pod.Object, status))
		},
	}.Run(t)
}
