package systems_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/datapath/apps"
	"github.com/netchurn/netchurn/internal/lab"
	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/sim/enginetest"
	"github.com/netchurn/netchurn/sim/internal/runner"
	"github.com/netchurn/netchurn/sim/internal/systems"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

func TestAReusedLabIsCleanOfApplications(t *testing.T) {
	testenv.Privileged(t)
	lab, err := lab.New(cluster.Options{Reuse: true})
	require.NoError(t, err)
	defer lab.Close()
	play := func(text string) (events []string) {
		run := runner.Play(t.Context(), lab, enginetest.Parse(t, systems.All(), text), runner.Options{
			OnEvent: func(e *trace.Event) { events = append(events, e.Actor.String()+" "+e.Text()) },
		})
		require.Nil(t, run.Result().Failure)
		pins := filepath.Join(run.World().Node("a").Machine().PinDir(), apps.PinFolder)
		run.Close()
		require.NoError(t, lab.Reset())
		left, _ := os.ReadDir(pins)
		require.Empty(t, left)
		return events
	}
	descriptors := func() int {
		open, err := os.ReadDir("/proc/self/fd")
		require.NoError(t, err)
		return len(open)
	}

	const twoPods = `
cluster: {nodes: [a]}
steps:
  - {create: pod/client, node: a}
  - {create: pod/web, node: a, labels: {app: web}}
`
	const without = twoPods + `
  - {send: pod/client, to: pod/web, port: 53}
  - {send: internet, to: node/a, port: 53, expect: {dropped: kernel/NO_SOCKET}}
`
	const with = twoPods + `
  - create: bpfapp/f
    bytecode: builtin:portfilter
    globals: {blocked_port: 53}
    programs:
      - {name: filter_xdp, type: xdp, links: [{interfaces: [uplink]}, {pods: {}, interfaces: [eth0]}]}
      - {name: filter_tc, type: tc, links: &links [{interfaces: [uplink], direction: ingress}, {pods: {}, interfaces: [eth0], direction: egress}]}
      - {name: filter_tcx, type: tcx, links: *links}
  - {check: bpfapp/f, status: {condition: Success, links: 9}}
`
	before, first := play(without), play(with)
	open := descriptors()
	require.Equal(t, first, play(with))
	require.Equal(t, before, play(without))
	require.Equal(t, open, descriptors())
}
