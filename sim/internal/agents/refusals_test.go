package agents_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// refuses wants an error that starts with the place, which is want up to its first space, and has the rest.
func refuses(t *testing.T, text, want string) {
	t.Helper()
	_, err := registry(t).Read("s.yaml", []byte(text))
	if place, cause, _ := strings.Cut(want, " "); assert.ErrorContains(t, err, cause, text) {
		assert.True(t, strings.HasPrefix(err.Error(), place+":"), "want the place %s, got: %v", place, err)
	}
}

func TestBadEntries(t *testing.T) {
	inFolder(t, map[string]string{
		"typo.yaml": "name: x\nbinry: sh", "two.yaml": "name: x\n---\nname: y", "broken.yaml": "name: x\nargs: [",
		"nameless.yaml": "---\n{apiVersion: v1, kind: ConfigMap}", "unstored.yaml": strings.Replace(manifest, "storage: True", "storage: false", 1),
		"unnamed.yaml":   "binary: sh",
		"groupless.yaml": strings.Replace(manifest, "group:", "grop:", 1),
	})
	with := func(fields string) string { return "{name: x, binary: sh, " + fields + "}" }
	for entries, want := range map[string]string{
		"":                               "s.yaml:1:31 agents is empty",
		"flanel":                         `s.yaml:2:1 unknown agent "flanel" (did you mean "flannel"?)`,
		"[flannel]":                      "s.yaml:2:1 an agent is a name, the path of a description or a map",
		"kube-proxy, kube-proxy":         "s.yaml:2:13 the agent kube-proxy is named twice",
		"none.yaml":                      "s.yaml:2:1 no such file",
		"typo.yaml":                      `typo.yaml:2:1 unknown field "binry"`,
		"unnamed.yaml":                   "unnamed.yaml:1:1 an agent needs a name",
		"two.yaml":                       "two.yaml:3:1 a description is one document",
		"broken.yaml":                    "broken.yaml:2 ",
		"{binary: sh}":                   "s.yaml:2:1 an agent needs a name",
		"{name: x}":                      "s.yaml:2:1 an agent needs a binary",
		"{name: x, binary: [sh, -c]}":    "s.yaml:2:1 with its arguments under args or flags",
		"{name: x, binary: ./none}":      "s.yaml:2:19 binary: ",
		"{name: x, binary: ./x --v}":     "s.yaml:2:19 its arguments go under args",
		"{name: x, binary: sh -c}":       "s.yaml:2:19 its arguments go under args",
		"{name: My_Agent, binary: sh}":   "s.yaml:2:1 cannot name an agent: use lower-case",
		"{name: service, binary: sh}":    "s.yaml:2:1 since scenarios use that word already",
		with("flags: {--v: 1}"):          "s.yaml:2:1 write the flag --v without its dashes",
		with("flags: {n: '${nodes}'}"):   `s.yaml:2:1 n: unknown placeholder "${nodes}" (did you mean "${node}"?)`,
		with("args: ['${nodeIp}']"):      `s.yaml:2:1 (did you mean "${nodeIP}"?)`,
		with("files: {/usr/x: y}"):       "s.yaml:2:1 /usr/x is not under one of the node's own folders",
		with("files: {/etc/../x: y}"):    "s.yaml:2:1 is not under one of the node's own folders",
		with("periods: {sync: 1h}"):      "s.yaml:2:1 1h0m0s is not a time that a run can wait for",
		with("exits: ['']"):              "s.yaml:2:1 an empty text would excuse every exit",
		with("ready: {file: up}"):        "s.yaml:2:1 its path must be absolute",
		with("ready: {matches: up}"):     "s.yaml:2:1 matches goes with http",
		with("ready: {matches: '('}"):    "s.yaml:2:1 ready: matches: error parsing regexp",
		with("ready: {http: /readyz}"):   "s.yaml:2:1 want a URL on the loopback",
		with("cni: {}"):                  "s.yaml:2:1 cni needs exactly one of config, text and written",
		with("cni: {written: /usr/x}"):   "s.yaml:2:1 cni: /usr/x is not under",
		with("runs: once, maps: [m]"):    "s.yaml:2:1 can have neither cni nor maps",
		with("kinds: {k: {kind: K}}"):    "s.yaml:2:1 the kind k needs apiVersion and kind",
		with("manifests: [none.yaml]"):   "s.yaml:2:35 no such file",
		with("manifests: nameless.yaml"): "nameless.yaml:2:1 needs apiVersion, kind and metadata.name",

		with("manifests: unstored.yaml"):                                         "unstored.yaml:7:13 needs a name and storage: true",
		with("manifests: groupless.yaml"):                                        "groupless.yaml:1:1 a CRD needs spec.group",
		with("runs: once, env: {N: '${node}'}"):                                  `s.yaml:2:1 unknown placeholder "${node}"`,
		with("cni: {written: /etc/x, variables: /etc/y}"):                        "s.yaml:2:1 variables goes with config or text",
		with("kinds: {x: {apiVersion: v1, kind: K}}"):                            "s.yaml:2:1 x names both an agent and a kind",
		with("kinds: {pod: {apiVersion: v1, kind: K}}"):                          `s.yaml:2:1 "pod" cannot name a kind`,
		with("maps: [routes]"):                                                   "s.yaml:2:1 routes is a table of the kernel already",
		"flannel, " + with("cni: {written: /etc/x}"):                             "s.yaml:2:10 both flannel and x have cni",
		"mine/agent.yaml, " + with("kinds: {widget: {apiVersion: v1, kind: K}}"): "s.yaml:2:18 the kind widget is Widget of example.com/v2 for an earlier agent",
	} {
		refuses(t, story(entries, routed, ""), want)
	}
}

func TestBadClusters(t *testing.T) {
	inFolder(t, nil)
	for text, want := range map[string]string{
		story("kube-proxy", "", ""):                             "s.yaml:1:10 no agent gives pods a network",
		story("flannel", "datapath: true", ""):                  "s.yaml:1:10 agents take the place of the datapath",
		story("flannel", "ipsec: true", ""):                     "s.yaml:1:10 ipsec needs the datapath",
		story("flannel", "operator: stopped", ""):               "s.yaml:3:11 a cluster with agents has no operator",
		"{cluster: {nodes: [A], agents: flannel}, steps: []}":   `s.yaml:1:20 "A" is not a name that Kubernetes takes`,
		story("{name: flannel, cni: {text: '${nod}'}}", "", ""): `s.yaml:2:29 unknown placeholder "${nod}"`,
	} {
		refuses(t, text, want)
	}
}

func TestBadSteps(t *testing.T) {
	inFolder(t, nil)
	service := func(fields string) string { return "{create: service/s, " + fields + "}" }
	for steps, want := range map[string]string{
		"{advance: 2m}, {advance: 61s}":                  "34 advance really waits, and this makes 3m1s in all",
		"{stop: agent/a}":                                "16 agent/a is not a process of this cluster: want mine/NODE, once or cni/POD",
		"{stop: operator}":                               "16 operator is not a process of this cluster",
		"{stop: mine}":                                   "16 mine is not a process of this cluster",
		"{stop: once/a}":                                 "16 once/a is not a process of this cluster",
		"{stop: mine/b}":                                 "16 unknown object node/b",
		"{stop: mine/a, flags: {v: 2}}":                  `24 unknown field "flags"`,
		"{restart: mine/a, name: other}":                 `27 unknown field "name"`,
		"{restart: mine/a, binary: ./none}":              "35 binary: ",
		"{release: mine/a, as: relist, deletes: first}":  "48 a real agent orders a relist itself",
		"{release: mine/a, as: relist, count: 1}":        "31 a real agent gets a relist whole",
		"{hold: mine/a, kinds: [widgets]}":               `32 unknown kind "widgets" (did you mean "widget"?)`,
		"{crash: mine/a, write: table/route}":            `32 (did you mean "table/routes"?)`,
		"{crash: once, write: table/routes}":             "30 unknown target",
		"{check: mine/a, tableWrites: 0, table: nat}":    `48 unknown table "nat"`,
		"{create: pod/Web, node: a}":                     `18 "Web" is not a name that Kubernetes takes`,
		"{create: node/" + strings.Repeat("n", 64) + "}": "18 up to 63 for a node",
		"{create: endpointslice/s}":                      "18 netchurn writes each EndpointSlice",
		"{create: widget/w, size: 3}":                    `28 unknown field "size"`,
		service("selector: {}, ports: [{port: 80}]"):     "9 the selector is empty",
		service("selector: {a: b}, ports: []"):           "9 needs one port or more",
		service("selector: {a: b}, ports: [{port: 80}, {port: 80, protocol: tcp}]"): "9 the port 80/tcp is named twice",
		service("selector: {a: b}, ports: [{port: 80}], clusterIP: 10.96.0.1"):      "9 a clusterIP is in 10.96.0.0/16, and above 10.96.0.1",
		"{create: service/kubernetes, selector: {a: b}, ports: [{port: 80}]}":       "18 cannot name a Service",
	} {
		refuses(t, story("mine/agent.yaml, {name: once, binary: sh, runs: once}", routed, steps), "s.yaml:4:"+want)
	}
}
