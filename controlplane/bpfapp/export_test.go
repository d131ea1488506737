package bpfapp

import "github.com/netchurn/netchurn/sim"

var CheckLoadedOnce = checkLoadedOnce

// CheckAllLoadedOnce checks with no memory of earlier checks.
func CheckAllLoadedOnce(w sim.World) error {
	machines, err := readMachines(w)
	if len(machines) == 0 {
		return err
	}
	h := *sim.State[history](w)
	h.checked = checked{}
	for i := range machines {
		node := *machines[i].history
		node.seen, machines[i].history = seenRows{}, &node
	}
	return h.check(w, machines)
}
