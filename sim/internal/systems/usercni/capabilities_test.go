package usercni_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/netchurn/netchurn/sim/enginetest"
)

const (
	portmap = `{"type": "portmap", "capabilities": {"portMappings": true}}`
	// logCall is a script that works as ptp does, and logs each call with its runtimeConfig.
	logCall = `config=$(cat)
echo "$CNI_COMMAND $CNI_CONTAINERID [$CNI_NETNS] $(echo "$config" | sed -n 's/.*"runtimeConfig":\(.*\),"type".*/\1/p')" >>/var/log/calls
echo "$config" | ptp`
	declaring = `{"type": "own", "capabilities": {"portMappings": true, "x": true, "y": true, "off": false}, ` + ipam + `}`
	calls     = "exec: node/a, command: [cat, /var/log/calls], "
)

// with adds fields to the setting cni.
func with(settings, fields string) string { return settings[:len(settings)-1] + ", " + fields + "}" }

func refusal(t *testing.T, settings, steps string) error {
	_, err := enginetest.Registry(t, systems()).Read("test.yaml", []byte("cluster: {nodes: [a], "+settings+"}\nsteps: [{"+steps+"}]"))
	return err
}

func TestAHostPortLeadsToItsPodUntilDEL(t *testing.T) {
	needs(t, "iptables")
	const send = "send: internet, to: node/a, port: 8080, "
	enginetest.Passes(t, parse(t, chain(t, "", stockBridge, portmap),
		web+", hostPorts: [{port: 8080, to: 80, protocol: udp}]", db+", hostPorts: [{port: 8080, hostIP: 198.18.0.1}]",
		send+"reply: true, expect: {delivered: pod/web, port: 80}",
		send+"protocol: tcp, expect: {delivered: pod/db, port: 8080}",
		"delete: pod/web", send+"expect: dropped"))
}

func TestADELAfterARebootHasTheHostPorts(t *testing.T) {
	enginetest.Passes(t, parse(t, chain(t, logCall, declaring), web+", hostPorts: [{port: 53, protocol: sctp, hostIP: '2001:db8::1'}]",
		"reboot: node/a", "cni: pod/web, command: DEL, sandbox: previous",
		calls+`stdout: 'DEL web.1 [] {"portMappings":[{"hostPort":53,"containerPort":53,"protocol":"sctp","hostIP":"2001:db8::1"}]}'`))
}

func TestCapabilityArgumentsKeepTheirTypes(t *testing.T) {
	settings := with(chain(t, logCall, declaring), "capabilityArgs: {x: replaced, y: [${number}, '${number}', '${node}']}")
	enginetest.Passes(t, parse(t, settings,
		web+`, capabilityArgs: {off: 1, x: [7, "7", -1.5, 1e3, 0x10, 18446744073709551615, true, "true", no, null, 10.0.0.1, 02:00:00:00:00:01, {k: []}]}`,
		calls+`stdout: '{"x":[7,"7",-1.5,1e3,16,18446744073709551615,true,"true","no",null,"10.0.0.1","02:00:00:00:00:01",{"k":[]}],"y":[1,"1","a"]}'`))
}

func TestAnArgumentThatNoPluginGetsIsAWarning(t *testing.T) {
	warnings := func(plugin string) (messages []string) {
		settings := with(chain(t, logCall, plugin), "capabilityArgs: {y: 1}")
		for _, w := range enginetest.Passes(t, parse(t, settings, web+", hostPorts: [{port: 80}], capabilityArgs: {x: 1, off: 1}", db, "delete: pod/web")).Warnings {
			if w.Name == "unused-capability" {
				messages = append(messages, w.Message)
			}
		}
		return messages
	}
	const off = "pod/web has capabilityArgs, but no plugin declares the capability off"
	assert.Equal(t, []string{off}, warnings(declaring))
	assert.Equal(t, []string{
		"cluster.cni has capabilityArgs, but no plugin declares the capability y", off,
		"pod/web has capabilityArgs, but no plugin declares the capability x",
		"pod/web has hostPorts, but no plugin declares the capability portMappings",
	}, warnings(wrapper))
}

func TestThePluginsNeverHearOfAPodWhoseHostPortIsTaken(t *testing.T) {
	const waits = "status: {reason: HostPortInUse}"
	enginetest.Passes(t, parse(t, chain(t, logCall, declaring), web+", hostPorts: [{port: 80, hostIP: 198.18.0.1}]",
		"create: pod/other, node: a, hostPorts: [{port: 80, hostIP: 198.19.0.1}, {port: 80, hostIP: '::'}]", "check: pod/other, status: {phase: Running}",
		db+", hostPorts: [{port: 80}]", "check: pod/db, "+waits, "cni: pod/db, command: CHECK, expect: error", "delete: pod/db",
		"create: pod/job, node: a, hostPorts: [{port: 80, hostIP: 0.0.0.0}]", "check: pod/job, "+waits,
		calls+"stdout: web.1, lacks: [db.1, job.1]"))
}

func TestAPodKeepsItsHostPortWhenItsSandboxDies(t *testing.T) {
	enginetest.Passes(t, parse(t, chain(t, logCall, declaring), web+", hostPorts: [{port: 80}]", db+", hostPorts: [{port: 80}]",
		"kill: pod/web", "check: pod/web, status: {phase: Running, sandbox: web.2}",
		"finish: pod/web", "check: pod/db, status: {phase: Running}"))
}

func TestBadPodsAreRefused(t *testing.T) {
	for fields, message := range map[string]string{
		"hostPorts: [{port: 0}]":                                     "2:55: port: want a whole number from 1 to 65535",
		"hostPorts: [{port: 80, to: 65536}]":                         "to: want a whole number from 1 to 65535",
		"hostPorts: [{to: 80}]":                                      `"port" is required`,
		"hostPorts: [{port: 80, protocol: icmp}]":                    "want one of tcp, udp, sctp",
		"hostPorts: [{port: 80, hostIP: a}]":                         "hostIP: want an IP address",
		"hostPorts: 80":                                              "want a list such as",
		"hostPorts: [{port: 80}, {port: 80, to: 81}]":                "the pod has the tcp port 80 already",
		"capabilityArgs: [mac]":                                      "capabilityArgs: want a map, got a list",
		"capabilityArgs: {mac: }":                                    "the capability argument mac has no value",
		"capabilityArgs: {portMappings: []}":                         "portMappings comes from a pod's hostPorts",
		"labels: {}}, {update: pod/web, hostPorts: [{port: 80}]":     `"hostPorts" cannot be changed`,
		"labels: {}}, {update: pod/web, capabilityArgs: {ips: [10]}": `"capabilityArgs" cannot be changed`,
	} {
		assert.ErrorContains(t, refusal(t, ptp, web+", "+fields), message)
	}
	assert.ErrorContains(t, refusal(t, with(ptp, "capabilityArgs: {ipRanges: [['${podCidr}']]}"), web), `ipRanges: unknown placeholder "${podCidr}"`)
}
