package explore

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

type namedNode struct {
	sim.Node
	name string
}

func (n namedNode) Name() string { return n.name }

type twoNodes struct {
	sim.World
	services []*seam.Object
}

func (twoNodes) Nodes() []sim.Node            { return []sim.Node{namedNode{name: "a"}, namedNode{name: "b"}} }
func (w twoNodes) List(string) []*seam.Object { return w.services }

func TestADisturbanceAimsAtAProcessThatHearsOfTheChange(t *testing.T) {
	read, err := fakeRegistry(t).Read("cluster.yaml", []byte(
		"{version: 2, cluster: {nodes: [a, b], datapath: false, agents: [{name: router, binary: sh}, {name: proxy, binary: sh}]}, steps: []}"))
	require.NoError(t, err)
	seen := newHistory(read[0])
	for _, watch := range [][3]string{
		{"router/a", "node", ""}, {"router/a", "node", "b"},
		{"proxy/a", "node", ""}, {"proxy/a", "node", "a"}, {"proxy/a", "service", ""}, {"proxy/a", "endpointslice", ""},
	} {
		seen.observe(&trace.Event{Type: trace.Watch, Actor: ref.Parse(watch[0]), Target: ref.API(watch[1]), Key: watch[2]})
	}
	for _, c := range []struct {
		step     string
		services int
		want     []string
	}{
		{"delete: node/b", 0, []string{"proxy/b [node]", "router/a [node]", "router/b [node]"}},
		{"delete: service/s", 1, []string{"proxy/a [service endpointslice]", "proxy/b [service endpointslice]"}},
		{"delete: pod/p", 1, []string{"proxy/a [endpointslice]", "proxy/b [endpointslice]"}},
		{"delete: pod/p", 0, nil},
		{"send: node/a, to: node/b", 0, nil},
	} {
		g := &generator{scenario: read[0], history: seen}
		g.Gen = sim.Gen{Rand: rand.New(rand.NewPCG(1, 1)), World: twoNodes{services: make([]*seam.Object, c.services)}}
		steps := g.parse(c.step)
		require.NoError(t, g.invalid)
		drawn := map[string]int{}
		for range 200 {
			if target, found := g.aimAt(steps); found {
				drawn[fmt.Sprint(target.process, " ", target.kinds)]++
			}
		}
		assert.Equal(t, c.want, slices.Sorted(maps.Keys(drawn)), c.step)
		if own := drawn["router/b [node]"]; own > 0 {
			assert.Greater(t, drawn["router/a [node]"], 4*own, "a peer of the node is preferred")
		}
	}
}
