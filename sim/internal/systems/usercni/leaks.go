package usercni

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/systems/inventory"
)

var words = regexp.MustCompile(`[0-9A-Za-z]+`)

// hasWords reports whether a text has the words of a name in a row, whatever parts them.
func hasWords(text, name string) bool {
	spaced := func(s string) string { return " " + strings.Join(words.FindAllString(s, -1), " ") + " " }
	return strings.Contains(spaced(text), spaced(name))
}

// namedOwner returns the sandbox that is gone whose ID or address an item has, or nil.
// held are the addresses of the cluster's live sandboxes.
func (r *runtime) namedOwner(m madeItem, held map[netip.Addr]bool) *served {
	if named := m.namedSandbox(); named != nil && !r.alive(named.id) {
		return named
	}
	addrs := inventory.AddressesIn(m.text)
	for _, s := range slices.Backward(r.ledger.sandboxes) {
		if !r.alive(s.id) && slices.ContainsFunc(addrs, func(a netip.Addr) bool { return !held[a] && slices.Contains(s.addrs, a) }) {
			return s
		}
	}
	return nil
}

// namedSandbox returns the sandbox whose ID the item has, or nil. Of web.1 and
// my-web.1, the longer one is meant.
func (m madeItem) namedSandbox() (named *served) {
	for _, s := range m.by {
		if namesSandbox(m.item, s) && (named == nil || len(s.id) > len(named.id)) {
			named = s
		}
	}
	return named
}

func namesSandbox(it item, s *served) bool {
	// A name may have the ID right after a prefix, but a digit after it makes it another ID.
	_, rest, found := strings.Cut(it.text, s.id)
	return found && (rest == "" || rest[0] < '0' || rest[0] > '9') || it.name != "" && hasWords(it.name, s.id)
}

// noLeftovers is the part of no-leaks that looks at the nodes' kernels.
func noLeftovers(w sim.World) error {
	if err := sim.State[broken](w).inventory; err != nil {
		return err
	}
	held := map[netip.Addr]bool{}
	var runtimes []*runtime
	for _, node := range w.Nodes() {
		r, err := runtimeOf(node.Machine())
		if err != nil {
			return err
		}
		runtimes = append(runtimes, r)
		for _, s := range r.ledger.sandboxes {
			for _, addr := range s.addrs {
				held[addr] = held[addr] || r.alive(s.id)
			}
		}
	}
	for _, r := range runtimes {
		if err := r.leftover(held); err != nil {
			return err
		}
	}
	return nil
}

func (r *runtime) alive(sandbox string) bool {
	_, alive := r.machine.Sandbox(sandbox)
	return alive
}

func (r *runtime) leftover(held map[netip.Addr]bool) error {
	if !slices.ContainsFunc(r.ledger.sandboxes, func(s *served) bool { return !r.alive(s.id) }) {
		return nil
	}
	now, err := r.inventory()
	if err != nil {
		return err
	}
	r.ledger.made = r.ledger.remaining(now)
	for _, m := range r.ledger.made {
		if owner := r.namedOwner(m, held); owner != nil {
			return r.leak(m.item, owner)
		}
	}
	for _, m := range r.ledger.made {
		mayBeOwned := slices.ContainsFunc(m.by, func(s *served) bool { return r.alive(s.id) })
		if mayBeOwned || slices.ContainsFunc(inventory.AddressesIn(m.text), func(a netip.Addr) bool { return held[a] }) {
			continue
		}
		if r.trial == nil {
			if r.trial, err = r.runTrial(); err != nil {
				return fmt.Errorf("try the plugins on a copy of node/%s: %w", r.machine.Name(), err)
			}
		}
		if r.trial.madeForEach(m) {
			return r.leak(m.item, m.by...)
		}
	}
	return nil
}

// leak is the error for an item that was made for one of the owners.
func (r *runtime) leak(it item, owners ...*served) error {
	var ids []string
	for _, s := range owners {
		ids = append(ids, s.id)
	}
	slices.Sort(ids)
	err := fmt.Errorf("node/%s still has what a plugin made for the sandbox %s, which is gone: %s", r.machine.Name(), strings.Join(ids, " or "), steady(it.String()))
	return r.aboutSandboxes(err, ids...)
}
