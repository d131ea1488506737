package userbpf

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// droppedByOwnProgram excuses the drops that the object means, which are all unless it says.
// But an upgrade disturbs no path, so it does not excuse a loss that began with one.
func droppedByOwnProgram(w sim.World, p *sim.Probe) bool {
	at := ref.Parse(p.Fate.Place)
	if objectOf(w.Settings()) == nil || at.Kind != ref.KindNode || p.Fate == sim.State[deliveries](w).lostToUpgrade {
		return false
	}
	node := w.Node(at.Name)
	return node != nil && installedOn(w, node).means(p.Fate.Reason)
}

// means reports whether a drop is by one of the object's programs, and for reasons that are all meant.
func (o *Object) means(reason string) bool {
	rest, own := strings.CutPrefix(reason, reasonPrefix)
	program, names, _ := strings.Cut(rest, "/")
	listed := func(drop string) bool {
		return slices.ContainsFunc(items(o.Meant), func(v *yamldoc.Value) bool { return v.Text == reasonPrefix+drop })
	}
	switch {
	case !own || !slices.ContainsFunc(o.Attach, func(a Attachment) bool { return a.Program.Text == program }):
		return false
	case o.Meant == nil || listed(program) || listed(rest):
		return true
	}
	return !slices.ContainsFunc(strings.Split(names, reasonJoint), func(name string) bool { return !listed(program + "/" + name) })
}

func (o *Object) checkMeant() error {
	if o.Meant != nil && o.Meant.IsNull() {
		return o.Meant.Errorf("meant is blank: write [] if no drop is meant, or leave it out if all are")
	}
	for _, drop := range items(o.Meant) {
		if err := o.checkDrop(drop); err != nil {
			return err
		}
	}
	return nil
}

// deliveries remembers which packets got through, and when. Its times count the packets of a run.
type deliveries struct {
	now int
	// delivered has the time at which each sort of packet last arrived.
	delivered map[packetSort]int
	// written has the time at which a step last wrote to the maps or variables of node/NAME.
	written map[string]int
	// upgraded is the time of the last upgrade. It is not kept by node, since a node may
	// drop what the new version of another sends.
	upgraded int

	// last is the sort of the latest packet, and reply the fate of its answer, if any.
	last  packetSort
	reply *kernel.Fate
	// lostToUpgrade is the latest loss of a packet that last arrived before an upgrade, and
	// after every write to the node that dropped it.
	lostToUpgrade *kernel.Fate
}

// packetSort is what packets share that a program can be expected to treat alike.
type packetSort struct {
	// from and to are sandboxes, so that a pod's history ends with a reboot.
	from, to string
	dst      netip.Addr
	protocol string
	port     uint16
	size     int
	// reply means the answer to such a packet, whose own port changes from one to the next.
	reply bool
}

func sortOf(p *sim.Probe) packetSort {
	sort := packetSort{dst: p.Dst, protocol: p.Protocol, port: p.Port}
	if p.From != nil {
		sort.from = p.From.Sandbox
	}
	if p.To != nil {
		sort.to = p.To.Sandbox
	}
	if len(p.Fate.Path) > 0 {
		sort.size = len(p.Fate.Path[0].Frame)
	}
	return sort
}

// notePacket is this system's part of the invariant undisturbed. It finds the losses that
// droppedByOwnProgram must not excuse, and leaves the verdict to the engine's part. A
// scenario that allows undisturbed switches it off, and so keeps the excuse.
func notePacket(w sim.World) error {
	if objectOf(w.Settings()) == nil {
		return nil
	}
	d, p := sim.State[deliveries](w), w.Probe()
	if p.Fate == d.reply {
		d.last.reply = true
	} else {
		d.last = sortOf(p)
	}
	d.now, d.reply = d.now+1, p.Fate.Reply
	if d.delivered == nil {
		d.delivered = map[packetSort]int{}
	}
	if at := d.delivered[d.last]; p.Fate.Delivered {
		d.delivered[d.last] = d.now
	} else if d.written[p.Fate.Place] < at && at <= d.upgraded {
		d.lostToUpgrade = p.Fate
	}
	return nil
}

func (d *deliveries) noteWrite(node string) {
	if d.written == nil {
		d.written = map[string]int{}
	}
	d.written[node] = d.now
}

func (d *deliveries) noteUpgrade() { d.upgraded = d.now }
