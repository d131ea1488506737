package usercni

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/seam"
)

// trial is what the plugins made on a blank copy of a node, for two pods that came
// and went in turn. It tells what they set up once from what they make for each sandbox.
type trial struct {
	first, second []madeItem
	// left are those of the second pod's items that outlived it.
	left []madeItem
}

// madeForEach reports whether each sandbox gets an item like this one.
func (t *trial) madeForEach(m madeItem) bool {
	shape := m.shape()
	alike := func(other madeItem) bool { return other.shape() == shape }
	switch {
	case slices.ContainsFunc(t.left, alike):
		return true
	case slices.ContainsFunc(t.first, func(other madeItem) bool { return other.item == m.item }):
		return false
	}
	// Names that are drawn at random have no shape in common.
	return slices.ContainsFunc(t.second, alike) || slices.ContainsFunc(t.left, func(other madeItem) bool { return other.kind == m.kind })
}

var numbers = regexp.MustCompile(`[0-9a-fA-F]*[0-9][0-9a-fA-F]*`)

// shape is an item's text without its numbers, hashes, and the names of its sandbox and pod.
func (m madeItem) shape() string {
	text, owners := m.text, m.by
	if named := m.namedSandbox(); named != nil {
		owners = []*served{named}
	}
	for _, s := range owners {
		text = strings.ReplaceAll(text, s.id, "0")
		text = regexp.MustCompile(`(^|[\W_])`+regexp.QuoteMeta(s.pod)+`($|[\W_])`).ReplaceAllString(text, "${1}0${2}")
	}
	return m.kind + " " + numbers.ReplaceAllString(text, "0")
}

// runTrial uses a cluster of its own, so that it changes nothing in the one that is judged.
func (r *runtime) runTrial() (_ *trial, err error) {
	lab, err := cluster.New(cluster.Options{Capacity: r.machine.Capacity()})
	if err != nil {
		return nil, err
	}
	files := r.files.Blank()
	defer func() { err = errors.Join(err, files.Close(), lab.Close()) }()
	machine, err := lab.AddMachine(r.machine.Name(), r.machine.Addresses())
	if err != nil {
		return nil, err
	}
	blank := &runtime{machine: machine, plugins: r.plugins, network: r.network, nodeArgs: r.nodeArgs, files: files, visible: r.visible, dir: r.dir, broken: &broken{}}
	if err := files.Use(machine); err != nil {
		return nil, err
	}
	t := &trial{}
	if t.first, _, err = blank.comeAndGo(machine, "t1"); err == nil {
		t.second, t.left, err = blank.comeAndGo(machine, "t2")
	}
	if errors.Is(err, errCallFailed) {
		// Plugins may need what a step has prepared on the real node. Then nothing is learnt.
		return &trial{}, nil
	}
	return t, errors.Join(err, blank.broken.inventory)
}

var errCallFailed = errors.New("a call failed")

// comeAndGo returns what ADD made for a new pod, and what is left once the pod is gone.
func (r *runtime) comeAndGo(machine *cluster.Machine, pod string) (made, left []madeItem, err error) {
	call := seam.Call{Pod: &seam.Object{Name: pod, UID: "uid-" + pod}, Sandbox: pod + ".1"}
	sandbox, err := machine.AddSandbox(call.Sandbox, pod)
	if err != nil {
		return nil, nil, err
	}
	if _, err := r.callAdd(call); err != nil {
		return nil, nil, errCallFailed
	}
	made = r.ledger.madeFor(call.Sandbox)
	if r.callDel(call) != nil {
		return nil, nil, errCallFailed
	}
	if err := machine.RemoveSandbox(sandbox); err != nil {
		return nil, nil, err
	}
	now, err := r.inventory()
	r.ledger.made = r.ledger.remaining(now)
	return made, r.ledger.madeFor(call.Sandbox), err
}
