package usercni_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/lab/spawn"
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/sim/enginetest"
	"github.com/netchurn/netchurn/sim/internal/systems/usercni"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

const (
	ipam        = `"ipam": {"type": "host-local", "subnet": "${podCIDR}", "routes": [{"dst": "0.0.0.0/0"}]}`
	oneAddress  = `"ipam": {"type": "host-local", "subnet": "${podCIDR}", "rangeStart": "10.0.1.2", "rangeEnd": "10.0.1.2", "routes": [{"dst": "0.0.0.0/0"}]}`
	stockBridge = `{"type": "bridge", "isGateway": true, ` + ipam + `}`
	wrapper     = `{"type": "own", ` + ipam + `}`
	bandwidth   = `{"type": "bandwidth", "ingressRate": 800000000, "ingressBurst": 8000000, "egressRate": 800000000, "egressBurst": 8000000}`
	db          = "create: pod/db, node: a"
)

func needs(t *testing.T, programs ...string) {
	for _, program := range programs {
		if _, err := spawn.Find(".", program); err != nil {
			testenv.Skip(t, err.Error())
		}
	}
}

// chain returns the setting cni for a list of plugins. They may be the reference
// ones, or "own", which is the script.
func chain(t *testing.T, script string, plugins ...string) string {
	i := slices.IndexFunc(*usercni.UsualFolders, func(folder string) bool {
		_, err := os.Stat(filepath.Join(folder, "ptp"))
		return err == nil
	})
	if i < 0 {
		testenv.Skip(t, "the reference plugins are not installed")
	}
	needs(t, "ip", "tc")
	dir, stock := t.TempDir(), (*usercni.UsualFolders)[i]
	config := `{"cniVersion": "1.0.0", "name": "net", "plugins": [` + strings.Join(plugins, ", ") + `]}`
	require.NoError(t, os.WriteFile(filepath.Join(dir, "own"), []byte("#!/bin/sh -e\nPATH="+stock+":$PATH:/usr/sbin:/sbin\n"+script), 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "net.conflist"), []byte(config), 0o644))
	return fmt.Sprintf("cni: {config: %q, path: [%q, %q]}", dir+"/net.conflist", dir, stock)
}

// afterPTP is a script that works as ptp does, and then runs a command at each ADD.
// The command finds the pod's address in $ip, and a hash of its sandbox in $hash.
func afterPTP(command string) string {
	return `[ $CNI_COMMAND = ADD ] || exec ptp
result=$(ptp)
ip=$(ip -n $CNI_CONTAINERID -4 -o addr show eth0 | sed 's/.*inet \([0-9.]*\).*/\1/')
hash=$(echo $CNI_CONTAINERID | sha1sum | cut -c1-10)
{ ` + command + `; } >&2
echo "$result"`
}

func TestAnADDMustReportWhatThePodHas(t *testing.T) {
	const report = `[ $CNI_COMMAND != ADD ] || echo '{"cniVersion": "1.0.0", "ips": [{"address": "10.0.1.2/24"}]}'`
	const inPod = "ip -n $CNI_CONTAINERID "
	for _, c := range []struct{ script, want string }{
		{report, "the pod has no interface eth0"},
		{afterPTP(inPod + "link set eth0 down"), "the pod's eth0 is down"},
		{afterPTP(inPod + "addr flush eth0"), "it reported 10.0.1.2, and the pod's eth0 has no address"},
		{afterPTP(inPod + `addr flush eth0; result='{"cniVersion": "1.0.0"}'`), "the pod's eth0 has no address"},
		{afterPTP(`result=$(echo "$result" | sed s/10.0.1.2/10.9.9.9/)`), "it reported 10.9.9.9, and the pod's eth0 has 10.0.1.2"},
		{afterPTP(inPod + "addr add fd00::7/64 dev eth0"), "the pod's eth0 has fd00::7, and it reported 10.0.1.2"},
	} {
		t.Run(c.want, func(t *testing.T) {
			f := enginetest.Fails(t, parse(t, chain(t, c.script, wrapper), web), "plugin-result")
			assert.Contains(t, f.Objects, ref.Node("a"))
			assert.ErrorContains(t, f, "ADD for pod/web on node/a succeeded, but "+c.want)
		})
	}
}

func TestLeftoversBreakNoLeaks(t *testing.T) {
	const nftTable = "nft add table inet own; nft add chain inet own pods; "
	for _, c := range []struct {
		program, command, want string
		// second adds a pod that stays.
		second bool
	}{
		{"ip", "ip link add x-$CNI_CONTAINERID type bridge", "link x-web.1", false},
		{"ip", "ip link add x$hash type bridge", "link x", false},
		{"ip", "ip link add w$(tr -dc g-z </dev/urandom | head -c9) type bridge", "link w", false},
		{"ip", "ip route add 172.16.${ip##*.}.0/24 dev lo", "route 172.16.2.0/24 dev lo", false},
		{"ip", "ip rule add fwmark ${ip##*.} table 7 priority 8", "routing rule 8:", false},
		{"iptables-nft", "iptables-nft -N fw-${CNI_CONTAINERID%.*}", "iptables chain -t filter -N fw-web", false},
		{"ip", "ip link add y${ip##*.} type veth peer name z${ip##*.}", "link z2", true},
		{"ip", "ip route add blackhole $ip table 7", "route 10.0.1.2/32 table 7", false},
		{"ip", "ip route add 192.0.2.${ip##*.} dev lo", "route 192.0.2.2/32 dev lo", true},
		{"ip", "ip rule add from $ip table 7 priority 9", "routing rule 9: from 10.0.1.2/32", false},
		{"ip", "ip neigh add $ip lladdr 02:00:00:00:00:09 dev uplink", "neighbour 10.0.1.2 dev uplink", false},
		{"iptables-nft", "iptables-nft -A FORWARD -s $ip -j ACCEPT", "iptables rule -t filter -A FORWARD -s 10.0.1.2/32 -j ACCEPT", false},
		{"iptables-nft", "iptables-nft -A FORWARD -j ACCEPT", "iptables rule -t filter -A FORWARD -j ACCEPT", false},
		{"iptables-legacy", "iptables-legacy -t nat -N POD-$hash", "iptables chain -t nat -N POD-", false},
		{"ip6tables-legacy", "ip6tables-legacy -A FORWARD -m comment --comment $CNI_CONTAINERID", "ip6tables rule -t filter -A FORWARD -m comment", false},
		{"nft", nftTable + "nft add rule inet own pods ip saddr $ip counter", "nftables rule table inet own chain pods: ip saddr 10.0.1.2 counter", false},
		{"nft", nftTable + `nft add set inet own live '{ type ipv4_addr; }'; nft add element inet own live "{ $ip }"`, "nftables element table inet own set live: 10.0.1.2", true},
	} {
		t.Run(c.want, func(t *testing.T) {
			needs(t, c.program)
			steps := []string{web, "delete: pod/web"}
			if c.second {
				steps = slices.Insert(steps, 1, db)
			}
			f := enginetest.Fails(t, parse(t, chain(t, afterPTP(c.command), wrapper), steps...), "no-leaks")
			assert.ErrorContains(t, f, "node/a still has what a plugin made for the sandbox web.1, which is gone: "+c.want)
			assert.Contains(t, f.Objects, ref.Pod("web"))
		})
	}
}

func TestWhatSoundPluginsKeepIsNoLeak(t *testing.T) {
	needs(t, "iptables")
	const once = "[ -e /run/once ] || { touch /run/once; ip link add host type veth peer name net; ip route add blackhole 10.0.1.0/24; iptables -N PODS; iptables -A PODS -s 10.0.1.0/24 -j ACCEPT; }"
	const fixedPort = `{"type": "portmap", "runtimeConfig": {"portMappings": [{"hostPort": 8080, "containerPort": 80, "protocol": "tcp"}]}}`
	for name, settings := range map[string]string{
		"bridge":             chain(t, "", `{"type": "bridge", "isGateway": true, "ipMasq": true, `+ipam+`}`, fixedPort, `{"type": "firewall"}`),
		"ptp":                chain(t, "", `{"type": "ptp", "ipMasq": true, `+ipam+`}`, bandwidth),
		"set up once":        chain(t, afterPTP(once), wrapper),
		"named like a pod's": chain(t, afterPTP("[ -e /run/once ] || { touch /run/once; ip link add web-gw type veth; iptables -N NET-3f9a0c11d2; }"), wrapper),
		"a second interface": chain(t, afterPTP("ip link add x$hash type veth peer name net1 netns $CNI_CONTAINERID"), wrapper),
	} {
		t.Run(name, func(t *testing.T) {
			enginetest.Passes(t, parse(t, settings, web, "delete: pod/web"))
			enginetest.Passes(t, parse(t, settings, web, db, "delete: pod/web", "create: pod/job, node: a", "delete: pod/db"))
		})
	}
}

func TestALeakThatOnlySomeDELsLeaveIsFound(t *testing.T) {
	script := `[ $CNI_COMMAND = ADD -o -e /run/forget ] || ip link del x$(echo $CNI_CONTAINERID | sha1sum | cut -c1-10)` + "\n" + afterPTP("ip link add x$hash type bridge")
	settings := chain(t, script, wrapper)
	enginetest.Passes(t, parse(t, settings, web, "delete: pod/web"))
	f := enginetest.Fails(t, parse(t, settings, web, "exec: node/a, command: [touch, /run/forget]", "delete: pod/web"), "no-leaks")
	assert.ErrorContains(t, f, "link x")
}

func TestPluginsThatFailOnABlankNodeAreJudgedByNames(t *testing.T) {
	const prepare = "exec: node/a, command: [touch, /run/ready]"
	leaving := func(link string) string {
		return chain(t, "test -e /run/ready\n"+afterPTP("ip link add "+link+" type bridge"), wrapper)
	}
	enginetest.Passes(t, parse(t, leaving("shared"), prepare, web, "delete: pod/web"))
	f := enginetest.Fails(t, parse(t, leaving("x-$CNI_CONTAINERID"), prepare, web, "delete: pod/web"), "no-leaks")
	assert.ErrorContains(t, f, "link x-web.1")
}

func TestARuleForAnAddressThatIsInUseAgainIsNoLeak(t *testing.T) {
	needs(t, "iptables")
	settings := chain(t, afterPTP("iptables -C FORWARD -s $ip -j ACCEPT || iptables -A FORWARD -s $ip -j ACCEPT"), `{"type": "own", `+oneAddress+`}`)
	enginetest.Passes(t, parse(t, settings, web, "delete: pod/web", db))
	f := enginetest.Fails(t, parse(t, settings, web, "delete: pod/web", db, "delete: pod/db"), "no-leaks")
	assert.ErrorContains(t, f, "-s 10.0.1.2/32")
}

func TestAPodMustAnswerARP(t *testing.T) {
	const send = "send: internet, to: pod/web, reply: true"
	enginetest.Passes(t, parse(t, chain(t, "", stockBridge), web, send,
		"exec: node/a, command: [ip, neigh, show, dev, cni0], stdout: 10.0.1.2, lacks: PERMANENT", "exec: pod/web, command: [ip, neigh], lacks: PERMANENT"))
	deaf := chain(t, "", stockBridge, `{"type": "tuning", "sysctl": {"net.ipv4.conf.all.arp_ignore": "8"}}`)
	assert.ErrorContains(t, enginetest.Fails(t, parse(t, deaf, web, send), "kernel/NEIGH_FAILED"), "dropped at node/a")
}

func TestAProbeWaitsForProxyARP(t *testing.T) {
	// The kernel delays such an answer by up to 0.8 s.
	script := afterPTP("echo 1 >/proc/sys/net/ipv4/conf/all/proxy_arp; ip -n $CNI_CONTAINERID route replace default via 192.0.2.1 dev eth0 onlink")
	enginetest.Passes(t, parse(t, chain(t, script, wrapper), web, "send: pod/web, to: internet, reply: true"))
}

func TestNobodyExpiresTheNeighborsOfABridgesPods(t *testing.T) {
	steps := []string{
		web, db, "create: pod/job, node: a", "send: pod/db, to: pod/web", "delete: pod/web",
		"send: pod/db, to: 10.0.1.2, expect: {dropped: kernel/OTHERHOST}",
		"exec: pod/db, command: [ip, neigh, flush, all]",
		"send: pod/db, to: 10.0.1.2, expect: {dropped: kernel/NEIGH_FAILED}",
	}
	enginetest.Passes(t, parse(t, chain(t, "", stockBridge), steps...))
}

func TestAnAddressThatMovesOnABridgeMustBeAnnounced(t *testing.T) {
	// With its last address forgotten, host-local gives out the lowest again.
	steps := []string{
		web, db, "send: pod/db, to: pod/web", "delete: pod/web", "exec: node/a, command: [rm, /var/lib/cni/networks/net/last_reserved_ip.0]",
		"create: pod/new, node: a", "check: pod/new, status: {ip: 10.0.1.2}", "send: pod/db, to: pod/new",
	}
	assert.ErrorContains(t, enginetest.Fails(t, parse(t, chain(t, "", stockBridge), steps...), "kernel/OTHERHOST"), "dropped at pod/new")
	// With arp_notify, the kernel announces a pod's address when its MAC changes.
	const announce = `[ $CNI_COMMAND = ADD ] || exec bridge
bridge
echo >>/run/count
ip netns exec $CNI_CONTAINERID sh -c 'echo 1 >/proc/sys/net/ipv4/conf/eth0/arp_notify'
ip -n $CNI_CONTAINERID link set eth0 address 02:01:00:00:00:0$(wc -l </run/count)`
	enginetest.Passes(t, parse(t, chain(t, announce, `{"type": "own", "isGateway": true, `+ipam+`}`), steps...))
}

func TestHooksWorkBesideAnIngressQdisc(t *testing.T) {
	const limit = ", bpf: {object: " + testdata + "balancer.o, variables: {longest_frame: 200}, attach: [{program: limit, to: pods, hook: "
	settings := chain(t, afterPTP("tc -n $CNI_CONTAINERID qdisc add dev eth0 ingress"), wrapper, bandwidth)
	out, in := "send: pod/web, to: internet, size: 300", "send: internet, to: pod/web, size: 300"
	const dropped = ", expect: {dropped: bpf/limit}"
	enginetest.Start(t, parse(t, settings+limit+"egress}]}", web, out, "frame: pod/web, point: sent, size: 342", in+dropped))
	enginetest.Start(t, parse(t, settings+limit+"ingress}]}", web, in, "frame: pod/web, size: 342", out+dropped))
}

func TestAProbeWaitsForARateLimit(t *testing.T) {
	const slow = `{"type": "bandwidth", "ingressRate": 200000, "ingressBurst": 16000, "egressRate": 200000, "egressBurst": 16000}`
	enginetest.Passes(t, parse(t, chain(t, "", stockBridge, slow), web, db, "send: pod/web, to: pod/db, protocol: tcp, size: 2000, reply: true"))
}

func TestAPromiscuousBridgesCopyIsNoSecondFate(t *testing.T) {
	settings := chain(t, "", `{"type": "bridge", "isGateway": true, "promiscMode": true, `+ipam+`}`)
	enginetest.Passes(t, parse(t, settings, web, db, "create: pod/job, node: a", "probe: cluster", "delete: pod/web",
		"send: pod/db, to: 10.0.1.2, expect: {dropped: kernel/OTHERHOST}"))
}

func TestTheTablesShowWhatPluginsMade(t *testing.T) {
	sc := parse(t, chain(t, "", `{"type": "bridge", "isGateway": true, "mtu": 1300, `+ipam+`}`), web,
		"check: node/a, table: links, rows: [{name: cni0, type: bridge, ip: 10.0.1.1}, {name: web.1, type: veth, ip: 10.0.1.2, mtu: 1300}]",
		"check: node/a, table: routes, rows: [{to: 10.0.1.0/24, link: cni0}]",
		"send: internet, to: pod/web, reply: true",
		"check: node/a, table: neighbors, rows: []",
		"delete: pod/web", "check: node/a, table: links, rows: [{name: cni0}]")
	first := trace.Hash(enginetest.Passes(t, sc).Events)
	assert.Equal(t, first, trace.Hash(enginetest.Passes(t, sc).Events))
	enginetest.Passes(t, parse(t, ptp, web, "check: node/a, table: routes, rows: [{to: 10.7.1.2/32, link: web.1}]"))
}

func TestACommandChangesTheVersionsOfTables(t *testing.T) {
	l := enginetest.Start(t, parse(t, chain(t, "", stockBridge), web))
	before := l.Node("a").Version("routes")
	l.Do("check: node/a, table: routes, has: {link: cni0}")
	assert.Equal(t, before, l.Node("a").Version("routes"))
	l.Do("exec: node/a, command: [ip, route, add, blackhole, 192.0.2.0/24]")
	assert.NotEqual(t, before, l.Node("a").Version("routes"))
}
