package scenario_test

import (
	"bytes"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"github.com/google/gopacket/pcapgo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/sim/internal/scenario"
)

func repeated(count int, step string) string {
	return fmt.Sprintf("cluster: {nodes: [a]}\nsteps: [{repeat: %d, steps: [{%s}]}]\n---\n", count, step)
}

func TestLimitsHoldForAFileAsAWhole(t *testing.T) {
	finalizers := "update: node/a, finalizers: [" + strings.Repeat("a, ", 996) + "]"
	for _, c := range []struct {
		document, want string
		copies, built  int
	}{
		{repeated(99999, "cut: a"), "f.yaml:5:9: more than 100000 steps in this file", 20, 1},
		{repeated(200, "repeat: 200, as: j, steps: [cut: a]"), "f.yaml:8:18: more than 100000 steps in this file", 20, 2},
		{repeated(1000, "update: node/a, labels: {a: "+strings.Repeat("${i}", 1000)+"}"), "f.yaml:8:18: more than 8 MiB of steps in this file", 20, 2},
		{repeated(1000, finalizers), "f.yaml:5:18: more than 1500000 values in this file", 20, 1},
		{"{cluster: {nodes: 1000}, steps: []}\n---\n", "f.yaml:3001:1: more than 1500000 values in this file", 2000, 1500},
		{"steps: []\n---\n", "f.yaml:10001:1: more than 5000 scenarios in this file", 6000, 5000},
	} {
		scenarios, err := registry(t).Read("f.yaml", []byte(strings.Repeat(c.document, c.copies)))
		assert.ErrorContains(t, err, c.want)
		assert.Equal(t, c.built, len(scenarios), c.want) //nolint:testifylint // Len would print them all.
	}
}

func TestEachScenarioHasItsOwnClock(t *testing.T) {
	scenarios, err := registry(t).Read("f.yaml", []byte(strings.Repeat(repeated(12, "advance: 168h"), 3)))
	require.NoError(t, err)
	assert.Len(t, scenarios, 3)
}

func TestLimitsHoldForAFolder(t *testing.T) {
	files := map[string]string{}
	for i := range 9 {
		files[fmt.Sprintf("%d.yaml", i)] = repeated(99999, "cut: a")
	}
	dir := folderOf(t, files)
	scenarios, err := registry(t).Load(dir)
	require.ErrorContains(t, err, filepath.Join(dir, "4.yaml")+":1:1: more than 400000 steps in the files up to here")
	assert.Equal(t, 5, len(scenarios)) //nolint:testifylint // Len would print them all.
}

func TestRoundsShareACapture(t *testing.T) {
	var capture bytes.Buffer
	w, packet := pcapgo.NewWriter(&capture), []byte{0x45}
	require.NoError(t, w.WriteFileHeader(1, layers.LinkTypeRaw))
	require.NoError(t, w.WritePacket(gopacket.CaptureInfo{CaptureLength: 1, Length: 1}, packet))
	scenarios, err := registry(t).Load(folderOf(t, map[string]string{
		"f.yaml": repeated(2, "inject: a, pcap: ${i}.pcap"), "1.pcap": capture.String(), "2.pcap": "-> 1.pcap",
	}))
	require.NoError(t, err)
	first, second := scenarios[0].Steps[0].Action.(*scenario.Inject), scenarios[0].Steps[1].Action.(*scenario.Inject)
	assert.Same(t, first.Captured[0], second.Captured[0])
}

func TestAStepKeepsLittleMoreThanItsText(t *testing.T) {
	const rounds, bytesEach = 1000, 2000
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	r := registry(t)
	for _, step := range []string{
		"exec: node/a, command: [true], matches: '${i}a{1000}'",
		"bpf: node/a, map: services, put: [" + strings.Repeat("{key: {}, value: {}}, ", 20) + "]",
	} {
		before := heap()
		scenarios, err := r.Read("f.yaml", fmt.Appendf(nil, "%s{repeat: %d, steps: [{%s}]}", withObject, rounds, step))
		require.NoError(t, err)
		assert.Less(t, heap()-before, rounds*bytesEach, step)
		runtime.KeepAlive(scenarios)
	}
}
