package kernelstate_test

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/cilium/ebpf"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/enginetest"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/systems/kernelstate"
)

// leak is what no-leaks would say if the run ended now, or "".
func (c *cluster) leak() string {
	c.InvalidateTables()
	if err := c.system.Invariants[1].Check(c.World); err != nil {
		return err.Error()
	}
	return ""
}

const (
	rangeOfB   = "10.0.2.0/24, the range of node/b, which is gone"
	addressOfB = "198.18.0.2, the address of node/b, which is gone"
	macOfB     = "0e:00:00:00:00:02, the MAC of vx on node/b, which is gone"
	goneOnA    = "10.0.1.1, the address of pod/old, which is gone"
)

// afterChurn has lost node/b and pod/old, and keeps pod/web at 10.0.1.2.
func afterChurn(t *testing.T) *cluster {
	c := start(t, "a, b, c")
	c.sh("a", vxlan)
	c.sh("b", vxlan+"ip link set vx address 0e:00:00:00:00:02")
	c.sh("c", vxlan+"ip link set vx address 0e:00:00:00:00:03")
	c.Do("create: pod/old, node: a", "create: pod/web, node: a", "delete: pod/old", "delete: node/b")
	require.Empty(t, c.leak())
	return c
}

func TestEachKindOfStateCanLeak(t *testing.T) {
	c := afterChurn(t)
	for _, leak := range []struct{ add, want string }{
		{"ip route add 10.0.2.0/24 dev vx", "routes[0 10.0.2.0/24] names " + rangeOfB},
		{"ip route add blackhole 10.0.2.128/25 table 7", "routes[7 10.0.2.128/25] names 10.0.2.128/25, in " + rangeOfB},
		{"ip route add fd00:0:0:2::/64 dev vx", "routes[0 fd00:0:0:2::/64] names fd00:0:0:2::/64, the range of node/b, which is gone"},
		{"ip route add 10.0.1.1 dev vx", "routes[0 10.0.1.1/32] names " + goneOnA},
		{"ip route add 10.9.0.0/16 nexthop via 198.18.0.3 dev vx onlink nexthop via 198.18.0.2 dev vx onlink", "routes[0 10.9.0.0/16] names " + addressOfB},
		{"ip route add local 198.19.0.2 dev lo", "route 198.19.0.2/32 dev lo table 255 names 198.19.0.2, the address of node/b, which is gone"},
		{"ip rule add pref 9 from 10.0.1.1 table 7", "routing rule 9: from 10.0.1.1/32 to all table 7 names " + goneOnA},
		{"ip neigh add 10.0.2.0 lladdr 0e:00:00:00:00:09 dev vx", "neighbors[vx 10.0.2.0] names 10.0.2.0, in " + rangeOfB},
		{"ip neigh add 10.0.3.0 lladdr 0e:00:00:00:00:02 dev vx", "neighbors[vx 10.0.3.0] names " + macOfB},
		{"bridge fdb add 0e:00:00:00:00:03 dev vx dst 198.18.0.2", "fdb[vx 0e:00:00:00:00:03 198.18.0.2] names " + addressOfB},
		{"bridge fdb add 0e:00:00:00:00:02 dev vx dst 198.18.0.3", "fdb[vx 0e:00:00:00:00:02 198.18.0.3] names " + macOfB},
		{"ip addr add 10.0.2.1/24 dev vx", "addresses[10.0.2.1/24] names 10.0.2.1, in " + rangeOfB},
		{"ip link add tob type vxlan id 2 dstport 4789 remote 198.18.0.2", "links[tob] names " + addressOfB + "; there is 1 more leak"},
		{"iptables-nft -t nat --append OUTPUT -p udp -j DNAT --to 10.0.1.1:53", "netfilter[ip nat OUTPUT: -p udp -j DNAT --to-destination 10.0.1.1:53] names " + goneOnA},
	} {
		c.sh("a", leak.add)
		assert.Equal(t, "node/a "+leak.want, c.leak(), leak.add)
		c.sh("a", strings.NewReplacer(" add ", " delete ", "--append", "--delete").Replace(leak.add))
	}
	c.sh("c", "nft 'table ip t { set s { type ether_addr; elements = { 0e:00:00:00:00:02 }; }; chain c { ip daddr 10.0.2.9; ip saddr 10.0.2.9; }; }'")
	assert.Equal(t, "node/c netfilter[ip t c: ip daddr 10.0.2.9] names 10.0.2.9, in "+rangeOfB+"; there are 2 more leaks", c.leak())
}

func TestWhatIsLiveWiderOrLearntIsNoLeak(t *testing.T) {
	c := afterChurn(t)
	c.sh("a", `ip route add 10.0.0.0/16 dev vx; ip route add 10.0.2.0/23 dev vx; ip route add default dev vx table 7; ip rule add to 10.0.1.2 table 7
		ip route add 10.0.3.0/24 via 10.0.3.0 dev vx onlink; ip neigh add 10.0.3.0 lladdr 0e:00:00:00:00:03 dev vx; ip addr add 10.0.1.0/16 dev vx
		bridge fdb add 0e:00:00:00:00:03 dev vx dst 198.18.0.3; bridge fdb add 0e:00:00:00:00:02 dev vx dst 198.18.0.2 dynamic
		ip neigh add 10.0.2.0 lladdr 0e:00:00:00:00:02 dev vx nud stale; iptables-nft -A INPUT -s 10.0.1.11 -m comment --comment 10.0.1.1
		nft 'table ip t { set affinity { type ipv4_addr; flags dynamic; elements = { 10.0.1.1 }; }; set s { type ipv4_addr; flags timeout; elements = { 10.0.1.1 timeout 1h }; }; }'`)
	c.pin("peers", &ebpf.MapSpec{Type: ebpf.LRUHash, KeySize: 4, ValueSize: 4, MaxEntries: 1024})
	c.pin(longName, &ebpf.MapSpec{Type: ebpf.PerCPUHash, KeySize: 4, ValueSize: 4, MaxEntries: 1})
	c.Do("tamper: node/a, table: peers, put: {key: 10.0.1.1, value: 1}", "tamper: node/a, table: "+longName+", put: {key: 1, value: 10.0.1.1}",
		"check: node/a, table: "+longName+", rows: [{key: 1, value: 10.0.1.1}]")
	assert.Empty(t, c.leak())

	c.sh("a", "ip route add 10.0.2.0/24 dev vx; ip route add 10.0.2.7 dev vx; ip rule add to 10.0.1.1 table 7")
	assert.Contains(t, c.leak(), "there are 2 more leaks")
	c.Do("create: node/d, podCIDR: 10.0.2.0/24", "create: pod/new, node: a")
	assert.Empty(t, c.leak(), "others have the range and the address now")
}

func TestAMachineThatOutlivesItsNode(t *testing.T) {
	c := start(t, "a, b")
	c.sh("b", "ip route add blackhole 10.0.2.0/24")
	c.Do("delete: node/b, keepMachine: true")
	assert.Empty(t, c.leak(), "it is not searched")
	c.sh("a", "ip route add blackhole 10.0.2.0/24")
	assert.Equal(t, "node/a routes[0 10.0.2.0/24] names "+rangeOfB, c.leak())
	c.Do("create: node/c, machine: b")
	assert.Empty(t, c.leak(), "it has its range under a new name")
	c.Do("delete: node/c, keepMachine: true", "create: node/c, podCIDR: 10.0.9.0/24")
	assert.Equal(t, "node/a routes[0 10.0.2.0/24] names 10.0.2.0/24, a former range of node/c; there is 1 more leak", c.leak())
}

func TestALiveNodeCanLoseAnAddressOrAMAC(t *testing.T) {
	c := start(t, "a, b")
	c.sh("b", vxlan+"ip link set vx address 0e:00:00:00:00:02")
	c.sh("a", vxlan+"bridge fdb add 0e:00:00:00:00:02 dev vx dst 198.18.0.2")
	c.Do("reboot: node/b")
	assert.Contains(t, c.leak(), "names 0e:00:00:00:00:02, a former MAC of vx on node/b")
	c.Do("update: node/b, ip: 198.18.0.99")
	assert.Contains(t, c.leak(), "names 198.18.0.2, a former address of node/b")
}

func TestWhatObjectsNamed(t *testing.T) {
	c := start(t, "a, b")
	for prefix, object := range map[string]string{"10.96.0.10/32": "service/dns", "172.16.0.0/16": "pool/p", "10.0.0.0/16": "pool/all", "10.0.2.0/24": "peer/b"} {
		c.owners[netip.MustParsePrefix(prefix)] = object
	}
	c.sh("a", "for to in 10.96.0.10 172.16.0.0/16 172.16.0.5 10.0.0.0/16 10.0.2.9; do ip route add blackhole $to; done")
	c.Do("delete: node/b")
	assert.Empty(t, c.leak())
	c.owners = kernelstate.Owners{netip.MustParsePrefix("10.0.2.8/30"): "pool/part"}
	assert.Equal(t, "node/a routes[0 10.96.0.10/32] names 10.96.0.10, the address of service/dns, which is gone; there is 1 more leak", c.leak())
	c.owners = nil
	assert.Contains(t, c.leak(), "names 10.0.2.9, in "+rangeOfB)
}

func TestAnObjectDoesNotHoldWhatTheKernelNamesAnyway(t *testing.T) {
	c := start(t, "a")
	for _, prefix := range []string{"10.0.1.1/32", "127.0.0.0/8"} {
		c.owners[netip.MustParsePrefix(prefix)] = "policy/p"
	}
	c.sh("a", vxlan+"ip addr add 10.0.1.1/24 dev vx")
	c.owners = nil
	assert.Empty(t, c.leak())
}

func TestTheMACOfAGonePodCanLeak(t *testing.T) {
	c := start(t, "a")
	c.Do("create: pod/old, node: a", `exec: pod/old, command: [sh, -c, "PATH=$PATH:/usr/sbin:/sbin; ip link set eth0 address 0e:00:00:00:00:07"]`)
	c.sh("a", vxlan+"bridge fdb add 0e:00:00:00:00:07 dev vx dst 198.18.0.1")
	assert.Empty(t, c.leak())
	c.Do("delete: pod/old")
	assert.Contains(t, c.leak(), "names 0e:00:00:00:00:07, the MAC of eth0 on pod/old, which is gone")
}

func TestLeaksInTheBytesOfAMap(t *testing.T) {
	c := afterChurn(t)
	c.pin("peers", peers)
	c.pin(longName, &ebpf.MapSpec{Type: ebpf.LPMTrie, Flags: 1, KeySize: 8, ValueSize: 24, MaxEntries: 8})
	value := func(hex string) string { return ", value: '" + hex + strings.Repeat("0", 48-len(hex)) + "'}" }
	trie := longName + ", put: {key: "
	// The keys of the trie are a length of 23 or 24 and the address 10.0.2.0, as one number.
	const wider, exact = "0x0002000a00000017", "0x0002000a00000018"
	for put, want := range map[string]string{
		"peers, put: {key: 10.0.1.1, value: {id: 1}}":                  "peers[0a000101] names " + goneOnA,
		"peers, put: {key: 0, value: {ip: 10.0.2.7}}":                  "names 10.0.2.7, in " + rangeOfB,
		"peers, put: {key: 0, value: {id: 0xc6120002}}":                "names " + addressOfB,
		"peers, put: {key: 0, value: {mac: '0e:00:00:00:00:02'}}":      "names " + macOfB,
		"peers, put: {key: 10.0.1.2, value: {low: 10, high: 2}}":       "",
		"peers, put: {key: 2.0.18.198, value: {ip: 198.18.0.3}}":       "",
		trie + exact + value(""):                                       "names " + rangeOfB,
		trie + wider + value("00c6120002"):                             "",
		trie + wider + value("00000000c6120002"):                       "names " + addressOfB,
		trie + wider + value("00000000fd00000000000002000000000000ff"): "the range of node/b",
	} {
		c.Do("tamper: node/a, table: peers, clear: true", "tamper: node/a, table: "+longName+", clear: true", "tamper: node/a, table: "+put)
		if want == "" {
			assert.Empty(t, c.leak(), put)
		} else {
			assert.Contains(t, c.leak(), want, put)
		}
	}
}

func TestALeakFailsTheRunAtItsRow(t *testing.T) {
	f := enginetest.Fails(t, enginetest.Parse(t, append(enginetest.Systems(), kernelstate.System(nil, nil)), `cluster: {nodes: [a, b], datapath: false}
steps:
  - {tamper: node/a, table: routes, put: {to: 10.0.2.0/24, link: uplink}}
  - delete: node/b`), "no-leaks")
	assert.Equal(t, []result.Row{{Node: "a", Table: "routes", Key: "0 10.0.2.0/24"}}, f.Rows)
	assert.Subset(t, f.Objects, []ref.Ref{ref.Node("a"), ref.Node("b")})
}
