package datapath

import (
	"cmp"
	"errors"
	"fmt"

	bpf "github.com/netchurn/netchurn/bpf/datapath"
	"github.com/netchurn/netchurn/datapath/sid"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
)

// Relink must be called when the named link has come or gone. Programs know
// links by ifindex, and the interface of a link that has gone will serve another
// sandbox, so the link's rows are bound to its interface afresh, or to none.
func (n *Node) Relink(link string) error {
	err := errors.Join(n.localPods.relink(link), n.vrfLinks.relink(link), n.ports.relink(link))
	if err != nil {
		return fmt.Errorf("bind the rows of link %s: %w", link, err)
	}
	return nil
}

// relinkAll binds the rows that were found in pinned maps.
func (n *Node) relinkAll() error {
	rows, err := n.vrfLinks.List()
	for _, row := range rows {
		err = errors.Join(err, n.vrfLinks.relink(row.Key.Name))
	}
	return errors.Join(err, n.localPods.adopt())
}

// vrfLinkTable keeps its rows by link name, and a copy of each by ifindex for
// the programs, for as long as its link exists.
type vrfLinkTable struct {
	*kernel.MapTable[kernel.LinkKey, VRFLink, bpf.DatapathLinkName, bpf.DatapathVrfLink]
	node        *Node
	attachments kernel.Map[uint32, bpf.DatapathAttachment]
	// bound is the key in attachments of each link that has one.
	bound map[string]uint32
}

func newVRFLinkTable(n *Node) *vrfLinkTable {
	t := &vrfLinkTable{node: n, bound: map[string]uint32{}}
	soleWriter(&t.attachments, n.objects.Attachments)
	t.MapTable = newMapTable(n, VRFLinks, n.objects.VrfLinks, kernel.MapCodec[kernel.LinkKey, VRFLink, bpf.DatapathLinkName, bpf.DatapathVrfLink]{
		Key:       func(k kernel.LinkKey) (bpf.DatapathLinkName, error) { return toLinkName(k.Name) },
		FromKey:   func(name *bpf.DatapathLinkName) kernel.LinkKey { return kernel.LinkKey{Name: fromLinkName(name)} },
		Value:     n.toVRFLink,
		FromValue: fromVRFLink,
	})
	n.resets = append(n.resets, func() error {
		clear(t.bound)
		return t.attachments.Clear()
	})
	return t
}

func (t *vrfLinkTable) Put(key kernel.LinkKey, value VRFLink) error {
	if err := t.MapTable.Put(key, value); err != nil {
		return err
	}
	return rowError("put", VRFLinks, key, errors.Join(t.relink(key.Name), t.node.ports.relink(key.Name)))
}

func (t *vrfLinkTable) Delete(key kernel.LinkKey) error {
	if err := errors.Join(t.unbind(key.Name), t.node.ports.relink(key.Name)); err != nil {
		return rowError("delete", VRFLinks, key, err)
	}
	return t.MapTable.Delete(key)
}

func (t *vrfLinkTable) relink(link string) error {
	iface, linkErr := t.node.podLink(link)
	name, nameErr := toLinkName(link)
	if linkErr != nil || nameErr != nil {
		return t.unbind(link)
	}
	ifindex := uint32(iface.Index)
	if t.bound[link] != ifindex {
		if err := t.unbind(link); err != nil {
			return err
		}
	}
	row, err := t.Entries.Get(name)
	if errors.Is(err, seam.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	row.Attachment.Tap = iface.Tap
	t.bound[link] = ifindex
	return t.attachments.Put(ifindex, row.Attachment)
}

func (t *vrfLinkTable) unbind(link string) error {
	ifindex, ok := t.bound[link]
	if !ok {
		return nil
	}
	delete(t.bound, link)
	return t.attachments.Delete(ifindex)
}

func linkType(tap bool) string {
	if tap {
		return "tap"
	}
	return "veth"
}

func (n *Node) toVRFLink(k kernel.LinkKey, v VRFLink) (bpf.DatapathVrfLink, error) {
	iface, err := n.podLink(k.Name)
	if actual := linkType(iface.Tap); err == nil && v.Type != "" && v.Type != actual {
		err = fmt.Errorf("the link is a %s, not a %s", actual, v.Type)
	}
	entry := bpf.DatapathVrfLink{
		Attachment: bpf.DatapathAttachment{
			Ipv4: toAddr(v.IP), Ipv6: toAddr(v.IPv6), Source: toAddr(v.Source), Tag: v.Tag, Table: v.Table, Tap: iface.Tap,
		},
		Typed: v.Type != "",
	}
	return entry, cmp.Or(err,
		checkOptionalFamily("ip", v.IP, false), checkOptionalFamily("ipv6", v.IPv6, true),
		checkFamily("source", v.Source, true), checkTenantTable(v.Table), sid.CheckTag(v.Tag))
}

func fromVRFLink(e *bpf.DatapathVrfLink) VRFLink {
	a := &e.Attachment
	v := VRFLink{IP: fromAddr(&a.Ipv4), IPv6: fromAddr(&a.Ipv6), Table: a.Table, Tag: a.Tag, Source: fromAddr(&a.Source)}
	if e.Typed {
		v.Type = linkType(a.Tap)
	}
	return v
}
