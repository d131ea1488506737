package srv6

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"

	"github.com/netchurn/netchurn/controlplane/internal/notfound"
	"github.com/netchurn/netchurn/controlplane/internal/srv6/api"
	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/datapath/sid"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
)

// attachment is all that a pod's rows, status and advertisement follow from.
// ADD, CHECK and the sweep derive them through the same methods.
type attachment struct {
	pod *seam.Object
	numbers
	tag uint64
	// nodeID is 0 if the node has no valid one.
	nodeID int
}

func (t attachment) link() kernel.LinkKey { return kernel.LinkKey{Name: sandboxOf(t.pod)} }

func (t attachment) addresses() []netip.Addr { return seam.Status[api.PodStatus](t.pod).Addresses() }

func (t attachment) route(addr netip.Addr) kernel.RouteKey {
	return kernel.RouteKey{Table: t.table, To: netip.PrefixFrom(addr, addr.BitLen())}
}

func (t attachment) vrf() datapath.VRF { return datapath.VRF{Table: t.table, Tag: t.tag} }

// nodeID returns the node's field in its SIDs, or 0 if it has no valid one.
func (a *agent) nodeID(node *seam.Object) int {
	id := api.SRv6ID(node)
	if a.bugs.On(BugNodeIDWraps) {
		id = int(uint16(id))
	}
	if sid.CheckNode(id) != nil {
		return 0
	}
	return id
}

func (a *agent) vrfKey(argument int) datapath.VRFKey {
	return datapath.VRFKey{Block: a.config.Block, Argument: uint16(argument)}
}

func (a *agent) vrfLink(t attachment) datapath.VRFLink {
	tag := t.tag
	if a.bugs.On(BugTenantTagUnchecked) {
		tag = 0
	}
	// With no valid ID the node sends from node 0, which is nobody's locator.
	source, _ := sid.Source(a.config.Block, max(t.nodeID, 1), tag)
	if t.nodeID == 0 {
		b := source.As16()
		b[7] = 0
		source = netip.AddrFrom16(b)
	}
	status := seam.Status[api.PodStatus](t.pod)
	return datapath.VRFLink{
		IP: status.AssignedIP, IPv6: status.AssignedIPv6, Table: t.table, Tag: t.tag, Source: source,
		Type: cmp.Or(seam.Spec[api.PodSpec](t.pod).Interface, "veth"),
	}
}

// status has no SID if the node has no valid ID.
func (a *agent) status(t attachment) api.PodStatus {
	status := seam.Status[api.PodStatus](t.pod)
	status.SID, _ = sid.New(a.config.Block, t.nodeID, t.argument)
	status.Tag, status.Argument, status.Table = t.tag, t.argument, t.table
	return status
}

// row is one row as it should be.
type row struct {
	name  func() string
	holds func() (bool, error)
	put   func() error
}

func rowLike[K seam.Key[K], V any](a *agent, name seam.TableName[K, V], key K, want V, same func(got, want V) bool) row {
	table := name.On(a.tables)
	return row{
		name: func() string { return fmt.Sprintf("%s[%s]", name, key) },
		holds: func() (bool, error) {
			got, err := table.Get(key)
			return err == nil && same(got, want), notfound.Ignore(err)
		},
		put: func() error { return table.Put(key, want) },
	}
}

func rowOf[K seam.Key[K], V comparable](a *agent, name seam.TableName[K, V], key K, want V) row {
	return rowLike(a, name, key, want, func(got, want V) bool { return got == want })
}

// ensure writes the rows that are missing or wrong.
func ensure(rows ...row) error {
	for _, r := range rows {
		holds, err := r.holds()
		if err == nil && !holds {
			err = r.put()
		}
		if err != nil {
			return fmt.Errorf("write %s: %w", r.name(), err)
		}
	}
	return nil
}

// prune deletes the rows of a table that are not to be kept.
func prune[K seam.Key[K], V any](a *agent, name seam.TableName[K, V], keep func(K, V) bool) error {
	table := name.On(a.tables)
	rows, err := table.List()
	if err != nil {
		return fmt.Errorf("list %s: %w", name, err)
	}
	for _, r := range rows {
		if keep(r.Key, r.Value) {
			continue
		}
		if err := table.Delete(r.Key); err != nil {
			return fmt.Errorf("delete %s[%s]: %w", name, r.Key, err)
		}
	}
	return nil
}

func (a *agent) locatorKey(nodeID int) datapath.LocatorKey {
	return datapath.LocatorKey{Block: a.config.Block, Node: uint16(nodeID)}
}

func (a *agent) functionKey() datapath.FunctionKey {
	return datapath.FunctionKey{Block: a.config.Block, Function: sid.EndDT46}
}

func (a *agent) nodeRows(nodeID int) []row {
	if nodeID == 0 {
		return nil
	}
	return []row{
		rowOf(a, datapath.Functions, a.functionKey(), datapath.Function{}),
		rowOf(a, datapath.Locators, a.locatorKey(nodeID), datapath.Locator{}),
	}
}

func (a *agent) vrfRow(t attachment) row {
	return rowLike(a, datapath.VRFs, a.vrfKey(t.argument), t.vrf(), datapath.VRF.SameTenant)
}

// linkRows puts vrf_links before the routes, so that a table with routes in it
// always shows as being in use.
func (a *agent) linkRows(t attachment) []row {
	member := a.vrfLink(t)
	link := kernel.Link{Type: member.Type, IP: member.IP, IPv6: member.IPv6, MTU: kernel.PodMTU}
	rows := []row{
		rowLike(a, kernel.Links, t.link(), link, func(got, want kernel.Link) bool {
			got.Type, got.MTU = cmp.Or(got.Type, "veth"), cmp.Or(got.MTU, kernel.PodMTU)
			return got == want
		}),
		rowOf(a, datapath.VRFLinks, t.link(), member),
	}
	for _, addr := range t.addresses() {
		rows = append(rows,
			rowOf(a, kernel.Routes, t.route(addr), kernel.Route{Link: t.link().Name}),
			rowOf(a, kernel.Neighbors, kernel.NeighborKey{Link: t.link().Name, IP: addr}, kernel.Neighbor{}))
	}
	return rows
}

// report writes the node's part of a pod's status, if the sandbox is still the pod's.
func (a *agent) report(pod, sandbox string, want api.PodStatus) error {
	_, err := seam.Mutate(a.client, seam.KindPod, pod, func(pod *seam.Object) *seam.Object {
		old := seam.Status[api.PodStatus](pod)
		status := old
		status.SID, status.Tag, status.Argument, status.Table = want.SID, want.Tag, want.Argument, want.Table
		if sandboxOf(pod) != sandbox || status == old {
			return nil
		}
		return seam.WithStatus(pod, status)
	})
	if notfound.Ignore(err) != nil {
		return fmt.Errorf("write status of pod/%s: %w", pod, err)
	}
	return nil
}

// advertisement returns what should be advertised in place of old, which may be
// nil. It has no SID if nothing should.
func (a *agent) advertisement(t attachment, old *seam.Object) api.AdvertisementSpec {
	status := a.status(t)
	return api.AdvertisementSpec{
		Pod: t.pod.Name, VPC: vpcOf(t.pod), Tag: t.tag, IP: status.AssignedIP, IPv6: status.AssignedIPv6, SID: status.SID,
		Serial: cmp.Or(seam.Spec[api.AdvertisementSpec](old).Serial, t.pod.ResourceVersion),
	}
}

func (a *agent) advertised(t attachment, ad *seam.Object) bool {
	want := a.advertisement(t, ad)
	if !want.SID.IsValid() {
		return ad == nil
	}
	return seam.Spec[api.AdvertisementSpec](ad) == want
}

// advertise replaces old, which may be nil, unless it is right.
func (a *agent) advertise(t attachment, old *seam.Object) (err error) {
	want := a.advertisement(t, old)
	switch {
	case a.advertised(t, old):
	case !want.SID.IsValid():
		err = remove(a.client, old)
	case old == nil:
		// If another writer came first, its event has the agent compare it.
		ad := &seam.Object{Kind: api.KindAdvertisement, Name: t.link().Name, Labels: onNode(a.node)}
		_, err = a.client.Create(seam.WithSpec(ad, want))
		if errors.Is(err, seam.ErrExists) {
			return nil
		}
	default:
		_, err = a.client.Update(seam.WithSpec(old, want))
	}
	if err != nil {
		return fmt.Errorf("advertise %s: %w", t.link(), err)
	}
	return nil
}
