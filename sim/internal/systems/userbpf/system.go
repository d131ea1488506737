// Package userbpf loads a user's BPF object into every node, and lets steps fill
// and check its maps, upgrade it, and see the bytes that came out.
package userbpf

import (
	"fmt"
	"net/netip"
	"reflect"
	"slices"

	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

// reasonPrefix and the name of a program are the reason for its drops.
const reasonPrefix = "bpf/"

// System does nothing in a cluster that has no object.
func System() sim.System {
	return sim.System{
		Name: "bpf", LooseNodes: true,
		Settings: reflect.TypeFor[Settings](),
		Reasons:  []string{reasonPrefix},
		Verbs: []sim.Verb{
			sim.NewVerb("bpf", "Fills or checks the maps and variables of your BPF object on a node, or upgrades it.", []string{seam.KindNode}, runVerb),
			sim.NewVerb("frame", "Checks the bytes of the last packet, as a pod received it or a node sent it.", []string{seam.KindPod, seam.KindNode}, checkFrame),
		},
		Invariants: []sim.Invariant{{Name: "undisturbed", When: sim.EveryProbe, Check: notePacket}},
		Boot:       boot,
		Traffic:    sim.Traffic{Holders: holders, Excuses: []sim.Excuse{{Name: "own-program", Drop: droppedByOwnProgram}}},
	}
}

func boot(w sim.World, m kernel.Machine) (err error) {
	if objectOf(w.Settings()) != nil {
		_, err = residentOf(w, m)
	}
	return err
}

// Extension gives the explorer a move, in a cluster that has an object.
func (*Settings) Extension(s sim.Settings) []sim.System {
	if objectOf(s) == nil {
		return nil
	}
	return []sim.System{{Name: "bpf moves", LooseNodes: true, Moves: []sim.Move{{Name: "load the object anew", Weight: 3, Make: reload}}}}
}

// reload is an upgrade to the cluster's own object, as when the program that loads it restarts.
func reload(g sim.Gen) []string {
	object, node := objectOf(g.World.Settings()), g.Node()
	if node == "" {
		return nil
	}
	return []string{fmt.Sprintf("bpf: node/%s, upgrade: {object: %s}", node, object.File)}
}

// holders lets a program send an address that no pod has, such as a service's,
// to any pod of the cluster network.
func holders(w sim.World, addr netip.Addr) (pods []*sim.Pod) {
	if objectOf(w.Settings()) == nil || slices.ContainsFunc(w.Pods(), func(p *sim.Pod) bool { return p.IP == addr || p.IPv6 == addr }) {
		return nil
	}
	for _, pod := range w.Pods() {
		if pod.Running && pod.Network == "" {
			pods = append(pods, pod)
		}
	}
	return pods
}

// env resolves names for one machine.
type env struct {
	sim.World
	machine kernel.Machine
}

func (e env) Ifindex(link string) (int, error) {
	name := link
	if pod := e.Pod(link); pod != nil && link != kernel.Uplink {
		name = pod.Sandbox
	}
	if iface, ok := e.machine.Interface(name); ok {
		return iface.Index, nil
	}
	if sandbox, ok := e.machine.Sandbox(name); ok {
		// A CNI plugin made this link.
		if inner, err := sandbox.Netlink().LinkByName(kernel.PodInterface); err == nil {
			return inner.Attrs().ParentIndex, nil
		}
	}
	return 0, fmt.Errorf("ifindex/%s: node/%s has no link to a pod of that name", link, e.machine.Name())
}
