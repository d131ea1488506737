package ipsec_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/netchurn/netchurn/controlplane/internal/ipsec"
	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/datapath/xfrm"
	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/enginetest"
)

// A vandal is a faulty part of agent/a, which runs after each of its sweeps.
type vandal func(seam.Process, sim.World) error

func puts[K seam.Key[K], V any](table seam.TableName[K, V], key K, value V) vandal {
	return func(p seam.Process, _ sim.World) error { return table.On(p).Put(key, value) }
}

func deletes[K seam.Key[K], V any](table seam.TableName[K, V], key K) vandal {
	return func(p seam.Process, _ sim.World) error { return table.On(p).Delete(key) }
}

func turnsIPsecOff(p seam.Process, w sim.World) error {
	node, err := kernel.Load(w.Node(p.Node()).Machine(), datapath.Load)
	if err != nil {
		return err
	}
	return node.SetIPsec(false)
}

func (v vandal) system() sim.System {
	return sim.System{Name: "vandal", Agent: func(p seam.Process, w sim.World) {
		if p.Node() == "a" {
			// The queue puts it behind the sweeps, which would undo its work.
			queue := p.Queue("vandal", func(string) error { return v(p, w) })
			p.Sweep("vandal", func() error {
				queue.Add("now")
				return nil
			})
		}
	}}
}

func at(ip string) datapath.AddrKey { return datapath.AddrKey{IP: netip.MustParseAddr(ip)} }

// forgetful loses the epoch of its node at each start, as if it were kept in memory.
func forgetful(p seam.Process, w sim.World) {
	if p.Node() != "a" || ipsec.AnnouncementOf(w.Get(seam.KindNode, "a")).Epoch == 0 {
		return
	}
	_, _ = seam.Mutate(p.Client(), seam.KindNode, "a", func(node *seam.Object) *seam.Object {
		return seam.WithStatus(node, ipsec.NodeStatus{})
	})
}

func TestFreshKeysFires(t *testing.T) {
	systems := append(on(xfrm.Software), sim.System{Name: "forgetful", Agent: forgetful})
	failure := enginetest.Fails(t, enginetest.Parse(t, systems, twoPods+"- reboot: node/a"), "fresh-keys")
	assert.ErrorContains(t, failure, "xfrm_states[id 1 spi 1 in] was created under a key that an earlier state had")
}

func TestInvariantsFire(t *testing.T) {
	testenv.Privileged(t)
	state := xfrm.State{Src: at("198.18.0.1").IP, Dst: at("198.18.0.2").IP, Key: strings.Repeat("5a", 20)}
	plaintext := "- {inject: node/a, packet: [{ipv4: {src: pod/db, dst: pod/web}}, {udp: {}}]}"
	for _, c := range []struct {
		symptom, want, steps string
		vandal               vandal
	}{
		{"unique-node-id", "gives node/b ID 7 as well as ID 1", "", puts(datapath.NodeIDs, at("198.19.0.2"), datapath.NodeID{ID: 7})},
		{"unique-node-id", "gives node/c ID 1, which node/b has too", "- create: node/c", puts(datapath.NodeIDs, at("198.18.0.3"), datapath.NodeID{ID: 1})},
		{"no-plaintext", "node/a sent UDP from 10.0.0.1 to 10.0.1.1 in the clear", "", turnsIPsecOff},
		{"no-plaintext", "node/a took a packet for pod/web in the clear", "- advance: 5m\n" + plaintext, turnsIPsecOff},
		{"no-leaks", "endpoints[10.0.1.9] belongs to no pod", "", puts(datapath.Endpoints, at("10.0.1.9"), datapath.Endpoint{Node: state.Dst})},
		{"no-leaks", "node_ids[198.18.0.9] belongs to no peer", "", puts(datapath.NodeIDs, at("198.18.0.9"), datapath.NodeID{ID: 1})},
		{"no-leaks", "xfrm_states[id 9 spi 1 out] belongs to no peer", "", puts(xfrm.States, xfrm.StateKey{ID: 9, SPI: 1, Dir: xfrm.Out}, state)},
		{"no-leaks", "was made for another node than node/b", "", puts(xfrm.States, xfrm.StateKey{ID: 1, SPI: 2, Dir: xfrm.Out}, state)},
		{"no-leaks", "xfrm_policies[id 1 spi 2] belongs to no generation", "", puts(xfrm.Policies, xfrm.PolicyKey{ID: 1, SPI: 2}, xfrm.PolicyFor(state))},
		{"no-leaks", "encrypt_keys[9] belongs to no peer", "", puts(datapath.EncryptKeys, datapath.NodeIDKey{ID: 9}, datapath.EncryptKey{Key: 1})},
		{"no-leaks", "key/ipsec still has generation 1", "- create: node/c\n- advance: 1m\n- {update: key/ipsec, spi: 2}", func(p seam.Process, _ sim.World) error {
			_, err := seam.Mutate(p.Client(), seam.KindNode, "c", func(node *seam.Object) *seam.Object {
				announced := ipsec.AnnouncementOf(node)
				announced.Generations, announced.Sending = []int64{1, 2}, 1
				return seam.WithStatus(node, ipsec.NodeStatus{IPsec: announced})
			})
			return err
		}},
		{"reachable", "no_node_id", "allow: [undisturbed]", deletes(datapath.NodeIDs, at("198.18.0.2"))},
		{"undisturbed", "XfrmOutPolBlock", "", deletes(xfrm.Policies, xfrm.PolicyKey{ID: 1, SPI: 1})},
		{"quiet", "agent/a put encrypt_keys[1]", "", puts(datapath.EncryptKeys, datapath.NodeIDKey{ID: 1}, datapath.EncryptKey{Key: 1})},
	} {
		t.Run(fmt.Sprint(c.symptom, ": ", c.want), func(t *testing.T) {
			sc := enginetest.Parse(t, append(on(xfrm.Software), c.vandal.system()), twoPods+c.steps)
			assert.ErrorContains(t, enginetest.Fails(t, sc, c.symptom), c.want)
		})
	}
}
