package usercni

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

// ledger is what the plugins have made on one machine. The kernel does not say whom
// an item is for, so the ledger notes which call it appeared in.
type ledger struct {
	// sandboxes are all that have had a call, oldest first.
	sandboxes []*served
	// made are the items that appeared during a call, and were there after the last one.
	made []madeItem
}

// served is a sandbox that the plugins have been called for.
type served struct {
	id, pod string
	addrs   []netip.Addr
	// added means that an ADD has succeeded.
	added bool
	// items are all that its calls have made, and shapes are theirs.
	items  map[item]bool
	shapes map[string]bool
}

type madeItem struct {
	item
	by *served
}

func (l *ledger) sandbox(call seam.Call) *served {
	if i := slices.IndexFunc(l.sandboxes, func(s *served) bool { return s.id == call.Sandbox }); i >= 0 {
		return l.sandboxes[i]
	}
	s := &served{id: call.Sandbox, pod: call.Pod.Name, items: map[item]bool{}, shapes: map[string]bool{}}
	l.sandboxes = append(l.sandboxes, s)
	return s
}

// note takes the inventories from before and after a call.
func (l *ledger) note(s *served, before, after []item) {
	l.made = l.remaining(before)
	old := count(before)
	for _, it := range after {
		if old[it]--; old[it] < 0 {
			l.made = append(l.made, madeItem{it, s})
			s.items[it], s.shapes[shapeOf(it, s)] = true, true
		}
	}
	// Of equal items, a DEL has removed that of its own sandbox.
	l.made = slices.DeleteFunc(l.made, func(m madeItem) bool {
		if m.by != s || old[m.item] <= 0 {
			return false
		}
		old[m.item]--
		return true
	})
	l.made = l.remaining(after)
}

// remaining returns the items that the plugins made and an inventory still has.
func (l *ledger) remaining(now []item) (kept []madeItem) {
	left := count(now)
	for _, m := range l.made {
		if left[m.item]--; left[m.item] >= 0 {
			kept = append(kept, m)
		}
	}
	return kept
}

func count(items []item) map[item]int {
	counts := map[item]int{}
	for _, it := range items {
		counts[it]++
	}
	return counts
}

var (
	numbers = regexp.MustCompile(`[0-9a-fA-F]*[0-9][0-9a-fA-F]*`)
	hash    = regexp.MustCompile(`[0-9a-f]{8}`)
	words   = regexp.MustCompile(`[0-9A-Za-z]+`)
	// addressLike matches more than addresses, so a match must be parsed.
	addressLike = regexp.MustCompile(`(?:\d+\.){3}\d+(?:/\d+)?|[0-9a-f]*:[0-9a-f]*:[0-9a-f:]*(?:/\d+)?`)
)

// shapeOf is an item's text without what varies from one sandbox to the next.
func shapeOf(it item, s *served) string {
	text := strings.ReplaceAll(it.text, s.id, "0")
	text = regexp.MustCompile(`(^|[\W_])`+regexp.QuoteMeta(s.pod)+`($|[\W_])`).ReplaceAllString(text, "${1}0${2}")
	return it.kind + " " + numbers.ReplaceAllString(text, "0")
}

// addressesIn returns the single addresses in a text, and not its networks.
func addressesIn(text string) (addrs []netip.Addr) {
	for _, match := range addressLike.FindAllString(text, -1) {
		if prefix, err := netip.ParsePrefix(match); err == nil && prefix.IsSingleIP() {
			addrs = append(addrs, prefix.Addr())
		} else if addr, err := netip.ParseAddr(match); err == nil {
			addrs = append(addrs, addr)
		}
	}
	return addrs
}

// hasWords reports whether a text has the words of a name in a row, whatever parts them.
func hasWords(text, name string) bool {
	spaced := func(s string) string { return " " + strings.Join(words.FindAllString(s, -1), " ") + " " }
	return strings.Contains(spaced(text), spaced(name))
}

// leakSearch decides whether items were for sandboxes that are gone.
type leakSearch struct {
	*ledger
	alive func(id string) bool
	// held are the addresses of the cluster's live sandboxes.
	held map[netip.Addr]bool
}

// owner returns the sandbox that an item is left over from, or nil.
func (l leakSearch) owner(m madeItem) *served {
	if !l.alive(m.by.id) && namesSandbox(m.item, m.by) {
		return m.by
	}
	addrs := addressesIn(m.text)
	for _, s := range slices.Backward(l.sandboxes) {
		if !l.alive(s.id) && slices.ContainsFunc(addrs, func(a netip.Addr) bool { return !l.held[a] && slices.Contains(s.addrs, a) }) {
			return s
		}
	}
	if l.alive(m.by.id) || m.shared || slices.ContainsFunc(addrs, func(a netip.Addr) bool { return l.held[a] }) || !l.madeForEach(m) {
		return nil
	}
	return m.by
}

func namesSandbox(it item, s *served) bool {
	// A name may have the ID right after a prefix, but a digit after it makes it another ID.
	_, rest, found := strings.Cut(it.text, s.id)
	return found && (rest == "" || rest[0] < '0' || rest[0] > '9') || it.name != "" && hasWords(it.name, s.id)
}

// madeForEach tells what the plugins make for each sandbox from what the first ADD
// sets up for all. Other sandboxes show which it is. If there have been none, only
// a name that has the pod's name or a hash in it does.
func (l leakSearch) madeForEach(m madeItem) bool {
	shape, others := shapeOf(m.item, m.by), false
	for _, s := range l.sandboxes {
		if s == m.by || !s.added {
			continue
		}
		if others = true; s.shapes[shape] && l.distinct(m, s) {
			return true
		}
	}
	return !others && (m.kind == "link" && hasWords(m.name, m.by.pod) || hash.MatchString(m.name))
}

// distinct is false if the other sandbox's call merely made the same item again,
// after it had been removed.
func (l leakSearch) distinct(m madeItem, other *served) bool {
	return !other.items[m.item] || slices.ContainsFunc(l.made, func(o madeItem) bool { return o.by == other && o.item == m.item })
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
	search := leakSearch{&r.ledger, r.alive, held}
	for _, m := range r.ledger.made {
		if owner := search.owner(m); owner != nil {
			return fmt.Errorf("node/%s still has what a plugin made for the sandbox %s, which is gone: %s", r.machine.Name(), owner.id, steady(m.String()))
		}
	}
	return nil
}
