package systems_test

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/enginetest"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/systems"
)

func TestALongBacklogIsNoLivelock(t *testing.T) {
	const vpcs = `{repeat: 1500, steps: [{create: "vpc/v${i}", subnets: [10.0.0.0/24]}]}`
	const apps = `{repeat: 1500, steps: [{create: "bpfapp/f${i}", nodeSelector: {tier: none}, programs: []}]}`
	const edits = `{repeat: 8000, steps: [{update: vpc/v, labels: {round: "r${i}"}}]}`
	for name, steps := range map[string]string{
		"operator starts":   "stop: operator, " + vpcs + ", start: operator",
		"operator restarts": vpcs + ", restart: operator",
		"operator resumes":  "pause: operator, " + vpcs + ", resume: operator",
		"operator released": "hold: operator, " + vpcs + ", release: operator",
		"agent starts":      "stop: agent/a, " + apps + ", start: agent/a",
		"one object's past": "{create: vpc/v, subnets: [10.0.0.0/24]}, hold: agent/a, " + edits + ", release: agent/a",
		"converging":        "hold: operator, hold: agent/a, " + vpcs,
		"node comes, goes":  apps + ", create: node/b, delete: node/b",
		"sweeps":            strings.Replace(vpcs, "1500", "6000", 1) + ", advance: 20m",
	} {
		for _, seed := range []int{0, 1} {
			t.Run(fmt.Sprintf("%s/seed=%d", name, seed), func(t *testing.T) {
				enginetest.Passes(t, enginetest.Parse(t, systems.All(), fmt.Sprintf("seed: %d\ncluster: {nodes: [a]}\nsteps: [%s]", seed, steps)))
			})
		}
	}
}

// worker is a user's agent. It counts its operations, and calls reconcile for each note's event.
type worker struct {
	seam.Process
	queue      seam.Queue
	operations int
}

func (w *worker) scenario(t *testing.T, steps string, reconcile func(w *worker, name string) error) *enginetest.Scenario {
	system := sim.System{Name: "worker", Kinds: noteKinds(), Agent: func(p seam.Process, _ sim.World) {
		w.Process, w.queue = p, p.Queue("notes", func(name string) error {
			w.operations++
			return reconcile(w, name)
		})
		p.Client().Watch("note", func(e seam.Event) { w.queue.Add(e.Latest().Name) })
	}}
	return enginetest.Parse(t, []sim.System{system}, "cluster: {nodes: [a]}\nsteps: ["+steps+"]")
}

func (w *worker) read(times int) {
	for range times {
		w.operations++
		_, _ = w.Client().Get("note", "x1")
	}
}

func (w *worker) create() error {
	w.operations++
	_, err := w.Client().Create(&seam.Object{Kind: "note", Name: fmt.Sprint("made", w.operations)})
	return err
}

func (w *worker) putRoute(n int) error {
	w.operations++
	to := netip.PrefixFrom(netip.AddrFrom4([4]byte{10, byte(n >> 16), byte(n >> 8), byte(n)}), 32)
	return kernel.Routes.On(w).Put(kernel.RouteKey{To: to}, kernel.Route{Link: kernel.Uplink})
}

const notesWaiting = `stop: agent/a, {repeat: 500, steps: [{create: "note/x${i}"}]}, start: agent/a`

func TestMuchWorkOfAUsersProcessIsNoLivelock(t *testing.T) {
	for name, c := range map[string]struct {
		steps     string
		reconcile func(w *worker, name string) error
	}{
		"it reads every object for each": {notesWaiting, func(w *worker, _ string) error {
			w.read(500)
			return nil
		}},
		"it writes for each element of a list": {"{create: note/long, lines: [" + strings.Repeat("a, ", 1000) + "]}, delete: note/long", func(w *worker, _ string) (err error) {
			for n := range 30 * 1000 {
				err = errors.Join(err, w.putRoute(n%10))
			}
			return err
		}},
		"it deletes rows that no object stands for": {`{repeat: 30, steps: [create: "note/x${i}"]}, create: note/clear`, func(w *worker, name string) (err error) {
			if name != "clear" {
				for range 1000 {
					err = errors.Join(err, w.putRoute(w.operations))
				}
				return err
			}
			rows, err := kernel.Routes.On(w).List()
			for _, row := range rows {
				err = errors.Join(err, kernel.Routes.On(w).Delete(row.Key))
			}
			return err
		}},
	} {
		t.Run(name, func(t *testing.T) { enginetest.Passes(t, new(worker).scenario(t, c.steps, c.reconcile)) })
	}
}

func TestALivelockIsCaughtSoon(t *testing.T) {
	for name, spin := range map[string]func(w *worker) error{
		"it queues its key again": func(w *worker) error { w.queue.Add("again"); return nil },
		"it queues new keys": func(w *worker) error {
			w.queue.Add(fmt.Sprint("left", w.operations))
			w.queue.Add(fmt.Sprint("right", w.operations))
			return nil
		},
		"it creates objects": func(w *worker) error { return errors.Join(w.create(), w.create()) },
		"it reads for ever": func(w *worker) error {
			for {
				w.read(1)
			}
		},
		"it reads in every turn": func(w *worker) error { w.read(20); w.queue.Add("again"); return nil },
		"it lists the rows that it adds": func(w *worker) error {
			for {
				for range 1000 {
					_ = w.putRoute(w.operations)
				}
				_, _ = kernel.Routes.On(w).List()
			}
		},
		"its timers multiply": func(w *worker) error {
			var split func()
			split = func() {
				w.operations++
				w.Clock().AfterFunc(time.Second, split)
				w.Clock().AfterFunc(time.Second, split)
			}
			split()
			return nil
		},
	} {
		// The limits are a few times the budget: reads are counted apart, and timers double.
		for steps, limit := range map[string]int{"": 70_000, notesWaiting + ", ": 300_000} {
			t.Run(fmt.Sprintf("%s/within=%d", name, limit), func(t *testing.T) {
				w := new(worker)
				sc := w.scenario(t, steps+"create: note/spin", func(w *worker, name string) error {
					if strings.HasPrefix(name, "x") {
						return nil
					}
					return spin(w)
				})
				assert.ErrorContains(t, enginetest.Fails(t, sc, result.SymptomLivelock), "livelock: ")
				assert.Less(t, w.operations, limit)
			})
		}
	}
}

func TestLargeScenarios(t *testing.T) {
	const file = "testdata/size.yaml"
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	scenarios, err := enginetest.Registry(t, systems.All()).Read(file, text)
	require.NoError(t, err)
	require.Len(t, scenarios, 2)
	for _, sc := range scenarios {
		enginetest.Passes(t, sc)
	}
}
