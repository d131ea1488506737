package intercept_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCommandsAreNamed(t *testing.T) {
	r := newRig(t, "bridge", "tc", "nft", "iptables-nft-restore")
	put := func(table, key, detail string) []operation {
		return []operation{{Table: table, Key: key, Detail: detail}}
	}
	del := func(table, key, detail string) []operation {
		return []operation{{Table: table, Delete: true, Key: key, Detail: detail}}
	}
	var script []string
	var want []operation
	for _, step := range []struct {
		command string
		writes  []operation
	}{
		{"ip link add br0 mtu 1400 type bridge", put("links", "br0", "type bridge mtu 1400")},
		{"ip link set v1 master br0 up", put("links", "v1", "up master br0")},
		{"ip address add 10.2.0.1/16 dev v0", put("addresses", "10.2.0.1/16", "dev v0")},
		{"ip route add 10.1.0.0/24 via 10.0.0.2 dev v0", put("routes", "0 10.1.0.0/24", "via 10.0.0.2 dev v0")},
		{"ip route add blackhole default table 1000", put("routes", "1000 0.0.0.0/0", "blackhole")},
		{"ip route add fd00::/64 dev v0 metric 5", put("routes", "0 fd00::/64", "dev v0 metric 5")},
		{"ip route del 10.1.0.0/24", del("routes", "0 10.1.0.0/24", "")},
		{"ip route show >/dev/null", nil},
		{"ip neighbor add 10.0.0.2 lladdr 02:00:00:00:00:02 dev v0", put("neighbors", "v0 10.0.0.2", "lladdr 02:00:00:00:00:02")},
		{"bridge fdb add 02:00:00:00:00:03 dev v1 master", put("neighbors", "v1 02:00:00:00:00:03", "")},
		{"ip rule add priority 7 from 10.3.0.0/16 table 1000", put("rules", "priority 7 from 10.3.0.0/16", "lookup 1000")},
		{"tc qdisc add dev v0 clsact", put("tc", "v0 qdisc", "clsact parent ingress")},
		{"ip xfrm policy add src 10.4.0.0/16 dst 10.5.0.0/24 dir out", put("xfrm", "policy 10.4.0.0/16 > 10.5.0.0/24 dir out", "")},
		{"ip xfrm policy delete src 10.4.0.0/16 dst 10.5.0.0/24 dir out", del("xfrm", "policy 10.4.0.0/16 > 10.5.0.0/24 dir out", "")},
		// Whether these succeed depends on the kernel's ciphers.
		{"ip xfrm state add src fd00::1 dst fd00::2 proto esp spi 0x12 enc cipher_null '' 2>&-", put("xfrm", "state fd00::2 spi 0x12", "")},
		{"ip xfrm state delete src fd00::1 dst fd00::2 proto esp spi 0x12 2>&-", del("xfrm", "state fd00::2 spi 0x12", "")},
		{"ip link del br0", del("links", "br0", "")},
		{"nft 'add table inet t; add chain inet t c; add rule inet t c accept; add rule inet t c drop; add table ip u'",
			put("netfilter", "inet t, ip u", "2 tables added, 1 chain added, 2 rules added")},
		{"nft --check add table ip checked", nil},
		{"nft 'add set ip u s { type ipv4_addr; elements = { 10.0.0.1, 10.0.0.2 }; }'", put("netfilter", "ip u", "1 set added, 2 elements added")},
		{"nft 'flush chain inet t c; delete chain inet t c'", del("netfilter", "inet t", "1 chain flushed, 1 chain deleted")},
		{"nft flush ruleset", del("netfilter", "all", "1 ruleset flushed")},
		{`printf '*nat\n:A -\n-A A -j RETURN\nCOMMIT\n' | iptables-nft-restore --noflush`, put("netfilter", "ip nat", "")},
	} {
		script, want = append(script, step.command), append(want, step.writes...)
	}
	assert.Empty(t, r.output(r.start(strings.Join(script, "\n"), nil)))
	require.Len(t, r.writes, len(want))
	// How often iptables adds its table depends on its version.
	last := &r.writes[len(want)-1]
	assert.Contains(t, last.Detail, "1 chain added, 1 rule added")
	last.Detail = ""
	assert.Equal(t, want, r.writes)
	assert.Contains(t, r.reads, operation{Table: "routes", Read: true})
	assert.Contains(t, r.reads, operation{Table: "links", Read: true, Key: "v0"})
	assert.True(t, slices.ContainsFunc(r.reads, func(o operation) bool { return o.Table == "netfilter" }))
	assert.Contains(t, r.sh("ip route show table 1000"), "blackhole default")
	assert.Equal(t, "table ip nat\n", r.sh("nft list tables"))
}

func TestALibrarysCallsAreNamed(t *testing.T) {
	r := newRig(t)
	assert.Equal(t, []string{"ok", "ok", "1", "ok", "ok", "ok", "ok", "ok"}, r.output(r.start(`"$0" library`, nil)))
	assert.Equal(t, []operation{
		{Table: "routes", Key: "0 10.1.1.0/24", Detail: "via 10.0.0.2"},
		{Table: "conntrack", Key: "udp 10.0.0.1:4000 > 10.0.0.2:53"},
		{Table: "conntrack", Key: "udp 10.0.0.1:4000 > 10.0.0.2:53", Delete: true},
		{Table: "conntrack", Key: "all", Delete: true},
		{Table: "netfilter", Key: "ipset peers", Detail: "created"},
		{Table: "netfilter", Key: "ipset peers", Detail: "destroyed", Delete: true},
	}, r.writes)
	assert.Equal(t, []operation{{Table: "conntrack", Read: true}}, r.reads)
}
