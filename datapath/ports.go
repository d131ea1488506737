package datapath

import (
	"errors"
	"fmt"

	bpf "github.com/netchurn/netchurn/bpf/datapath"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
)

// portTable keeps its rows by number, and indexes for the programs those whose
// link is attached to a tenant.
type portTable struct {
	node     *Node
	entries  kernel.Map[uint32, bpf.DatapathPort]
	byLink   kernel.Map[uint32, uint32]
	byTenant kernel.Map[uint64, uint32]
	// onLink is the port whose row names each link.
	onLink   map[string]uint32
	attached map[uint32]attachedPort
	// diversions holds each port's routes whose target is an address.
	diversions map[uint32]map[bpf.DatapathRouteKey]bool
}

type attachedPort struct {
	ifindex uint32
	tenant  uint64
}

func fromPort(e *bpf.DatapathPort) Port { return Port{Link: fromLinkName(&e.Link), Epoch: e.Epoch} }

func (t *portTable) Get(key PortKey) (Port, error) {
	entry, err := t.entries.Get(t.node.names.ids[key.Port])
	return fromPort(&entry), err
}

func (t *portTable) List() (rows []seam.Row[PortKey, Port], err error) {
	err = t.entries.Each(func(id *uint32, e *bpf.DatapathPort) {
		rows = append(rows, seam.Row[PortKey, Port]{Key: PortKey{t.node.names.byID[*id]}, Value: fromPort(e)})
	})
	return rows, err
}

func (t *portTable) Put(key PortKey, value Port) error {
	link, err := toLinkName(value.Link)
	if err != nil {
		return err
	}
	if value.Link == "" {
		return errors.New("link is not set")
	}
	if owner, taken := t.onLink[value.Link]; taken {
		if name := t.node.names.byID[owner]; name != key.Port {
			return fmt.Errorf("link %s: %w, as port %s", value.Link, seam.ErrExists, name)
		}
		return nil
	}
	if err := t.node.names.enter(key.Port, ""); err != nil {
		return err
	}
	if err := t.Delete(key); err != nil && !errors.Is(err, seam.ErrNotFound) {
		return err
	}
	id := t.node.names.ids[key.Port]
	if err := t.entries.Put(id, bpf.DatapathPort{Id: id, Epoch: 1, Link: link}); err != nil {
		return err
	}
	t.onLink[value.Link] = id
	return t.relink(value.Link)
}

func (t *portTable) Delete(key PortKey) error {
	id := t.node.names.ids[key.Port]
	entry, err := t.entries.Get(id)
	if err != nil {
		return err
	}
	delete(t.onLink, fromLinkName(&entry.Link))
	return errors.Join(t.attach(id, attachedPort{}), t.entries.Delete(id), t.node.flows.deletePort(id))
}

func (t *portTable) update(id uint32, change func(*bpf.DatapathPort)) error {
	entry, err := t.entries.Get(id)
	if errors.Is(err, seam.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	change(&entry)
	return t.entries.Put(id, entry)
}

// raiseEpoch must follow the write of a rule, so that no flow is cached under
// the new epoch by the old rules.
func (t *portTable) raiseEpoch(id uint32) error {
	return t.update(id, func(e *bpf.DatapathPort) { e.Epoch++ })
}

// relink follows a change of the link's attachment.
func (t *portTable) relink(link string) error {
	id, ok := t.onLink[link]
	if !ok {
		return nil
	}
	ifindex, ok := t.node.vrfLinks.bound[link]
	if !ok {
		return t.attach(id, attachedPort{})
	}
	attachment, err := t.node.vrfLinks.attachments.Get(ifindex)
	if err != nil {
		return err
	}
	return t.attach(id, attachedPort{ifindex, attachment.Tag})
}

// attach with the zero value detaches.
func (t *portTable) attach(id uint32, to attachedPort) (err error) {
	from := t.attached[id]
	if from == to {
		return nil
	}
	if from.ifindex != 0 {
		delete(t.attached, id)
		err = errors.Join(t.byLink.Delete(from.ifindex), t.elect(from.tenant))
	}
	if to.ifindex != 0 {
		t.attached[id] = to
		err = errors.Join(err, t.byLink.Put(to.ifindex, id), t.elect(to.tenant))
	}
	return errors.Join(err, t.update(id, func(e *bpf.DatapathPort) { e.Ifindex = to.ifindex }))
}

// noteRoute follows the write of a route, which now diverts to an address or does not.
func (t *portTable) noteRoute(key bpf.DatapathRouteKey, diverts bool) error {
	routes := t.diversions[key.Port]
	switch {
	case routes[key] == diverts:
		return nil
	case routes == nil:
		t.diversions[key.Port] = map[bpf.DatapathRouteKey]bool{key: true}
	case diverts:
		routes[key] = true
	case len(routes) > 1:
		delete(routes, key)
	default:
		delete(t.diversions, key.Port)
	}
	if port, ok := t.attached[key.Port]; ok {
		return t.elect(port.tenant)
	}
	return nil
}

// elect lets the lowest-numbered port that diverts any traffic speak for its
// tenant's routes.
func (t *portTable) elect(tenant uint64) error {
	var lowest uint32
	for id, port := range t.attached {
		if port.tenant == tenant && t.diversions[id] != nil && (lowest == 0 || id < lowest) {
			lowest = id
		}
	}
	if lowest == 0 {
		return t.byTenant.Delete(tenant)
	}
	return t.byTenant.Put(tenant, lowest)
}

func (t *portTable) adopt() error {
	err := t.entries.Each(func(id *uint32, e *bpf.DatapathPort) { t.onLink[fromLinkName(&e.Link)] = *id })
	for link, id := range t.onLink {
		if _, bound := t.node.vrfLinks.bound[link]; !bound {
			err = errors.Join(err, t.update(id, func(e *bpf.DatapathPort) { e.Ifindex = 0 }))
		}
		err = errors.Join(err, t.relink(link))
	}
	return err
}

func (t *portTable) clear() error {
	clear(t.onLink)
	clear(t.attached)
	clear(t.diversions)
	return errors.Join(t.byLink.Clear(), t.byTenant.Clear(), t.entries.Clear())
}
