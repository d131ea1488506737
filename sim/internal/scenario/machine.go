package scenario

import (
	"fmt"
	"strings"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/table"
)

// tabled is the side of a machine that only the engine's tables may use.
type tabled interface {
	Links() seam.Table[kernel.LinkKey, kernel.Link]
	Routes() seam.Table[kernel.RouteKey, kernel.Route]
	Neighbors() seam.Table[kernel.NeighborKey, kernel.Neighbor]
}

func machineTables() []sim.Table {
	links, routes := machineTable(kernel.Links, tabled.Links), machineTable(kernel.Routes, tabled.Routes)
	table.Of(links).Check, table.Of(routes).Check = table.Checker(cluster.CheckLink), table.Checker(cluster.CheckRoute)
	return []sim.Table{links, routes, sim.ByAddress(machineTable(kernel.Neighbors, tabled.Neighbors))}
}

func machineTable[K seam.Key[K], V any](name seam.TableName[K, V], get func(tabled) seam.Table[K, V]) sim.Table {
	return sim.NewTable(name, func(m kernel.Machine) (seam.Table[K, V], error) {
		t, ok := m.(tabled)
		if !ok {
			return nil, fmt.Errorf("a %T has no table %s", m, string(name))
		}
		return get(t), nil
	})
}

// xfrmCounters are the names in /proc/net/xfrm_stat.
func xfrmCounters() []string {
	return strings.Fields(`
		XfrmInError XfrmInBufferError XfrmInHdrError XfrmInNoStates XfrmInStateProtoError
		XfrmInStateModeError XfrmInStateSeqError XfrmInStateExpired XfrmInStateMismatch
		XfrmInStateInvalid XfrmInTmplMismatch XfrmInNoPols XfrmInPolBlock XfrmInPolError
		XfrmOutError XfrmOutBundleGenError XfrmOutBundleCheckError XfrmOutNoStates
		XfrmOutStateProtoError XfrmOutStateModeError XfrmOutStateSeqError XfrmOutStateExpired
		XfrmOutPolBlock XfrmOutPolDead XfrmOutPolError XfrmFwdHdrError XfrmOutStateInvalid
		XfrmAcquireError`)
}
