package scenario_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/internal/scenario"
)

const plainFile = `name: two words
cluster: {nodes: ["no", "1"]}
steps:
  - {create: pod/web, node: "no"}
  - {create: pod/db, node: "1"}
  - {send: pod/web, to: "fd00::", port: 80}
`

func TestSpellingsOfOneScenario(t *testing.T) {
	for name, text := range map[string]string{
		"plain":           plainFile,
		"from Windows":    "\ufeff" + strings.ReplaceAll(plainFile, "\n", "\r\n"),
		"from a web page": strings.ReplaceAll(plainFile, " ", "\u00a0"),
		"unquoted":        strings.ReplaceAll(plainFile, `"`, ""),
		"hex":             strings.Replace(plainFile, "80", "0x50", 1),
		"markers":         "# why\n---\n" + plainFile + "...\n---\n",
		"folded name":     strings.Replace(plainFile, "two words", ">\n  two\n  words", 1),
		"anchors": `
name: two words
cluster: {nodes: [no, 1]}
x-web: &web {create: pod/web, node: no}
x-pods: &pods [*web, {<<: *web, create: pod/db, node: 1}]
steps:
  - *pods
  - {send: pod/web, to: fd00::, port: 80}`,
		"sorted JSON": `{"$schema":"netchurn.json","cluster":{"nodes":["no",1]},"name":"two words","steps":[
			{"create":"pod/web","node":"no"},{"create":"pod\/db","node":1},{"port":80.0,"send":"pod/web","to":"fd00::"}],"version":1.0}`,
	} {
		t.Run(name, func(t *testing.T) {
			scenarios, err := registry(t).Read("f.yaml", []byte(text))
			require.NoError(t, err)
			require.Len(t, scenarios, 1)
			sc := scenarios[0]
			assert.Equal(t, "two words", sc.Name)
			assert.Equal(t, []string{"no", "1"}, sc.Nodes)
			require.Len(t, sc.Steps, 3)
			assert.Equal(t, ref.Pod("db"), sc.Steps[1].Subject)
			assert.Equal(t, "1", sc.Steps[1].Value.Get("node").Text)
			assert.Equal(t, &scenario.Send{From: ref.Pod("web"), To: "fd00::", Port: 80}, sc.Steps[2].Action)
		})
	}
}
