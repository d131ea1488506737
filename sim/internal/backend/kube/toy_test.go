package kube_test

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"time"
)

// roleVariable makes the test binary be a toy agent.
const roleVariable = "NETCHURN_TEST_ROLE"

func TestMain(m *testing.M) {
	if role := os.Getenv(roleVariable); role != "" {
		runToy(role)
	}
	os.Exit(m.Run())
}

// toy is a small agent, which does all its work anew after each watch event.
type toy struct {
	api, node string
	// flaw is the mistake that it makes, if any.
	flaw string
	// backends has the balancer's targets, by the iptables match for each frontend.
	backends map[string][]string
}

func runToy(role string) {
	a := &toy{backends: map[string][]string{}}
	flags := flag.NewFlagSet(role, flag.ExitOnError)
	flags.StringVar(&a.api, "api", "", "the API server's URL")
	flags.StringVar(&a.node, "node", "", "its node")
	flags.StringVar(&a.flaw, "flaw", "", "its mistake")
	firstDelay := flags.Duration("first-delay", 0, "how long it sits on its first listing")
	delay := flags.Duration("delay", 0, "how long it sits on an event")
	tick := flags.Duration("tick", time.Hour, "how often it wakes for nothing")
	heartbeat := flags.Duration("heartbeat", time.Hour, "how often it writes the time to each widget")
	must(flags.Parse(os.Args[1:]))

	behaviour := map[string]struct {
		sync    func()
		watched []string
	}{
		"router":   {a.syncRoutes, []string{nodesPath}},
		"balancer": {a.syncServices, []string{servicesPath, slicesPath}},
		"drainer":  {a.drainPods, []string{servicesPath}},
		"sizer":    {a.syncWidgets, []string{widgetsPath}},
	}[role]
	events, ending, ticks := make(chan struct{}, 1), make(chan os.Signal, 1), time.Tick(*tick)
	signal.Notify(ending, syscall.SIGTERM)
	for _, path := range behaviour.watched {
		a.watch(path, events)
	}
	beats := time.Tick(*heartbeat)
	for due := time.After(*firstDelay); ; {
		select {
		case <-ticks:
		case now := <-beats:
			for _, w := range list[struct{ Metadata metadata }](a, widgetsPath).Items {
				a.patch(widgetsPath+"/"+w.Metadata.Name+"/status", fmt.Sprintf(`{"status": {"cuts": %d}}`, now.UnixMilli()%1e9))
			}
		case <-events:
			if due == nil {
				due = time.After(*delay)
			}
		case <-due:
			due = nil
			behaviour.sync()
			fmt.Println("synced")
		case <-ending:
			if a.flaw == tearsDown {
				removeRoutes(nil)
			}
			os.Exit(0)
		}
	}
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

type metadata struct {
	Name, ResourceVersion, DeletionTimestamp string
	Finalizers                               []string
}

type listing[T any] struct {
	Metadata metadata
	Items    []T
}

func list[T any](a *toy, path string) (l listing[T]) {
	response, err := http.Get(a.api + path)
	must(err)
	defer response.Body.Close()
	must(json.NewDecoder(response.Body).Decode(&l))
	return l
}

// watch tells of the changes that follow a listing, as an informer does.
func (a *toy) watch(path string, events chan<- struct{}) {
	response, err := http.Get(a.api + path + "?watch=true&resourceVersion=" + list[struct{}](a, path).Metadata.ResourceVersion)
	must(err)
	go func() {
		for lines := bufio.NewScanner(response.Body); lines.Scan(); {
			select {
			case events <- struct{}{}:
			default:
			}
		}
	}()
}

func (a *toy) patch(path, change string) {
	request, err := http.NewRequest(http.MethodPatch, a.api+path, strings.NewReader(change))
	must(err)
	request.Header.Set("Content-Type", "application/merge-patch+json")
	response, err := http.DefaultClient.Do(request)
	must(err)
	must(response.Body.Close())
	if response.StatusCode != http.StatusOK {
		log.Fatalf("patch %s: %s", path, response.Status)
	}
}
