package ipsec_test

import (
	"testing"

	"github.com/netchurn/netchurn/controlplane/internal/kit/kittest"
	"github.com/netchurn/netchurn/controlplane/ipsec"
	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

func TestUniqueNodeIDFindsWhatTheWholeCheckDoes(t *testing.T) {
	const someIP = "ip: 198.18.1.<1|2|3>"
	kittest.Comparison{
		Incremental: ipsec.CheckUniqueIDs, Whole: ipsec.CheckAllUniqueIDs,
		Steps: []string{
			"create: node/c, " + someIP, "update: node/<b|c>, " + someIP, "update: node/<b|c>, " + someIP, "delete: node/c, keepMachine: true",
			"<hold|release|release|restart>: agent/a", "<advance: 5m|advance: 1s|reboot: node/a>",
			"tamper: node/b, table: node_ids, put: {" + someIP + ", id: <1|2>}",
		},
		Mistake: func(p seam.Process, g sim.Gen) {
			_ = datapath.NodeIDs.On(p).Put(at(sim.Pick(g, "198.18.1.1", "198.18.1.2", "198.18.1.3")), datapath.NodeID{ID: sim.Pick[uint16](g, 1, 2, 9)})
		},
	}.Run(t)
}
