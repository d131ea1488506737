package scenario_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAStepThatCannotBeCarriedOutIsRefused(t *testing.T) {
	for step, want := range map[string]string{
		"inject: a, packet: [ipv4, esp: {}]":                                   "5:30: esp needs from or spi",
		"inject: a, packet: [ipv4, esp: {from: pod/web}]":                      "5:30: esp takes from: node/NAME",
		"inject: a, packet: [ipv4, esp: {from: node/a}]":                       "5:30: node/a has no key to seal with",
		"inject: a, packet: [ipv4, udp: {size: 1}, raw: 00], expect: any":      "5:30: udp: size cannot be given",
		"inject: a, packet: [ipv4, tcp: {size: 1}, esp: {spi: 1}]":             "5:30: tcp: size cannot be given",
		"inject: a, packet: [raw: 45, icmp]":                                   "5:33: icmp: its checksum needs an ipv4 or ipv6 layer",
		"inject: a, packet: [ipv6, udp: {size: 65535}]":                        "5:30: udp: 65543 bytes are more than its length field",
		"inject: a, packet: [ipv4, udp: {size: 1473}]":                         "5:23: a packet of 1501 bytes exceeds the underlay's MTU",
		"inject: a, packet: [ipv6, srh: {segments: [SEGMENTS]}]":               "5:30: srh: 128 segments",
		"create: node/b, ip: 127.0.0.1":                                        "5:3: 127.0.0.1 is not an address that an interface can have",
		"update: node/a, ipv6: ff02::1":                                        "5:3: ff02::1 is not an address that an interface can have",
		"together: [{stop: agent/b}, {create: node/b}]":                        "5:22: unknown object node/b",
		"crash: operator, write: table/routes":                                 "5:28: the operator has no tables",
		"tamper: a, table: links, put: {name: web.1, type: bridge}":            `5:34: links cannot hold this row: type "bridge"`,
		"tamper: a, table: routes, put: {to: 10.0.0.1/24, link: uplink}":       "5:35: routes cannot hold this row: 10.0.0.1/24 has host bits set",
		"tamper: a, table: endpoints, put: {ip: 10.0.0.1, node: fd00::1}":      "node fd00::1 is not an IPv4 address",
		"tamper: a, table: xfrm_policies, put: {id: 0, spi: 1, action: block}": "id must not be 0",
		"exec: node/a, command: [ping, '${pod/wbe}']":                          `5:34: unknown object pod/wbe: no earlier step creates it (did you mean "web"?)`,
		"exec: node/a, command: [true], lacks: '${node/b:6}'":                  "5:42: unknown object node/b",
		`exec: node/a, command: [echo, "\0"]`:                                  "5:3: a word of a command cannot hold a zero byte",
		"frame: pod/web, packet: [ipv4: {dst: pod/db}]":                        "5:41: unknown object pod/db",
		"frame: pod/web, packet: [ipv4, udp: {size: 1}, raw: 00]":              "5:35: udp: size cannot be given",
		"bpf: node/a, map: services, lacks: {value: {address: pod/db}}":        "5:57: unknown object pod/db",
		"bpf: node/a, map: counters, put: {key: 99, value: {packets: 1}}":      "5:43: counters is an array of",
	} {
		step = strings.Replace(step, "SEGMENTS", strings.Repeat("::1, ", 128), 1)
		_, err := registry(t).Read("f.yaml", []byte(withObject+"{"+step+"}"))
		assert.ErrorContains(t, err, want, step)
	}
}

func TestEachTableOfTheDatapathRefusesARowWithNoColumns(t *testing.T) {
	for name := range strings.FieldsSeq(`local_pods endpoints node_ids encrypt_keys xfrm_states xfrm_policies
		locator_table function_table vrf_table vrf_links remote_sids seg6_routes router nat flows`) {
		_, err := registry(t).Read("f.yaml", []byte(prelude+"{tamper: a, table: "+name+", put: {}}"))
		assert.ErrorContains(t, err, name+" cannot hold this row")
	}
}

func TestASealedPacketMustFitTheUplink(t *testing.T) {
	read := func(size string) error {
		_, err := registry(t).Read("f.yaml", []byte(`{cluster: {nodes: [a, b], ipsec: true},
			steps: [{inject: a, packet: [ipv4, esp: {from: node/b}, ipv4, udp: {size: `+size+`}]}]}`))
		return err
	}
	require.NoError(t, read("1418"))
	require.ErrorContains(t, read("1419"), "a packet of 1504 bytes exceeds")
}

func TestFrameFollowsAPacket(t *testing.T) {
	_, err := registry(t).Read("f.yaml", []byte(prelude+"{frame: pod/web, size: 50}"))
	require.ErrorContains(t, err, "f.yaml:4:3: no earlier step sends a packet")
}
