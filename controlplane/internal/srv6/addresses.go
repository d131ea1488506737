package srv6

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/netchurn/netchurn/controlplane/internal/notfound"
	"github.com/netchurn/netchurn/controlplane/internal/srv6/api"
	"github.com/netchurn/netchurn/seam"
)

// assigner gives pods their addresses, one VPC at a time.
type assigner struct {
	client seam.Client
	pods   seam.Cache
	queue  seam.Queue
	books  map[string]*book
}

// book is the use of addresses under one VPC name. It is ahead of the cache: an
// address is entered before it is written, since a write may happen and still
// report failure.
type book struct {
	// given has an entry for the UID of every pod.
	given map[string][]netip.Addr
	held  map[netip.Addr]bool
	// named counts the pods that ask for an address, which no other pod gets.
	named map[netip.Addr]int
	// waiting holds the UIDs of the pods with no address, by name.
	waiting map[string]string
}

func startAssigner(p seam.Process) {
	a := &assigner{client: p.Client(), books: map[string]*book{}}
	a.queue = p.Queue("srv6-vpcs", a.reconcile)
	a.client.Watch(api.KindVPC, func(e seam.Event) { a.queue.Add(e.Latest().Name) })
	a.pods = a.client.Watch(seam.KindPod, a.onPod)
	a.pods.OnSynced(func() {
		for _, vpc := range sortedKeys(a.books) {
			a.queue.Add(vpc)
		}
	})
}

func (a *assigner) onPod(e seam.Event) {
	e = seam.WithoutFinished(e)
	replaced := e.Old == nil || e.New == nil || e.Old.UID != e.New.UID
	if replaced && api.InVPC(e.Old) {
		a.forget(e.Old)
	}
	if replaced && api.InVPC(e.New) {
		a.enter(e.New)
	}
}

func (a *assigner) enter(pod *seam.Object) {
	b := a.books[vpcOf(pod)]
	if b == nil {
		b = &book{map[string][]netip.Addr{}, map[netip.Addr]bool{}, map[netip.Addr]int{}, map[string]string{}}
		a.books[vpcOf(pod)] = b
	}
	for _, addr := range seam.Spec[api.PodSpec](pod).Addresses() {
		b.named[addr]++
	}
	assigned := seam.Status[api.PodStatus](pod).Addresses()
	b.give(pod.UID, assigned)
	if len(assigned) == 0 {
		b.waiting[pod.Name] = pod.UID
		a.queue.Add(vpcOf(pod))
	}
}

func (a *assigner) forget(pod *seam.Object) {
	b := a.books[vpcOf(pod)]
	for _, addr := range seam.Spec[api.PodSpec](pod).Addresses() {
		if b.named[addr]--; b.named[addr] == 0 {
			delete(b.named, addr)
		}
	}
	b.give(pod.UID, nil)
	delete(b.given, pod.UID)
	delete(b.waiting, pod.Name)
	if len(b.given) == 0 {
		delete(a.books, vpcOf(pod))
	} else if len(b.waiting) > 0 {
		a.queue.Add(vpcOf(pod))
	}
}

func (b *book) give(uid string, addrs []netip.Addr) {
	for _, addr := range b.given[uid] {
		delete(b.held, addr)
	}
	b.given[uid] = addrs
	for _, addr := range addrs {
		b.held[addr] = true
	}
}

func (a *assigner) reconcile(name string) error {
	vpc, err := admitVPC(a.client, name)
	if err != nil {
		return fmt.Errorf("admit vpc/%s: %w", name, err)
	}
	b := a.books[name]
	if b == nil || vpc == nil || !a.pods.Synced() || !seam.Spec[api.VPCSpec](vpc).Valid() {
		return nil
	}
	for _, pod := range sortedKeys(b.waiting) {
		if err := a.assign(b, seam.Spec[api.VPCSpec](vpc), pod); err != nil {
			return fmt.Errorf("assign addresses to pod/%s: %w", pod, err)
		}
	}
	return nil
}

func (a *assigner) assign(b *book, vpc api.VPCSpec, name string) error {
	uid := b.waiting[name]
	pod, err := seam.Mutate(a.client, seam.KindPod, name, func(pod *seam.Object) *seam.Object {
		old := seam.Status[api.PodStatus](pod)
		if pod.UID != uid || len(old.Addresses()) > 0 {
			return nil
		}
		unwritten := b.given[uid]
		b.give(uid, nil)
		status := b.choose(vpc, seam.Spec[api.PodSpec](pod))
		b.give(uid, status.Addresses())
		if slices.ContainsFunc(unwritten, func(addr netip.Addr) bool { return !b.held[addr] }) {
			// An earlier pod of this round may have been refused for want of it.
			a.queue.Add(vpcOf(pod))
		}
		if status == old {
			return nil
		}
		return seam.WithStatus(pod, status)
	})
	if len(seam.Status[api.PodStatus](pod).Addresses()) > 0 {
		delete(b.waiting, name)
	}
	return notfound.Ignore(err)
}

// choose finds an address in each of the VPC's families, or says why it cannot.
func (b *book) choose(vpc api.VPCSpec, pod api.PodSpec) api.PodStatus {
	var chosen [2]netip.Addr
	for i, family := range []int{4, 6} {
		addr := pod.Named(family)
		switch {
		case addr.IsValid() && !vpc.Contains(addr):
			return api.PodStatus{Unassigned: api.AddressOutsideVPC}
		case b.held[addr]:
			return api.PodStatus{Unassigned: api.AddressInUse}
		case !addr.IsValid() && vpc.Has(family):
			addr = vpc.Free(family, func(a netip.Addr) bool { return b.held[a] || b.named[a] > 0 })
			if !addr.IsValid() {
				return api.PodStatus{Unassigned: api.SubnetExhausted}
			}
		}
		chosen[i] = addr
	}
	return api.PodStatus{AssignedIP: chosen[0], AssignedIPv6: chosen[1]}
}
