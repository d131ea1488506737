package bpfapp_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/controlplane/internal/bpfapp"
	"github.com/netchurn/netchurn/datapath/apps"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/enginetest"
)

const twoPods = `
cluster: {nodes: [a]}
steps:
  - {create: pod/client, node: a}
  - {create: pod/web, node: a, labels: {app: web}}
`

func start(tb testing.TB) *enginetest.Live {
	tb.Helper()
	return enginetest.Start(tb, enginetest.Parse(tb, enginetest.Systems(), twoPods))
}

// onWeb is a program list with one link, to what pod/web receives.
func onWeb(t apps.Type, priority int) string {
	direction := ", direction: ingress"
	if t == apps.XDP {
		direction = ""
	}
	return fmt.Sprintf("programs: [{name: filter_%s, type: %s, links: [{pods: {app: web}, interfaces: [eth0], priority: %d%s}]}]", t, t, priority, direction)
}

func createFilter(name string, port int, programs string) string {
	return fmt.Sprintf("create: bpfapp/%s, bytecode: builtin:portfilter, globals: {blocked_port: %d}, %s", name, port, programs)
}

func expectDrop(port int, app string) string {
	return fmt.Sprintf("send: pod/client, to: pod/web, port: %d, expect: {dropped: bpfapp/%s}", port, app)
}

func loaded(tb testing.TB, l *enginetest.Live, app string) apps.Load {
	tb.Helper()
	load, err := apps.Programs.On(l.Node("a")).Get(apps.LoadKey{App: app})
	require.NoError(tb, err, status(l, app).Reason)
	return load
}

func status(l *enginetest.Live, app string) bpfapp.Status {
	return seam.Status[bpfapp.Status](l.Get(bpfapp.KindApp, app))
}
