package datapath

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"net/netip"
	"time"

	"golang.org/x/sys/unix"

	bpf "github.com/netchurn/netchurn/bpf/datapath"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
)

var flowProtocols = map[string]uint64{"udp": unix.IPPROTO_UDP, "tcp": unix.IPPROTO_TCP, "icmp": unix.IPPROTO_ICMP}

// flowTable keeps the binding of each SNAT flow in step with its row.
type flowTable struct {
	*gatewayTables
	entries  kernel.Map[bpf.DatapathFlowKey, bpf.DatapathFlow]
	bindings kernel.Map[bpf.DatapathBindingKey, bpf.DatapathFlowKey]
}

// swap converts to and from network byte order. The objects are little-endian only.
func swap(port uint16) uint16 { return bits.ReverseBytes16(port) }

func (t *flowTable) toKey(k FlowKey) bpf.DatapathFlowKey {
	protocol := flowProtocols[k.Protocol]
	if protocol == unix.IPPROTO_ICMP && k.Private.Addr().Is6() {
		protocol = unix.IPPROTO_ICMPV6
	}
	return bpf.DatapathFlowKey{
		Private: toAddr(k.Private.Addr()), Remote: toAddr(k.Remote.Addr()), Port: t.names.ids[k.Port],
		PrivateNumber: swap(k.Private.Port()), RemoteNumber: swap(k.Remote.Port()), Protocol: protocol,
	}
}

func (t *flowTable) fromKey(k *bpf.DatapathFlowKey) FlowKey {
	return FlowKey{
		Port: t.names.byID[k.Port], Protocol: cmp.Or(keyOf(flowProtocols, k.Protocol), "icmp"),
		Private: netip.AddrPortFrom(fromAddr(&k.Private), swap(k.PrivateNumber)),
		Remote:  netip.AddrPortFrom(fromAddr(&k.Remote), swap(k.RemoteNumber)),
	}
}

func fromFlow(e *bpf.DatapathFlow) Flow {
	flow := Flow{
		Address: fromAddr(&e.External), ExternalPort: swap(e.ExternalNumber), Action: keyOf(natActions, e.Action),
		Opened: Outbound, Epoch: e.Epoch, LastSeen: time.Duration(e.LastSeen),
	}
	if e.Inbound {
		flow.Opened = Inbound
	}
	return flow
}

func bindingOf(k *bpf.DatapathFlowKey, e *bpf.DatapathFlow) bpf.DatapathBindingKey {
	return bpf.DatapathBindingKey{External: e.External, Protocol: uint32(k.Protocol), Number: uint32(e.ExternalNumber)}
}

func (t *flowTable) Get(k FlowKey) (Flow, error) {
	entry, err := t.entries.Get(t.toKey(k))
	if err != nil {
		return Flow{}, err
	}
	return fromFlow(&entry), nil
}

func (t *flowTable) List() (rows []seam.Row[FlowKey, Flow], err error) {
	err = t.entries.Each(func(k *bpf.DatapathFlowKey, e *bpf.DatapathFlow) {
		rows = append(rows, seam.Row[FlowKey, Flow]{Key: t.fromKey(k), Value: fromFlow(e)})
	})
	return rows, err
}

func checkFlow(k FlowKey, flow Flow) error {
	switch {
	case flowProtocols[k.Protocol] == 0:
		return fmt.Errorf("protocol %q is not udp, tcp or icmp", k.Protocol)
	case natActions[flow.Action] == 0 || flow.Action == NATDrop:
		return fmt.Errorf("action %q is not floating, ephemeral or snat", flow.Action)
	}
	ipv6 := k.Private.Addr().Is6()
	return cmp.Or(checkAddr("private", k.Private.Addr()), checkFamily("remote", k.Remote.Addr(), ipv6), checkFamily("address", flow.Address, ipv6))
}

func (t *flowTable) Put(k FlowKey, flow Flow) error {
	if err := checkFlow(k, flow); err != nil {
		return err
	}
	if err := t.names.enter(k.Port, ""); err != nil {
		return err
	}
	key := t.toKey(k)
	if err := t.delete(key); err != nil {
		return err
	}
	entry := bpf.DatapathFlow{
		External: toAddr(flow.Address), ExternalNumber: swap(flow.ExternalPort), Action: natActions[flow.Action],
		Inbound: flow.Opened == Inbound, Epoch: flow.Epoch, LastSeen: uint64(flow.LastSeen),
	}
	if err := t.entries.Put(key, entry); err != nil || flow.Action != SNAT {
		return err
	}
	return t.bindings.Put(bindingOf(&key, &entry), key)
}

func (t *flowTable) Delete(k FlowKey) error { return t.delete(t.toKey(k)) }

func (t *flowTable) delete(key bpf.DatapathFlowKey) error {
	entry, err := t.entries.Get(key)
	if errors.Is(err, seam.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	// An expired flow's port may be another's by now.
	binding := bindingOf(&key, &entry)
	if owner, err := t.bindings.Get(binding); err == nil && owner == key {
		if err := t.bindings.Delete(binding); err != nil {
			return err
		}
	}
	return t.entries.Delete(key)
}

func (t *flowTable) deletePort(id uint32) error {
	var keys []bpf.DatapathFlowKey
	err := t.entries.Each(func(k *bpf.DatapathFlowKey, _ *bpf.DatapathFlow) {
		if k.Port == id {
			keys = append(keys, *k)
		}
	})
	for _, key := range keys {
		err = errors.Join(err, t.delete(key))
	}
	return err
}
