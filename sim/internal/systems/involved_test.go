package systems_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/enginetest"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/systems"
)

// named lists a failure's rows, in order, and then its objects.
func named(f *result.Failure) (rows, objects []string) {
	for _, row := range f.Rows {
		rows = append(rows, row.Node+" "+row.Table+"["+row.Key+"]")
	}
	for _, object := range f.Objects {
		objects = append(objects, object.String())
	}
	return rows, objects
}

func TestEveryBugsFailureNamesWhatItInvolves(t *testing.T)      { testWhatBugsInvolve(t, false) }
func TestGuestEveryBugsFailureNamesWhatItInvolves(t *testing.T) { testWhatBugsInvolve(t, true) }

func testWhatBugsInvolve(t *testing.T, inGuest bool) {
	wanted := map[string][]string{
		"srv6/srv6-racing-adds.yaml usid-collision-unchecked":            {"vrfinstance/a.red", "vrfinstance/a.blue", "pod/red1", "pod/blue1", "a vrf_table[2001:db8:ff01::/48 1]"},
		"srv6/srv6-racing-adds.yaml usid-collision-fatal":                {"pod/red1", "node/a"},
		"srv6/stale-seg6-route.yaml usid-stale-seg6-route":               {"a seg6_routes[2001:db8:ff01:1:e001::]"},
		"ipsec/shared-id.yaml nodeid-leak-on-address-change":             {"a node_ids[198.18.0.2]", "a node_ids[198.18.0.3]", "node/b", "node/c"},
		"ipsec/recycled-node.yaml nodeid-from-pod-events":                {"a encrypt_keys[1]", "pod/web", "pod/db", "node/a", "node/c"},
		"ipam/shrink-two-cidrs.yaml ipam-shrink-skips-cidr":              {"node/b", "pool/blue"},
		"bpfapp/bpfapp-load-once.yaml bpfapp-reload-per-attach":          {"a programs[firewall]", "a programs[firewall (copy 1)]", "bpfappstate/a.firewall"},
		"bpfapp/duplicate-after-crash.yaml bpfapp-duplicate-after-crash": {"a attachments[firewall/filter_tc uplink ingress]", "bpfapp/firewall"},
	}
	const folder = "../../../scenarios/"
	all, err := enginetest.Registry(t, systems.All()).Load(folder)
	require.NoError(t, err)
	for _, sc := range all {
		for _, bug := range slices.Sorted(maps.Keys(sc.Reproduces)) {
			name := sc.File[len(folder):] + " " + bug
			want := wanted[name]
			if delete(wanted, name); slices.Contains(sc.Requires, "seg6") != inGuest {
				continue
			}
			t.Run(name, func(t *testing.T) {
				f := enginetest.Fails(t, sc, sc.Reproduces[bug], bug)
				rows, objects := named(f)
				assert.NotEmpty(t, slices.Concat(rows, objects))
				assert.Subset(t, slices.Concat(rows, objects), want)
				for _, row := range f.Rows {
					assert.Contains(t, sc.Language.TableNames(), row.Table)
					assert.NotEmpty(t, row.Node)
				}
				for _, object := range f.Objects {
					_, isKind := sc.Language.Kinds[object.Kind]
					assert.True(t, isKind || sc.IsProcess(object), object)
				}
			})
		}
	}
	assert.Empty(t, wanted, "no scenario reproduces these")
}

func TestADropNamesTheKernelsRowLast(t *testing.T) {
	const (
		pods      = "\nsteps:\n- {create: pod/web, node: a}\n- {create: pod/db, node: b}\n"
		plain     = "cluster: {nodes: [a, b], datapath: false}" + pods
		encrypted = "cluster: {nodes: [a, b], ipsec: true}" + pods
		send      = "\n- {send: pod/web, to: pod/db}"
	)
	for name, c := range map[string]struct{ text, last string }{
		"a deleted route":        {plain + "- {tamper: node/b, table: routes, delete: {to: 10.0.2.1/32}}" + send, "b routes[0 10.0.2.1/32]"},
		"the longest prefix":     {plain + "- {tamper: node/a, table: routes, put: {to: 10.0.2.0/24, link: web.1}}\n- {tamper: node/a, table: routes, put: {to: 10.0.0.0/8, link: uplink}}" + send, "a routes[0 10.0.2.0/24]"},
		"no route ever":          {plain + "- {send: pod/web, to: 10.9.9.9}", "a routes[]"},
		"a reply":                {plain + "- {tamper: node/b, table: routes, put: {to: 10.0.1.0/24, link: db.1}}\n- {send: pod/web, to: pod/db, reply: true}", "b routes[0 10.0.1.0/24]"},
		"a wrong neighbour":      {plain + `- {tamper: node/b, table: neighbors, put: {link: db.1, ip: 10.0.2.1, mac: "02:00:00:00:00:99"}}` + send, "b neighbors[db.1 10.0.2.1]"},
		"inside a pod":           {plain + "- {inject: node/b, packet: [{ipv4: {src: pod/web, dst: pod/db, next: 253}}]}", "b links[db.1]"},
		"an unreachable node":    {encrypted + "- {tamper: node/a, table: endpoints, put: {ip: 10.0.1.1, node: 127.0.0.1}}" + send, "a routes[]"},
		"no policy, not a block": {encrypted + "- {tamper: node/a, table: xfrm_policies, clear: true}" + send, "a xfrm_policies[]"},
	} {
		t.Run(name, func(t *testing.T) {
			run := enginetest.Execute(t, enginetest.Parse(t, systems.All(), c.text))
			require.NotNil(t, run.Failure)
			rows, _ := named(run.Failure)
			require.NotEmpty(t, rows, run.Text())
			assert.Equal(t, c.last, rows[len(rows)-1], run.Text())
		})
	}
}

func TestADropByAnApplicationNamesItsLoad(t *testing.T) {
	const text = `cluster: {nodes: [a]}
steps:
- {create: pod/web, node: a, labels: {app: web}}
- {create: pod/db, node: a}
- create: bpfapp/firewall
  bytecode: builtin:portfilter
  globals: {blocked_port: 53}
  programs: [{name: filter_tc, type: tc, links: [{pods: {app: web}, interfaces: [eth0], direction: ingress}]}]
- {send: pod/db, to: pod/web, port: 53}`
	rows, objects := named(enginetest.Fails(t, enginetest.Parse(t, systems.All(), text), "bpfapp/firewall"))
	assert.Contains(t, rows, "a programs[firewall]")
	assert.Contains(t, objects, "bpfapp/firewall")
}

func TestAStepThatNeedsAPendingPodNamesItAndItsNode(t *testing.T) {
	const pending = "cluster: {nodes: [a, b]}\nsteps:\n- {create: pod/web, node: a}\n- stop: agent/b\n- {create: pod/db, node: b}\n- "
	for step, symptom := range map[string]string{"{send: pod/web, to: pod/db}": "expect", "{check: pod/db, status: {phase: Running}}": "check"} {
		f := enginetest.Fails(t, enginetest.Parse(t, systems.All(), pending+step), symptom)
		assert.Subset(t, f.Objects, []ref.Ref{ref.Pod("db"), ref.Node("b")}, step)
	}
}

func TestARowThatACheckLacksIsTheWrongOne(t *testing.T) {
	const text = "cluster: {nodes: [a], datapath: false}\nsteps: [{create: pod/web, node: a}, {check: node/a, table: links, lacks: [{name: web.1}]}]"
	f := enginetest.Fails(t, enginetest.Parse(t, systems.All(), text), "check")
	assert.Equal(t, result.Row{Node: "a", Table: "links", Key: "web.1"}, f.WrongRow)
}
