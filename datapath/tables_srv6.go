package datapath

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"

	bpf "github.com/netchurn/netchurn/bpf/datapath"
	"github.com/netchurn/netchurn/datapath/sid"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
)

type srv6Tables struct {
	locators   seam.Table[LocatorKey, Locator]
	functions  seam.Table[FunctionKey, Function]
	vrfs       *kernel.MapTable[VRFKey, VRF, bpf.DatapathSidKey, bpf.DatapathVrf]
	vrfLinks   *vrfLinkTable
	remoteSIDs seam.Table[RemoteKey, RemoteSID]
	seg6Routes *seg6Table
}

func (t *srv6Tables) Locators() seam.Table[LocatorKey, Locator]     { return t.locators }
func (t *srv6Tables) Functions() seam.Table[FunctionKey, Function]  { return t.functions }
func (t *srv6Tables) VRFs() seam.Table[VRFKey, VRF]                 { return t.vrfs }
func (t *srv6Tables) VRFLinks() seam.Table[kernel.LinkKey, VRFLink] { return t.vrfLinks }
func (t *srv6Tables) RemoteSIDs() seam.Table[RemoteKey, RemoteSID]  { return t.remoteSIDs }
func (t *srv6Tables) Seg6Routes() seam.Table[Seg6Key, Seg6Route]    { return t.seg6Routes }

func (n *Node) openSRv6Tables() {
	n.srv6Tables = srv6Tables{
		locators:  newMapTable(n, Locators, n.objects.LocatorTable, setCodec[Locator](toLocatorKey, fromLocatorKey)),
		functions: newMapTable(n, Functions, n.objects.FunctionTable, setCodec[Function](toFunctionKey, fromFunctionKey)),
		vrfs: newMapTable(n, VRFs, n.objects.VrfTable, kernel.MapCodec[VRFKey, VRF, bpf.DatapathSidKey, bpf.DatapathVrf]{
			Key: toVRFKey, FromKey: fromVRFKey, Value: n.toVRF, FromValue: fromVRF,
		}),
		vrfLinks: newVRFLinkTable(n),
		remoteSIDs: newMapTable(n, RemoteSIDs, n.objects.RemoteSids, kernel.MapCodec[RemoteKey, RemoteSID, bpf.DatapathRemoteKey, bpf.DatapathAddr]{
			Key:     toRemoteKey,
			FromKey: func(k *bpf.DatapathRemoteKey) RemoteKey { return RemoteKey{Tag: k.Tag, IP: fromAddr(&k.Ip)} },
			Value: func(_ RemoteKey, v RemoteSID) (bpf.DatapathAddr, error) {
				return toAddr(v.SID), checkFamily("sid", v.SID, true)
			},
			FromValue: func(a *bpf.DatapathAddr) RemoteSID { return RemoteSID{SID: fromAddr(a)} },
		}),
		seg6Routes: &seg6Table{ns: n.machine},
	}
	n.resets = append(n.resets, n.seg6Routes.clear)
}

// setCodec is for a table whose rows have only a key.
func setCodec[V, K, MK any](key func(K) (MK, error), fromKey func(*MK) K) kernel.MapCodec[K, V, MK, uint8] {
	return kernel.MapCodec[K, V, MK, uint8]{
		Key:       key,
		FromKey:   fromKey,
		Value:     func(K, V) (uint8, error) { return 1, nil },
		FromValue: func(*uint8) (value V) { return value },
	}
}

func toSIDKey(block netip.Prefix, field uint16, fieldErr error) (bpf.DatapathSidKey, error) {
	addr := block.Addr().As16()
	return bpf.DatapathSidKey{Block: [6]byte(addr[:]), Field: field}, cmp.Or(sid.CheckBlock(block), fieldErr)
}

func blockOf(key *bpf.DatapathSidKey) netip.Prefix {
	var addr [16]byte
	copy(addr[:], key.Block[:])
	return netip.PrefixFrom(netip.AddrFrom16(addr), sid.BlockBits)
}

func toLocatorKey(k LocatorKey) (bpf.DatapathSidKey, error) {
	return toSIDKey(k.Block, k.Node, sid.CheckNode(int(k.Node)))
}

func fromLocatorKey(k *bpf.DatapathSidKey) LocatorKey {
	return LocatorKey{Block: blockOf(k), Node: k.Field}
}

func toFunctionKey(k FunctionKey) (bpf.DatapathSidKey, error) {
	var err error
	if k.Function != sid.EndDT46 {
		err = fmt.Errorf("%w function %d: the datapath has only End.DT46 (%d)", sid.ErrInvalid, k.Function, sid.EndDT46)
	}
	return toSIDKey(k.Block, uint16(k.Function), err)
}

func fromFunctionKey(k *bpf.DatapathSidKey) FunctionKey {
	return FunctionKey{Block: blockOf(k), Function: uint8(k.Field)}
}

func toVRFKey(k VRFKey) (bpf.DatapathSidKey, error) {
	return toSIDKey(k.Block, k.Argument, sid.CheckArgument(int(k.Argument)))
}

func fromVRFKey(k *bpf.DatapathSidKey) VRFKey { return VRFKey{Block: blockOf(k), Argument: k.Field} }

func (n *Node) toVRF(k VRFKey, v VRF) (bpf.DatapathVrf, error) {
	entry := bpf.DatapathVrf{Table: v.Table, Tag: v.Tag}
	if err := cmp.Or(checkTenantTable(v.Table), sid.CheckTag(v.Tag)); err != nil {
		return entry, err
	}
	old, err := n.vrfs.Get(k)
	if errors.Is(err, seam.ErrNotFound) {
		return entry, nil
	}
	if old.Tag == v.Tag {
		entry.Packets, entry.Bytes = old.Packets, old.Bytes
	}
	return entry, err
}

func fromVRF(e *bpf.DatapathVrf) VRF {
	return VRF{Table: e.Table, Tag: e.Tag, Packets: e.Packets, Bytes: e.Bytes}
}

func toRemoteKey(k RemoteKey) (bpf.DatapathRemoteKey, error) {
	return bpf.DatapathRemoteKey{Ip: toAddr(k.IP), Tag: k.Tag}, cmp.Or(checkAddr("ip", k.IP), sid.CheckTag(k.Tag))
}
