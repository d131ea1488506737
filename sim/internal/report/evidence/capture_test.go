package evidence_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/enginetest"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/systems"
)

// captured returns the folder of a scenario that passes.
func captured(t *testing.T, text string) string {
	t.Helper()
	testenv.Program(t, "tshark")
	run := enginetest.Capture(t, enginetest.Parse(t, systems.All(), text))
	require.Equal(t, result.Pass, run.Outcome, run.Text())
	write(t, t.TempDir(), run)
	return filepath.Dir(run.Page)
}

// tshark returns a line of fields for each frame.
func tshark(t *testing.T, dir, fields string, flags ...string) []string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "tshark", append(flags, "-n", "-r", "capture.pcapng", "-T", "fields", "-E", "separator=/s")...)
	for field := range strings.FieldsSeq(fields) {
		cmd.Args = append(cmd.Args, "-e", field)
	}
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "WIRESHARK_CONFIG_DIR=wireshark")
	out, err := cmd.Output()
	require.NoError(t, err)
	var lines []string
	for line := range strings.Lines(string(out)) {
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	return lines
}

func TestWiresharkDecodesSRv6(t *testing.T) {
	dir := captured(t, `
cluster: {nodes: [a, b]}
steps:
  - {create: vpc/red, subnets: [10.1.0.0/24]}
  - {create: pod/one, node: a, vpc: red, ip: 10.1.0.2}
  - {create: pod/two, node: b, vpc: red, ip: 10.1.0.3}
  - {send: pod/one, to: pod/two}
  - inject: node/b
    packet:
      - ipv6: {src: "2001:db8:ff01:9::", dst: sid/two}
      - srh: {segments: [sid/two], left: 0}
      - ipv4: {src: 10.1.0.9, dst: pod/two}
      - udp: {}`)
	const sid = "2001:db8:ff01:2:e001::"
	assert.Equal(t, []string{
		"pod/one 0x00000002 10.1.0.3",
		"node/a 0x00000002 " + sid + " 10.1.0.3",
		"node/b 0x00000001 " + sid + " 10.1.0.3",
		"pod/two 0x00000001 10.1.0.3",
		"node/b 0x00000001 " + sid + " " + sid + " 10.1.0.3",
		"pod/two 0x00000001 10.1.0.3",
	}, tshark(t, dir, "frame.interface_name frame.packet_flags_direction ipv6.dst ipv6.routing.srh.addr ip.dst",
		"-Y", `udp && frame.comment matches "^line [78],"`)[:6])
	assert.NoDirExists(t, filepath.Join(dir, "wireshark"), "there are no keys")
}

func TestWiresharkDecryptsESPAcrossAReboot(t *testing.T) {
	dir := captured(t, `
cluster: {nodes: [a, b], ipsec: true}
steps:
  - {create: pod/web, node: a}
  - {create: pod/db, node: b}
  - {send: pod/web, to: pod/db, port: 7771}
  - reboot: node/b
  - {send: pod/web, to: pod/db, port: 7772, srcPort: 7773, reply: true}
  - {send: pod/web, to: pod/db, port: 7774, protocol: tcp}`)
	const fields, onA = "esp.icv_good udp.dstport tcp.flags", `esp && frame.interface_name == "node/a"`
	frames := tshark(t, dir, fields+" frame.comment", "-Y", onA)
	require.Greater(t, len(frames), 5)
	assert.Regexp(t, "^0 line 6,.*profile until-frame-3", frames[0], "the reboot changed the key")
	assert.Regexp(t, "^1 7772 line 8, event .*: pod/web packet .* via esp$", frames[1])
	assert.Regexp(t, "^1 7773 line 8, event .*: pod/db packet", frames[2])
	assert.Regexp(t, "^1 0x0002 line 9,", frames[3], "SYN")
	assert.Regexp(t, "^1 0x0012 line 9,", frames[4], "SYN and ACK")
	assert.Equal(t, "1 7771", tshark(t, dir, fields, "-C", "until-frame-3", "-Y", onA)[0])
}

func TestSystemsAddToACapture(t *testing.T) {
	testenv.Program(t, "tshark")
	adding := func(name, path string) sim.System {
		return sim.System{Name: name, Wireshark: func(_ sim.World, frames [][]byte) sim.Wireshark {
			return sim.Wireshark{Files: map[string]string{path: "# " + name + "\n"}, Comments: map[int]string{len(frames) - 1: name}}
		}}
	}
	all := append(systems.All(), adding("one", "preferences"), adding("two", "../preferences"))
	run := enginetest.Capture(t, enginetest.Parse(t, all, "cluster: {nodes: [a]}\nsteps: [{create: pod/web, node: a}, {create: pod/db, node: a}]"))
	write(t, t.TempDir(), run)
	dir := filepath.Dir(run.Page)
	text, err := os.ReadFile(filepath.Join(dir, "wireshark", "preferences"))
	require.NoError(t, err)
	assert.Equal(t, "# one\n# two\n", string(text))
	comments := tshark(t, dir, "frame.comment")
	assert.Contains(t, comments[len(comments)-1], "(one) (two)")
	assert.NotContains(t, comments[0], "(one)")
}
