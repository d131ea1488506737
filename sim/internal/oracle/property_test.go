package oracle_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/sim/enginetest"
	"github.com/netchurn/netchurn/sim/internal/result"
)

// The path under test runs between pod/web on node a and pod/db on node b. Node c and
// pod/far have no part in it.

// soundCluster is a cluster's settings, with what its pods need.
type soundCluster struct {
	settings, first, podFields string
	// routed means that the kernel forwards, so that its routes and firewall matter.
	routed bool
}

var soundClusters = []soundCluster{
	{},
	{settings: ", ipsec: true"},
	{first: "create: vpc/red, subnets: [10.1.0.0/24]", podFields: ", vpc: red"},
	{settings: ", datapath: false", routed: true},
}

type breakage struct {
	place, command string
	routedOnly     bool
}

var breakages = []breakage{
	{"pod/db", "ip link set eth0 down", false},
	{"pod/web", "ip route del default", false},
	{"pod/db", "iptables -A INPUT -p udp -j DROP", false},
	{"pod/db", "iptables -A INPUT -p tcp --syn -j DROP", false},
	{"pod/web", "iptables -A INPUT -p tcp -j REJECT --reject-with tcp-reset", false},
	{"node/b", "ip link set uplink mtu 1280", false},
	{"node/a", "ip link set uplink down", false},
	{"node/a", "ip route add blackhole 10.0.2.0/24", true},
	{"node/b", "iptables -A FORWARD -p tcp -j DROP", true},
	{"node/a", "ip -6 route add blackhole fd00:0:0:2::/64", true},
}

// distantDisturbances may come at any time, since they concern neither end's processes.
var distantDisturbances = []string{
	"stop: agent/c", "hold: agent/c", "restart: agent/c", "cut: node/c", "reboot: node/c", "stop: cni/far",
	"tamper: node/c, table: neighbors, clear: true",
	"together: [{stop: cni/stuck}, {create: pod/stuck, node: c}]",
	"update: node/c, ip: 198.18.0.77",
	"update: pod/far, labels: {tier: far}",
}

// laterDisturbances come once the path is set up. They touch its own processes and
// objects, but give them no right to break it.
var laterDisturbances = []string{
	"stop: agent/a", "hold: agent/b", "stop: operator", "hold: operator", "stop: cni/web",
	"update: pod/web, labels: {tier: web}", "update: node/b, labels: {zone: east}", "update: pod/db, finalizers: [example.com/keep]",
	"create: node/d", "create: pod/new, node: a", "advance: 1m",
}

// beforeTheBreak has the steps that would let an agent mend what is broken, and a probe.
var beforeTheBreak = []string{"probe: cluster", "restart: agent/b", "advance: 6m"}

const idleApplication = `create: bpfapp/idle, bytecode: "builtin:portfilter", programs: [{name: filter_tc, type: tc, ` +
	`links: [{pods: {app: none}, interfaces: [eth0], direction: ingress}]}]`

func some(r *rand.Rand, most int, choices []string) (chosen []string) {
	for _, i := range r.Perm(len(choices))[:r.IntN(most+1)] {
		chosen = append(chosen, choices[i])
	}
	return chosen
}

func TestABrokenPathFailsWhateverElseIsDisturbed(t *testing.T) {
	for seed := range uint64(80) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 0))
			c := soundClusters[seed%uint64(len(soundClusters))]
			fitting := slices.DeleteFunc(slices.Clone(breakages), func(b breakage) bool { return b.routedOnly && !c.routed })
			b := fitting[int(seed)/len(soundClusters)%len(fitting)]

			distant, later := some(r, 4, distantDisturbances), some(r, 4, laterDisturbances)
			if !c.routed && r.IntN(4) == 0 {
				later = append(later, idleApplication)
			}
			early := r.IntN(len(distant) + 1)
			later = append(later, distant[early:]...)
			r.Shuffle(len(later), func(i, j int) { later[i], later[j] = later[j], later[i] })
			setUp := slices.Concat([]string{c.first, "create: pod/far, node: c" + c.podFields}, distant[:early],
				[]string{"create: pod/web, node: a" + c.podFields, "create: pod/db, node: b" + c.podFields}, some(r, 2, beforeTheBreak))
			at := r.IntN(len(later) + 1)
			breaking := fmt.Sprintf(`exec: %s, command: ["%s"]`, b.place, strings.ReplaceAll(b.command, " ", `", "`))

			play := func(steps ...[]string) (result.Result, string) {
				text := fmt.Sprintf("seed: %d\ncluster: {nodes: [a, b, c]%s}\nsteps:\n", seed, c.settings)
				for _, step := range append(slices.Concat(steps...), "probe: cluster") {
					if step != "" {
						text += "- {" + step + "}\n"
					}
				}
				run := enginetest.Execute(t, enginetest.Parse(t, enginetest.Systems(), text))
				return run.Result, text + run.Text()
			}
			sound, account := play(setUp, later)
			require.Equal(t, result.Pass, sound.Outcome, account)

			broken, account := play(setUp, later[:at], []string{breaking}, later[at:])
			require.Equal(t, result.Fail, broken.Outcome, account)
			require.Contains(t, []string{"reachable", "undisturbed"}, broken.Failure.Symptom, account)
			// Converging ends every disturbance, so a failure only there would show nothing.
			require.Equal(t, "probe cluster", broken.Failure.Title, account)
		})
	}
}
