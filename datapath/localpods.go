package datapath

import (
	"errors"

	bpf "github.com/netchurn/netchurn/bpf/datapath"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
)

// localPodTable knows the rows of each link, so that a link that comes or goes does
// not cost a listing of the whole map.
type localPodTable struct {
	*kernel.MapTable[AddrKey, LocalPod, bpf.DatapathAddr, bpf.DatapathLocalPod]
	node *Node
	// onLink has the keys that were put with each link. Some may have been deleted or
	// given to another link since, and relink drops those.
	onLink map[string]map[bpf.DatapathAddr]bool
}

func newLocalPodTable(n *Node) *localPodTable {
	t := &localPodTable{node: n, onLink: map[string]map[bpf.DatapathAddr]bool{}}
	t.MapTable = newMapTable(n, LocalPods, n.objects.LocalPods, addrCodec(n.toLocalPod,
		func(e *bpf.DatapathLocalPod) LocalPod { return LocalPod{Link: fromLinkName(&e.Link)} }))
	n.resets = append(n.resets, func() error {
		clear(t.onLink)
		return nil
	})
	return t
}

func (n *Node) toLocalPod(_ AddrKey, v LocalPod) (bpf.DatapathLocalPod, error) {
	iface, err := n.podLink(v.Link)
	if err != nil {
		return bpf.DatapathLocalPod{}, err
	}
	name, err := toLinkName(v.Link)
	return bpf.DatapathLocalPod{Ifindex: uint32(iface.Index), Macs: toPeer(iface), Link: name}, err
}

func (t *localPodTable) Put(key AddrKey, value LocalPod) error {
	if err := t.MapTable.Put(key, value); err != nil {
		return err
	}
	t.note(value.Link, toAddr(key.IP))
	return nil
}

func (t *localPodTable) note(link string, key bpf.DatapathAddr) {
	if t.onLink[link] == nil {
		t.onLink[link] = map[bpf.DatapathAddr]bool{}
	}
	t.onLink[link][key] = true
}

// adopt binds the rows that were found in a pinned map.
func (t *localPodTable) adopt() error {
	err := t.Entries.Each(func(key *bpf.DatapathAddr, pod *bpf.DatapathLocalPod) { t.note(fromLinkName(&pod.Link), *key) })
	for link := range t.onLink {
		err = errors.Join(err, t.relink(link))
	}
	return err
}

// relink binds the link's rows to its interface. Without one, their ifindex is 0.
func (t *localPodTable) relink(link string) error {
	iface, _ := t.node.podLink(link)
	var errs []error
	for key := range t.onLink[link] {
		switch pod, err := t.Entries.Get(key); {
		case err != nil && !errors.Is(err, seam.ErrNotFound):
			errs = append(errs, err)
		case err != nil || fromLinkName(&pod.Link) != link:
			delete(t.onLink[link], key)
		default:
			pod.Ifindex, pod.Macs = uint32(iface.Index), toPeer(iface)
			errs = append(errs, t.Entries.Put(key, pod))
		}
	}
	if len(t.onLink[link]) == 0 {
		delete(t.onLink, link)
	}
	return errors.Join(errs...)
}
