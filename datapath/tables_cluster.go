package datapath

import (
	"errors"
	"fmt"

	bpf "github.com/netchurn/netchurn/bpf/datapath"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
)

type clusterTables struct {
	localPods   *localPodTable
	endpoints   seam.Table[AddrKey, Endpoint]
	nodeIDs     seam.Table[AddrKey, NodeID]
	encryptKeys seam.Table[NodeIDKey, EncryptKey]
}

func (t *clusterTables) LocalPods() seam.Table[AddrKey, LocalPod]       { return t.localPods }
func (t *clusterTables) Endpoints() seam.Table[AddrKey, Endpoint]       { return t.endpoints }
func (t *clusterTables) NodeIDs() seam.Table[AddrKey, NodeID]           { return t.nodeIDs }
func (t *clusterTables) EncryptKeys() seam.Table[NodeIDKey, EncryptKey] { return t.encryptKeys }

var errNodeIDZero = errors.New("node ID 0 stands for none")

func (n *Node) openClusterTables() {
	n.clusterTables = clusterTables{
		localPods: newLocalPodTable(n),
		endpoints: newMapTable(n, Endpoints, n.objects.Endpoints, addrCodec(toEndpoint,
			func(e *bpf.DatapathEndpoint) Endpoint { return Endpoint{Node: fromAddr(&e.Node), NodeID: e.NodeId} })),
		nodeIDs: newMapTable(n, NodeIDs, n.objects.NodeIds, addrCodec(
			func(_ AddrKey, v NodeID) (uint16, error) { return toNodeID(v.ID) },
			func(id *uint16) NodeID { return NodeID{ID: *id} })),
		encryptKeys: newMapTable(n, EncryptKeys, n.objects.EncryptKeys, kernel.MapCodec[NodeIDKey, EncryptKey, uint16, uint8]{
			Key:       func(k NodeIDKey) (uint16, error) { return toNodeID(k.ID) },
			FromKey:   func(id *uint16) NodeIDKey { return NodeIDKey{ID: *id} },
			Value:     toEncryptKey,
			FromValue: func(key *uint8) EncryptKey { return EncryptKey{Key: *key} },
		}),
	}
}

func addrCodec[V, MV any](value func(AddrKey, V) (MV, error), fromValue func(*MV) V) kernel.MapCodec[AddrKey, V, bpf.DatapathAddr, MV] {
	return kernel.MapCodec[AddrKey, V, bpf.DatapathAddr, MV]{
		Key:       func(k AddrKey) (bpf.DatapathAddr, error) { return toAddr(k.IP), checkAddr("ip", k.IP) },
		FromKey:   func(a *bpf.DatapathAddr) AddrKey { return AddrKey{IP: fromAddr(a)} },
		Value:     value,
		FromValue: fromValue,
	}
}

func toEndpoint(k AddrKey, v Endpoint) (bpf.DatapathEndpoint, error) {
	return bpf.DatapathEndpoint{Node: toAddr(v.Node), NodeId: v.NodeID}, checkFamily("node", v.Node, k.IP.Is6())
}

func toNodeID(id uint16) (uint16, error) {
	if id == 0 {
		return 0, errNodeIDZero
	}
	return id, nil
}

func toEncryptKey(_ NodeIDKey, v EncryptKey) (uint8, error) {
	if v.Key > MaxKey {
		return 0, fmt.Errorf("key index %d is above %d", v.Key, MaxKey)
	}
	return v.Key, nil
}
