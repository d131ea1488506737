package bpfapp_test

import (
	"sync"
	"testing"

	"github.com/cilium/ebpf"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/controlplane/internal/bpfapp"
	"github.com/netchurn/netchurn/datapath/apps"
	"github.com/netchurn/netchurn/internal/features"
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/sim/enginetest"
)

func forTypes(t *testing.T, test func(*testing.T, apps.Type), types ...apps.Type) {
	for _, kind := range types {
		t.Run(string(kind), func(t *testing.T) { test(t, kind) })
	}
}

func TestLinkEditsKeepProgramAndMap(t *testing.T) {
	forTypes(t, func(t *testing.T, kind apps.Type) {
		l := start(t)
		name := "filter_" + string(kind)
		l.Do(createFilter("f", 53, onWeb(kind, 1)), expectDrop(53, "f"), expectDrop(53, "f"))
		id := loaded(t, l, "f").IDs[name]
		program, err := ebpf.NewProgramFromID(ebpf.ProgramID(id))
		require.NoError(t, err)
		require.NoError(t, program.Close())

		for _, step := range []string{
			"update: bpfapp/f, " + onWeb(kind, 2),
			"restart: agent/a",
			"update: bpfapp/f, programs: [{name: " + name + ", type: " + string(kind) + "}]",
			"update: bpfapp/f, " + onWeb(kind, 3),
		} {
			l.Do(step)
			load := loaded(t, l, "f")
			require.Equal(t, id, load.IDs[name], step)
			require.EqualValues(t, 2, load.Maps["counts"]["1"], step)
		}
		l.Do(expectDrop(53, "f"))
		require.EqualValues(t, 3, loaded(t, l, "f").Maps["counts"]["1"])

		l.Do("update: bpfapp/f, globals: {blocked_port: 54}")
		require.NotEqual(t, id, loaded(t, l, "f").IDs[name])
		require.Zero(t, loaded(t, l, "f").Maps["counts"]["1"])
	}, apps.TCX, apps.TC, apps.XDP)
}

func TestOrder(t *testing.T) {
	forTypes(t, func(t *testing.T, kind apps.Type) { testOrder(t, kind, "xyz", "xzy", "yxz", "yzx", "zxy", "zyx") }, apps.TCX, apps.TC)
}

func TestGuestOrder(t *testing.T) {
	testenv.Require(t, "freplace")
	testOrder(t, apps.XDP, "xyz", "zyx")
}

// Each program blocks its own port, so a packet is seen by those up to that one.
func testOrder(t *testing.T, kind apps.Type, creations ...string) {
	l := start(t)
	ports := map[rune]int{'x': 1, 'y': 2, 'z': 3}
	priorities := map[rune]int{'z': 5, 'x': 9, 'y': 9}
	for _, creation := range creations {
		for _, app := range creation {
			l.Do(createFilter(string(app), ports[app], onWeb(kind, priorities[app])))
		}
		for _, app := range "xyz" {
			l.Do(expectDrop(ports[app], string(app)))
		}
		for place, app := range "zxy" {
			require.EqualValues(t, 3-place, loaded(t, l, string(app)).Maps["counts"]["0"], "%c, when created as %s", app, creation)
		}
		l.Do("together: [{delete: bpfapp/x}, {delete: bpfapp/y}, {delete: bpfapp/z}]")
	}
}

func TestNoGap(t *testing.T) { forTypes(t, testNoGap, apps.TCX, apps.TC) }

func TestGuestNoGap(t *testing.T) {
	testenv.Require(t, "freplace")
	testNoGap(t, apps.XDP)
}

func testNoGap(t *testing.T, kind apps.Type) {
	l := start(t)
	l.Do(createFilter("f", 53, onWeb(kind, 1)), createFilter("other", 0, onWeb(kind, 5)))
	from, to := socketIn(t, l, "pod/client"), socketIn(t, l, "pod/web")
	web := &unix.SockaddrInet4{Addr: l.Pod("web").IP.As4(), Port: 53}
	require.NoError(t, unix.Bind(to, web))

	done := make(chan struct{})
	var flood sync.WaitGroup
	flood.Go(func() {
		for {
			select {
			case <-done:
				return
			default:
				_ = unix.Sendto(from, []byte("x"), 0, web) // a drop may be reported as an error
			}
		}
	})
	stop := sync.OnceFunc(func() {
		close(done)
		flood.Wait()
	})
	defer stop()
	l.Do("update: bpfapp/f, "+onWeb(kind, 9), "restart: agent/a", "update: bpfapp/f, "+onWeb(kind, 1), "delete: bpfapp/other")
	stop()

	require.NotZero(t, loaded(t, l, "f").Maps["counts"]["1"], "no packet was sent")
	_, err := unix.Read(to, make([]byte, 1))
	require.ErrorIs(t, err, unix.EAGAIN, "a packet got through")
}

func socketIn(t *testing.T, l *enginetest.Live, place string) int {
	endpoint, err := l.RunningPod(ref.Parse(place).Name)
	require.NoError(t, err)
	fd, err := endpoint.Current.Netns.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	require.NoError(t, err)
	t.Cleanup(func() { unix.Close(fd) })
	return fd
}

func TestSecondXDPProgram(t *testing.T) {
	l := start(t)
	l.Do(createFilter("f", 53, onWeb(apps.XDP, 1)), createFilter("g", 54, onWeb(apps.XDP, 2)), expectDrop(53, "f"))
	if features.Check("freplace") != nil {
		require.Equal(t, bpfapp.Error, status(l, "g").Condition)
		require.Contains(t, status(l, "g").Reason, "a second XDP program on an interface needs the dispatcher")
		l.Do("delete: bpfapp/f")
	}
	l.Do(expectDrop(54, "g"), "check: bpfapp/g, status: {condition: Success, loads: 1}")
	l.Finish()
}

func BenchmarkChange(b *testing.B) {
	for _, change := range []struct {
		name  string
		steps [2]string
	}{
		{"link", [2]string{onWeb(apps.TCX, 2), onWeb(apps.TCX, 1)}},
		{"reload", [2]string{"globals: {blocked_port: 54}", "globals: {blocked_port: 53}"}},
	} {
		b.Run(change.name, func(b *testing.B) {
			l := start(b)
			l.Do(createFilter("f", 53, onWeb(apps.TCX, 1)))
			for i := 0; b.Loop(); i++ {
				l.Do("update: bpfapp/f, " + change.steps[i%2])
			}
		})
	}
}
