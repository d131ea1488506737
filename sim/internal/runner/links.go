package runner

import (
	"cmp"
	"errors"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/oracle"
	"github.com/netchurn/netchurn/sim/internal/world"
)

func (r *Run) cut(n *world.Node, from ref.Ref) error {
	switch from {
	case ref.Underlay:
		return n.CutUnderlay()
	case ref.APIServer:
		n.CutAPI()
		return r.followReach()
	}
	other, err := r.world.ExistingMachine(from.Name)
	if err != nil {
		return err
	}
	return n.Partition(other)
}

func (r *Run) heal(n *world.Node) error { return inTurn(n.Heal, r.followReach) }

// flap disturbs nothing, unless the kernel removed a row. No event tells a process of that,
// so the node then counts as tampered with.
func (r *Run) flap(n *world.Node) error {
	lostRows, err := n.Flap()
	if lostRows {
		n.TamperedAt, n.OnlyFlapped = r.trace.Latest(), n.OnlyFlapped || !n.Tampered()
		r.oracle.Disturb(oracle.BeyondNode, n)
		err = errors.Join(err, n.NoteLostRoutes())
	}
	return err
}

// syncMTU makes a machine's uplink follow its object.
func (r *Run) syncMTU(n *world.Node, o *seam.Object) error {
	mtu := cmp.Or(seam.Spec[seam.NodeLink](o).MTU, kernel.UplinkMTU)
	if mtu == n.Host.UplinkMTU() {
		return nil
	}
	r.oracle.Disturb(oracle.BeyondNode, n)
	return n.Host.SetUplinkMTU(mtu)
}
