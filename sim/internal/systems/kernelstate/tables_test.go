package kernelstate_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/enginetest"
	"github.com/netchurn/netchurn/sim/internal/nodefiles"
	"github.com/netchurn/netchurn/sim/internal/oracle"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/systems/kernelstate"
)

const longName = "a_name_beyond_the_kernels_limit"

// cluster has no agent, so its steps make the state that an agent would.
type cluster struct {
	*enginetest.Live
	t      *testing.T
	system sim.System
	owners kernelstate.Owners
}

func start(t *testing.T, nodes string) *cluster {
	c := &cluster{t: t, owners: kernelstate.Owners{}}
	c.system = kernelstate.System([]string{"peers", longName}, func(sim.World) kernelstate.Owners { return c.owners })
	c.Live = enginetest.Start(t, enginetest.Parse(t, append(enginetest.Systems(), c.system), "cluster: {datapath: false, nodes: ["+nodes+"]}\nsteps: []"))
	return c
}

func (c *cluster) sh(node, script string) {
	c.t.Helper()
	c.Do(fmt.Sprintf("exec: node/%s, command: [sh, -ec, %q]", node, "PATH=$PATH:/usr/sbin:/sbin; "+script))
}

// check returns the error of a check of node/a, and does not end the run.
func (c *cluster) check(options string) error {
	steps, err := c.Scenario.ParseStep("check: node/a, " + options)
	require.NoError(c.t, err)
	return oracle.New(c.World, oracle.Options{}).Check(steps[0].Action.(*scenario.Check))
}

func (c *cluster) pin(path string, spec *ebpf.MapSpec) *ebpf.Map {
	files, err := nodefiles.Of(c.World, c.Node("a"))
	require.NoError(c.t, err)
	m, err := ebpf.NewMap(spec)
	require.NoError(c.t, err)
	c.t.Cleanup(func() { m.Close() })
	path = files.Path("/sys/fs/bpf/" + path)
	require.NoError(c.t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(c.t, m.Pin(path))
	return m
}

var (
	u8   = &btf.Int{Name: "u8", Size: 1}
	u16  = &btf.Int{Name: "u16", Size: 2}
	u32  = &btf.Int{Name: "u32", Size: 4}
	be32 = &btf.Typedef{Name: "__be32", Type: u32}
	peer = &btf.Struct{Name: "peer", Size: 20, Members: []btf.Member{
		{Name: "ip", Type: be32}, {Name: "id", Type: u32, Offset: 32}, {Name: "low", Type: u16, Offset: 64}, {Name: "high", Type: u16, Offset: 80},
		{Name: "mac", Type: &btf.Array{Index: u32, Type: u8, Nelems: 6}, Offset: 96},
	}}
	peers = &ebpf.MapSpec{Name: "other", Type: ebpf.Hash, KeySize: 4, ValueSize: 20, MaxEntries: 8, Key: be32, Value: peer}
)

const vxlan = "ip link add vx type vxlan id 1 dstport 8472 nolearning; ip link set vx up; "

func TestATunnelShowsInTheTablesAndCanBeTamperedWith(t *testing.T) {
	c := start(t, "a")
	c.Do("create: pod/web, node: a", "check: node/a, table: fdb, rows: 0")
	c.sh("a", vxlan+`ip addr add 10.0.1.0/32 dev vx; ip addr add 10.96.0.1/32 dev lo
		ip route add 10.0.2.0/24 via 10.0.2.0 dev vx onlink; ip neigh add 10.0.2.0 lladdr 0e:00:00:00:00:02 dev vx
		bridge fdb add 0e:00:00:00:00:02 dev vx dst 198.18.0.2
		ip link add name br0 type bridge; ip link add name port master br0 type veth peer name far; ip link set port up; ip link set far up; ip link set br0 up
		bridge fdb add 0e:00:00:00:00:03 dev port master static; bridge fdb add 0e:00:00:00:00:04 dev port master dynamic`)
	rows := map[string]string{
		"addresses": "{link: vx, address: 10.0.1.0/32}",
		"routes":    "{to: 10.0.2.0/24, via: 10.0.2.0, link: vx}",
		"neighbors": "{link: vx, ip: 10.0.2.0, mac: '0e:00:00:00:00:02'}",
		"fdb":       "[{link: port, mac: '0E:00:00:00:00:03'}, {link: vx, mac: '0e:00:00:00:00:02', dst: 198.18.0.2}]",
	}
	c.Do("check: node/a, table: fdb, rows: "+rows["fdb"], "check: node/a, table: links, has: {name: vx, type: vxlan, ip: 10.0.1.0}",
		"check: node/a, table: addresses, has: {link: lo, address: 10.96.0.1/32}, lacks: [{link: uplink}, {address: 127.0.0.1/8}]")
	for _, table := range []string{"fdb", "neighbors", "routes", "addresses"} {
		for _, step := range []string{"check has", "tamper delete", "check lacks", "tamper put", "check has"} {
			verb, option, _ := strings.Cut(step, " ")
			c.Do(fmt.Sprintf("%s: node/a, table: %s, %s: %s", verb, table, option, rows[table]))
		}
	}
	assert.Regexp(t, `vx +0e:00:00:00:00:02 +198.18.0.2`, c.Tables("a", "fdb"))
	c.Do("tamper: node/a, table: links, delete: {name: vx}", "check: node/a, table: addresses, lacks: {link: vx}",
		"reboot: node/a", "check: node/a, table: fdb, rows: 0")
}

func TestNetfilterHasEachRuleOnce(t *testing.T) {
	c := start(t, "a")
	c.sh("a", `iptables-nft -t nat -N KUBE-SERVICES; iptables-nft -t nat -A OUTPUT -j KUBE-SERVICES; iptables-nft -P FORWARD DROP
		iptables-nft -t nat -A KUBE-SERVICES -d 10.96.0.10 -p udp -m comment --comment 'was 10.9.9.9' -j DNAT --to 10.0.1.12:53
		nft -f - <<END
table inet own {
	counter seen { }
	map services { type ipv4_addr . inet_service : verdict; elements = { 10.96.0.1 . 53 comment "a, {b}" : goto one, 10.96.0.2 . 80 : drop }; }
	chain one { ip saddr { 10.1.0.0/16, 10.3.0.1 } counter name seen; }
	chain out { type filter hook output priority 0; ip daddr . udp dport vmap @services; }
}
END`)
	c.Do(`check: node/a, table: netfilter, rows: [
		{family: inet, table: own, kind: table}, {kind: chain, chain: one}, {kind: rule, chain: one, names: [10.3.0.1, 10.1.0.0/16]},
		{kind: chain, chain: out, text: hook output}, {kind: rule, text: "@services"}, {kind: object, set: seen}, {kind: set, set: services},
		{kind: element, set: services}, {kind: element, set: services}, {table: filter, chain: FORWARD, text: policy DROP},
		{family: ip, table: nat, kind: chain, chain: KUBE-SERVICES}, {names: 10.96.0.10/32, text: "10.0.1.12:53"}, {chain: OUTPUT, text: -j KUBE-SERVICES}],
		has: {text: "a, {b}", names: 10.96.0.1}, lacks: [{names: 10.9.9.9}, {text: 10.0.1.1}, {text: KUBE}, {names: [10.96.0.10, 10.3.0.1]}]`,
		"tamper: node/a, table: netfilter, delete: [{names: 10.96.0.2}, {kind: chain, chain: KUBE-SERVICES}]",
		"check: node/a, table: netfilter, rows: 9, lacks: [{names: 10.96.0.2}, {table: nat}]",
		"tamper: node/a, table: netfilter, delete: [{kind: chain, chain: one}, {kind: rule, chain: out}]",
		"check: node/a, table: netfilter, rows: 5, lacks: {kind: element}",
		"tamper: node/a, table: netfilter, clear: true", "check: node/a, table: netfilter, rows: 0")
}

func TestAFailedLacksShowsOnlyTheRowsThatMatch(t *testing.T) {
	c := start(t, "a")
	c.sh("a", "iptables-nft -A INPUT -s 10.9.9.1; iptables-nft -A INPUT -s 10.9.9.2")
	err := c.check("table: netfilter, lacks: {names: 10.9.9.2}")
	require.ErrorContains(t, err, "-s 10.9.9.2")
	assert.NotContains(t, err.Error(), "10.9.9.1")
}

func TestNetfilterShowsWhatNftAddsToATableOfIptables(t *testing.T) {
	c := start(t, "a")
	c.sh("a", "nft 'table ip nat { chain own { type nat hook output priority 0; dnat to ip daddr map { 10.96.0.1 : 10.0.1.1 }; }; }'")
	c.Do("check: node/a, table: netfilter, rows: [{table: nat, chain: own}, {names: 10.96.0.1}]")
}

func TestConntrackShowsTheNATOfAFlow(t *testing.T) {
	c := start(t, "a")
	c.Do("create: pod/web, node: a", "create: pod/db, node: a")
	c.sh("a", `iptables-nft -t nat -A PREROUTING -d 10.96.0.10 -j DNAT --to 10.0.1.2; ip6tables-nft -A FORWARD -m conntrack --ctstate NEW
		bash -c 'echo >/dev/udp/127.0.0.1/9'`)
	c.Do("send: pod/web, to: 10.96.0.10, port: 53, expect: any", "send: pod/web, to: pod/db, family: 6, protocol: icmp",
		"check: node/a, table: conntrack, has: [{protocol: udp, src: 10.0.1.1, dst: 10.96.0.10, dstPort: 53, replySrc: 10.0.1.2}, {protocol: icmp, dst: 'fd00:0:0:1::2'}], lacks: {dst: 127.0.0.1}",
		"tamper: node/a, table: conntrack, delete: {replySrc: 10.0.1.2}", "check: node/a, table: conntrack, has: {protocol: icmp}, lacks: {dst: 10.96.0.10}",
		"tamper: node/a, table: conntrack, clear: true", "check: node/a, table: conntrack, rows: 0")
}

func TestAPinnedMapIsATable(t *testing.T) {
	c := start(t, "a")
	c.Do("create: pod/web, node: a", "check: node/a, table: peers, rows: 0")
	c.pin("tc/globals/peers", peers)
	c.Do("tamper: node/a, table: peers, put: [{key: pod/web, value: {ip: node/a, id: 7}}, {key: 10.0.0.9, value: {id: 8}}]",
		"check: node/a, table: peers, rows: [{key: 10.0.0.9}, {key: 10.0.1.1, value: {ip: 198.18.0.1, id: 0x7}}], lacks: {key: pod/web, value: {id: 8}}")
	assert.Contains(t, c.Tables("a", "peers"), "{ip: 198.18.0.1, id: 7,")
	assert.ErrorContains(t, c.check("table: peers, lacks: {value: {idd: 7}}"), `unknown field "idd"`)
	c.Do("tamper: node/a, table: peers, delete: {value: {id: 8}}", "check: node/a, table: peers, rows: [{key: pod/web}]")

	untyped := c.pin("any", &ebpf.MapSpec{Name: longName, Type: ebpf.Array, KeySize: 4, ValueSize: 3, MaxEntries: 1})
	require.NoError(t, untyped.Put(uint32(0), []byte{0xab, 0, 1}))
	c.Do("check: node/a, table: "+longName+", rows: [{key: 0, value: ab0001}]", "tamper: node/a, table: "+longName+", clear: true",
		"check: node/a, table: "+longName+", rows: [{value: '000000'}]", "reboot: node/a", "check: node/a, table: peers, rows: 0")

	c.pin("peers", &ebpf.MapSpec{Type: ebpf.Queue, ValueSize: 4, MaxEntries: 1})
	assert.ErrorContains(t, c.check("table: peers, rows: 0"), "list peers of node/a: a map of the type Queue has no entries that can be listed")
}

func TestRowsThatCannotBePutAreRefusedWhenTheFileIsRead(t *testing.T) {
	registry := enginetest.Registry(t, append(enginetest.Systems(), kernelstate.System([]string{"peers"}, nil)))
	for options, want := range map[string]string{
		"netfilter, put: {chain: x}":         "exec iptables or nft",
		"netfilter, delete: {names: 10.0.1}": "10.0.1",
		"conntrack, put: {protocol: udp}":    "use send",
		"addresses, put: {link: lo}":         "needs a link and an address",
		"fdb, put: {link: vx}":               "needs a link and a mac",
		"fdb, put: {link: vx, mac: 12}":      "not an Ethernet address",
		"peers, put: {key: 1}":               "needs a key and a value",
	} {
		_, err := registry.Read("t.yaml", []byte("cluster: {nodes: [a]}\nsteps: [{tamper: node/a, table: "+options+"}]"))
		assert.ErrorContains(t, err, "t.yaml:2:", options)
		assert.ErrorContains(t, err, want, options)
	}
}

func TestAMapThatWasNeverPinnedIsAWarning(t *testing.T) {
	c := start(t, "a, b")
	m := c.pin("peers", peers)
	c.Do("advance: 1s")
	require.NoError(t, m.Unpin())
	assert.Equal(t, []string{"no node had a map " + longName + " pinned under /sys/fs/bpf, so no-leaks did not search it"}, c.system.Warnings[0].Check(c.World))
}
