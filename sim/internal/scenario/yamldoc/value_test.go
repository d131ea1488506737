package yamldoc

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCopies(t *testing.T) {
	const text = `{a: {b: 1, c: [1]}, "k${i}": ["p${i}"]}`
	v := parse(t, text)
	assert.Equal(t, `{a: {b: 1, c: [1]}, k2: [p2]}`, v.Replace("${i}", "2").String())
	assert.Equal(t, `{a: x, z: []}`, v.Without("k${i}").With("a", Text("x")).With("z", NewList()).String())
	assert.Equal(t, `{a: {b: 1, c: [2], d: 3}, "k${i}": 4}`, Merge(v, parse(t, "{a: {c: [2], d: 3}, k${i}: 4}")).String())
	assert.Equal(t, text, v.String())
	assert.Nil(t, v.Get("none").Get("deeper"))
}

func TestBlock(t *testing.T) {
	long := strings.Repeat("x", 80)
	text := `name: a test
cluster: {nodes: [a, b]}
steps:
  - create: node/c
  - {send: pod/a, to: "fd00::"}
  - inject: node/a
    packet:
      - udp: {}
      - raw: ` + long + "\n"
	assert.Equal(t, text, parse(t, parse(t, text).String()).Block())
}

func TestQuotedNumbersStayText(t *testing.T) {
	const text = `["1.5", "0x10", "7", 1.5, 0x10, 7]`
	assert.Equal(t, text, parse(t, text).String())
}

func TestMarshalJSON(t *testing.T) {
	out, err := json.Marshal(parse(t, `{b: [1, "1", 0x1, no, true], c: [], a: }`))
	require.NoError(t, err)
	assert.Equal(t, `{"b":[1,"1","0x1","no",true],"c":[],"a":null}`, string(out)) //nolint:testifylint // The order matters.
}

func TestSuggest(t *testing.T) {
	known := []string{"create", "delete", "srcPort", "ip", "a"}
	for word, want := range map[string]string{"craete": "create", "del3te": "delete", "src_port": "srcPort", "IP": "ip"} {
		assert.Equal(t, ` (did you mean "`+want+`"?)`, Suggest(word, known))
	}
	for _, word := range []string{"", "b", "banana"} {
		assert.Empty(t, Suggest(word, known), word)
	}
}
