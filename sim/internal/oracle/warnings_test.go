package oracle_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/enginetest"
	"github.com/netchurn/netchurn/sim/internal/result"
)

func TestWarnings(t *testing.T) {
	const unpooled = "- {create: pod/lost, node: a, pool: missing}\n"
	neverRan := []result.Warning{{Name: "pod-never-ran", Line: 5, Message: "pod/lost never ran (UnknownPool)"}}
	for name, c := range map[string]struct {
		header, steps string
		want          []result.Warning
	}{
		"none":                 {"", web + db, nil},
		"a pod that ran once":  {"", web + db + probe + "- delete: pod/db\n", nil},
		"a pod that never ran": {"", web + db + unpooled, neverRan},
		"one that is gone":     {"", web + db + unpooled + "- delete: pod/lost\n", neverRan},
		"an allowed one":       {twoNodes + "\nallow: [pod-never-ran]", web + db + unpooled, nil},
		"an empty setting": {"cluster:\n  nodes: [a, b]\n  ipsec:\n  limits: {nodeIDs: }", web + db, []result.Warning{
			{Name: "empty-setting", Line: 3, Message: "ipsec has no value, so it is not set"},
			{Name: "empty-setting", Line: 4, Message: "nodeIDs has no value, so it is not set"},
		}},
		"no packet": {"", web, []result.Warning{{Name: "nothing-judged", Line: 1, Message: "no packet was sent"}}},
		"only excuses": {
			"", web + db + "- cut: node/a\n" + probe + "- delete: pod/db\n",
			[]result.Warning{{Name: "nothing-judged", Line: 1, Message: "every packet was excused"}},
		},
		"an application on no node": {
			"", web + db + `- {create: bpfapp/idle, bytecode: "builtin:portfilter", nodeSelector: {no: such}, programs: [{name: filter_tc, type: tc}]}`,
			[]result.Warning{{Name: "app-never-loaded", Line: 1, Message: "bpfapp/idle never loaded (no node took it)"}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, c.want, enginetest.Passes(t, parse(t, c.header, c.steps)).Warnings)
		})
	}
}

func TestASystemWithNoNetworkIsWarnedOf(t *testing.T) {
	run := enginetest.Passes(t, enginetest.Parse(t, []sim.System{{Name: "idle"}}, twoNodes+"\nsteps:\n"+web))
	assert.Equal(t, []result.Warning{
		{Name: "pod-without-address", Line: 3, Message: "pod/web runs with no address, so it is never probed"},
		{Name: "nothing-judged", Line: 1, Message: "no packet was sent"},
	}, run.Warnings)
}
