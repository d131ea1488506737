package agents_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func withMove(move string) map[string]string {
	return map[string]string{"mine/agent.yaml": "{name: mine, binary: sh, manifests: [crd.yaml], moves: [\n" + move + "]}"}
}

func TestAChosenValueKeepsItsType(t *testing.T) {
	inFolder(t, withMove(`{steps: [{create: "widget/w${n}", spec: {size: "${n}", on: ["${pod}"]}}], choose: {n: [1, "2"]}}`))
	samples, err := read(t, story("mine/agent.yaml", routed, "")).Agents[0].Moves[0].Samples([]string{"pod"})
	require.NoError(t, err)
	require.Len(t, samples, 2)
	assert.Equal(t, "1", samples[0].Items[0].Get("spec").Get("size").String())
	assert.Equal(t, `"2"`, samples[1].Items[0].Get("spec").Get("size").String())
	assert.Equal(t, "widget/w1", samples[0].Items[0].Get("create").Text)
}

func TestBadMoves(t *testing.T) {
	const create = `steps: [{create: "widget/${n}"}]`
	for move, want := range map[string]string{
		`{weight: 1}`:                               `2:1 steps`,
		`{steps: []}`:                               `2:9 a list of one or more`,
		`{steps: {create: widget/w}}`:               `2:9 a list of one or more`,
		`{steps: [{craete: widget/w}]}`:             `2 did you mean "create"`,
		`{steps: [{create: gadget/g}]}`:             `2:19 unknown kind "gadget"`,
		`{steps: [{delete: "widget/${widgt}"}]}`:    `2:9 did you mean "${widget}"`,
		`{steps: [{delete: widget/w}], weight: 0}`:  `2:39 1`,
		`{` + create + `, choose: {n: []}}`:         `2:9 choose gives no value for n`,
		`{` + create + `, choose: {n: [{a: b}]}}`:   `2:9 is a word or a number`,
		`{` + create + `, choose: {n: [ok, Bad_]}}`: `2:19 "Bad_" is not a name that Kubernetes takes`,
		`{` + create + `, choose: {pod: [web]}}`:    `2:9 ${pod} has a meaning already`,
	} {
		t.Run(move, func(t *testing.T) {
			inFolder(t, withMove(move))
			refuses(t, story("mine/agent.yaml", routed, ""), "mine/agent.yaml:"+want)
		})
	}
}
