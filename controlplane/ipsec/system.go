// Package ipsec is not part of the API: it plugs node IDs and IPsec into the engine.
package ipsec

import (
	"reflect"
	"slices"

	"github.com/netchurn/netchurn/controlplane/internal/ipsec"
	"github.com/netchurn/netchurn/controlplane/internal/kit"
	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/datapath/xfrm"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

// settings are this system's fields of a scenario's cluster.
type settings struct {
	IPsec bool `yaml:"ipsec" help:"Encrypt the cluster network between nodes."`
}

// limits are this system's fields of a scenario's limits.
type limits struct {
	NodeIDs uint16 `yaml:"nodeIDs" help:"How many node IDs each agent has; 65535 if not given."`
}

// Encrypted reports whether a cluster has IPsec.
func Encrypted(s sim.Settings) bool { return sim.Setting[settings](s).IPsec }

const defaultSecret = "netchurn test secret"

// System describes node IDs and IPsec. With xfrm.None, the ESP engine is the
// kernel's if it has one.
func System(engine xfrm.Engine) sim.System {
	return sim.System{
		Name: "ipsec", LooseNodes: true,
		Bugs: []sim.Bug{
			{Name: ipsec.BugIDFromPodEvents, Description: "A pod event allocates an ID for its node's address and copies it into endpoints"},
			{Name: ipsec.BugLeakOnAddressChange, Description: "A node's old address stays mapped, and a new node adopts the ID of any mapped address"},
			{Name: ipsec.BugMissedDelete, Description: "Nothing is pruned after a restart, so a node deleted meanwhile keeps its ID and states"},
			{Name: ipsec.BugKeyAnnouncedEarly, Description: "A new SPI is announced before its inbound states exist"},
		},
		Settings: reflect.TypeFor[settings](),
		Limits:   reflect.TypeFor[limits](),
		Kinds: []sim.Kind{
			{Name: seam.KindNode, Status: reflect.TypeFor[ipsec.NodeStatus]()},
			{
				Name: ipsec.KindKey, Only: ipsec.KeyName, Admit: admitKey, Affects: kit.Affects[ipsec.KeySpec](sim.OtherNodes, isNewKey),
				Spec: reflect.TypeFor[ipsec.KeySpec](), Status: reflect.TypeFor[ipsec.KeyStatus](),
			},
		},
		Objects: func(s sim.Settings) []*seam.Object {
			if !Encrypted(s) {
				return nil
			}
			return []*seam.Object{admitKey(nil, &seam.Object{Kind: ipsec.KindKey, Name: ipsec.KeyName})}
		},
		Tables: []sim.Table{
			sim.ByAddress(kit.Table(datapath.Endpoints, datapath.Load, (*datapath.Node).Endpoints)),
			sim.ByAddress(kit.Table(datapath.NodeIDs, datapath.Load, (*datapath.Node).NodeIDs)),
			sim.ByAddress(kit.Table(datapath.EncryptKeys, datapath.Load, (*datapath.Node).EncryptKeys)),
			sim.ByAddress(kit.Table(xfrm.States, xfrm.Load, (*xfrm.Node).States)),
			sim.ByAddress(kit.Table(xfrm.Policies, xfrm.Load, (*xfrm.Node).Policies)),
		},
		Layers:          []sim.Layer{espLayer()},
		Invariants:      invariants(),
		Reasons:         append(xfrm.Reasons(), datapath.Reasons()...),
		PossibleReasons: possibleReasons,
		Moves:           moves(),
		Generate:        generate,
		Boot:            func(w sim.World, m kernel.Machine) error { return boot(w, m, engine) },
		Operator: func(p seam.Process, w sim.World) {
			if Encrypted(w.Settings()) {
				ipsec.StartOperator(p)
			}
		},
		Agent: func(p seam.Process, w sim.World) {
			ipsec.StartAgent(newWitness(p, w), ipsec.Config{Encrypt: Encrypted(w.Settings()), NodeIDs: sim.Setting[limits](w.Settings()).NodeIDs})
		},
		Grace:   ipsec.KeyGrace,
		Observe: observe,
		Traffic: sim.Traffic{
			Via: via, Ways: []string{wayESP}, Rows: unreportedRows,
			Excuses: []sim.Excuse{{Name: "no-key", Drop: noKey}, {Name: "no-node-id", Drop: noNodeID}},
		},
		Wireshark: wireshark,
	}
}

func possibleReasons(w sim.World) []string {
	reasons := []string{"spoofed_source", "malformed_inner", "ttl_exceeded", "no_endpoint", "no_route", "too_big"}
	if Encrypted(w.Settings()) {
		return slices.Concat(reasons, []string{"no_node_id", "unencrypted"}, xfrm.Reasons())
	}
	return reasons
}

func admitKey(_ sim.World, key *seam.Object) *seam.Object {
	spec := seam.Spec[ipsec.KeySpec](key)
	if spec.SPI == 0 {
		spec.SPI = 1
	}
	if spec.Secret == "" {
		spec.Secret = defaultSecret
	}
	return seam.WithSpec(key, spec)
}

// isNewKey is true of a key with no generation yet. It shares none with the key
// that it replaces, so unlike a rotation it breaks tunnels until all have heard.
func isNewKey(key *seam.Object, pod *sim.Pod) bool {
	return pod.Network == "" && len(seam.Status[ipsec.KeyStatus](key).Generations) == 0
}

func boot(w sim.World, m kernel.Machine, chosen xfrm.Engine) (err error) {
	engine := xfrm.None
	if Encrypted(w.Settings()) {
		if engine, err = chosen.Resolve(); err != nil {
			return err
		}
	}
	node, err := kernel.Load(m, datapath.Load)
	if err != nil {
		return err
	}
	if err := node.SetIPsec(engine != xfrm.None); err != nil {
		return err
	}
	tables, err := kernel.Load(m, xfrm.Load)
	if err != nil {
		return err
	}
	tables.OnState = sim.State[writtenStates](w).add
	return tables.Use(engine)
}
