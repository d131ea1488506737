package kernelstate

import (
	"fmt"
	"slices"

	"github.com/netchurn/netchurn/sim"
)

// seenPins has the names of the maps that some node has had during a run.
type seenPins struct{ names []string }

func notePins(w sim.World, maps []string) *seenPins {
	seen := sim.State[seenPins](w)
	for _, name := range maps {
		if !slices.Contains(seen.names, name) && slices.ContainsFunc(w.Nodes(), func(n sim.Node) bool { return hasPin(n, name) }) {
			seen.names = append(seen.names, name)
		}
	}
	return seen
}

// hasPin leaves errors to the invariant, which meets them too.
func hasPin(node sim.Node, name string) bool {
	h, err := hostOf(node.Machine())
	if err != nil || h.files == nil {
		return false
	}
	m, _ := h.openPinned(name)
	if m != nil {
		defer m.Close()
	}
	return m != nil
}

func neverPinned(w sim.World, maps []string) (messages []string) {
	seen := notePins(w, maps)
	for _, name := range maps {
		if !slices.Contains(seen.names, name) {
			messages = append(messages, fmt.Sprintf("no node had a map %s pinned under /sys/fs/bpf, so no-leaks did not search it", name))
		}
	}
	return messages
}
