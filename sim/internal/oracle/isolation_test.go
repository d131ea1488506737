package oracle_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/netchurn/netchurn/sim/enginetest"
	"github.com/netchurn/netchurn/sim/internal/result"
)

// Two tenants have one address on node b.
const twoTenants = red + redPods + `- {create: vpc/blue, subnets: [10.1.0.0/24]}
- {create: pod/spy, node: b, vpc: blue, ip: 10.1.0.3}
`

func TestAnInjectedPacketStaysInItsTenant(t *testing.T) {
	const inject = `- {inject: node/b, packet: [{ipv6: {src: "2001:db8:aaaa::1", dst: sid/db}}, {ipv4: {src: 10.1.0.2, dst: 10.1.0.3}}, udp], expect: any}`
	tables := enginetest.Start(t, parse(t, "", twoTenants+inject)).Dump()
	vrfs := tables[slices.IndexFunc(tables, func(d result.Dump) bool { return d.Node == "b" && d.Table == "vrf_table" })]
	// The argument of red is given the row of blue.
	crossed := "- {tamper: node/b, table: vrf_table, put: " + vrfs.Rows[1].With("argument", vrfs.Rows[0].Get("argument")).String() + "}\n"
	failure := enginetest.Fails(t, parse(t, "", twoTenants+crossed+inject), "tenant-isolation")
	assert.Equal(t, "a packet for 10.1.0.3, in red, reached pod/spy, in blue", failure.Problem)
}

func TestAPlainPacketFromOutsideReachesNoTenant(t *testing.T) {
	failure := enginetest.Fails(t, parse(t, "", red+redPods+`- {tamper: node/b, table: local_pods, put: {ip: 10.1.0.3, link: db.1}}
- {inject: node/b, packet: [{ipv4: {src: internet, dst: 10.1.0.3}}, udp], expect: any}`), "tenant-isolation")
	assert.Contains(t, failure.Problem, "in the cluster network, reached pod/db, in red")
}

func TestAnotherPodsExternalAddressOpensNoTenant(t *testing.T) {
	failure := enginetest.Fails(t, parse(t, "", red+redPods+`- {create: vpc/blue, subnets: [10.1.0.0/24]}
- {create: vpc/green, subnets: [10.7.0.0/24]}
- {create: pod/owner, node: a, vpc: green, floatingIPs: [10.1.0.3]}
- stop: agent/a
- delete: pod/db
- advance: 15m
- {create: pod/spy, node: b, vpc: blue, ip: 10.1.0.3}
- {send: pod/web, to: 10.1.0.3, expect: any}`), "tenant-isolation", "usid-tenant-tag-unchecked")
	assert.Contains(t, failure.Problem, "reached pod/spy, in blue")
}

func TestAPodsOwnExternalAddressLetsInNothingUntranslated(t *testing.T) {
	for _, protocol := range []string{"udp", "tcp", "icmp"} {
		failure := enginetest.Fails(t, parse(t, "", red+redPods+`- {create: vpc/blue, subnets: [10.1.0.0/24]}
- stop: agent/a
- delete: pod/db
- advance: 15m
- {create: pod/spy, node: b, vpc: blue, ip: 10.1.0.3, floatingIPs: [10.1.0.3]}
- {send: pod/web, to: 10.1.0.3, expect: any, protocol: `+protocol+"}"), "tenant-isolation", "usid-tenant-tag-unchecked")
		assert.Contains(t, failure.Problem, "reached pod/spy, in blue")
	}
}

func TestAnExternalAddressMayReachItsFormerHolderUntilTheAgentHears(t *testing.T) {
	run := enginetest.Passes(t, parse(t, "", `- {create: vpc/red, subnets: [10.1.0.0/24], routes: [{to: 0.0.0.0/0, target: gateway/out}]}
- {create: pod/old, node: b, vpc: red, floatingIPs: [203.0.113.2]}
- fail: agent/b
- {create: pod/new, node: b, vpc: red, role: probe, ephemeralIP: 203.0.113.2}
- probe: cluster`))
	assert.Positive(t, run.Tally.Excuses["process-behind"])
}
