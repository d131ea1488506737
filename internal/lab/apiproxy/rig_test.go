package apiproxy

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/lab/kubeapi"
	"github.com/netchurn/netchurn/internal/lab/spawn"
	"github.com/netchurn/netchurn/internal/testenv"
)

const (
	asJSON     = "application/json"
	asProtobuf = "application/vnd.kubernetes.protobuf"
	asMetadata = asProtobuf + ";as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
	asTable    = asJSON + ";as=Table;g=meta.k8s.io;v=v1"

	watchList = "sendInitialEvents=true&allowWatchBookmarks=true&resourceVersionMatch=NotOlderThan"
	firstList = "resourceVersion=0&limit=500"
)

// The tests share one server and one network namespace. Each has a Namespace of its own.
var (
	sharedServer = sync.OnceValues(func() (*kubeapi.Server, error) { return kubeapi.Acquire(context.Background()) })
	sharedIsland = sync.OnceValues(func() (*spawn.Files, error) { return spawn.NewIsland(context.Background()) })
	namespaces   atomic.Uint64
)

func everything(string) bool { return true }

func named(names ...string) func(Event) bool {
	return func(e Event) bool { return len(names) == 0 || slices.Contains(names, e.Name) }
}

// rig is a proxy, with an agent's client before it and the real server behind it.
type rig struct {
	*Proxy
	t         *testing.T
	ctx       context.Context
	server    *kubeapi.Server
	client    *http.Client
	namespace string
	accept    string

	generation, upstreamRequests atomic.Uint64
	// lag, while locked, keeps the server's watch events from the proxy.
	lag sync.RWMutex

	mu                               sync.Mutex
	given, kept, responses, timeouts []string
}

func newRig(t *testing.T, accept string, o Options) *rig {
	testenv.Privileged(t)
	testenv.Programs(t, kubeapi.Programs...)
	t.Parallel()
	server, err := sharedServer()
	require.NoError(t, err)
	island, err := sharedIsland()
	require.NoError(t, err)
	// The timeout turns a hang into a failure that names its test.
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	roots := x509.NewCertPool()
	require.True(t, roots.AppendCertsFromPEM(Certificate()))
	r := &rig{t: t, ctx: ctx, server: server, accept: accept, namespace: fmt.Sprint("test-", namespaces.Add(1))}
	r.client = &http.Client{Transport: &http.Transport{DialContext: island.Dial, DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: roots}}}
	require.NoError(t, server.EnsureNamespace(ctx, r.namespace))

	o.Upstream, o.Listen = r, island.Listen
	o.Generation = func(string) uint64 { return r.generation.Load() }
	o.OnEvent = func(e Event) {
		log := map[bool]*[]string{false: &r.given, true: &r.kept}[e.Held]
		r.record(log, strings.TrimSpace(e.Type+" "+e.Name))
	}
	o.OnResponse = func(q Request, status int) { r.record(&r.responses, fmt.Sprint(q.Verb, " ", q.Name, " ", status)) }
	r.Proxy, err = New(o)
	require.NoError(t, err)
	t.Cleanup(r.Close)
	return r
}

// inEachEncoding runs a test with an agent that speaks JSON, and one that speaks protobuf.
func inEachEncoding(t *testing.T, o Options, test func(*testing.T, *rig)) {
	t.Parallel()
	for name, accept := range map[string]string{"JSON": asJSON, "protobuf": asProtobuf} {
		t.Run(name, func(t *testing.T) { test(t, newRig(t, accept, o)) })
	}
}

func (r *rig) RoundTrip(request *http.Request) (*http.Response, error) {
	r.upstreamRequests.Add(1)
	response, err := r.server.Transport().RoundTrip(request)
	if err == nil && request.URL.Query().Has("watch") {
		response.Body = laggingBody{response.Body, &r.lag}
		r.record(&r.timeouts, request.URL.Query().Get("timeoutSeconds"))
	}
	return response, err
}

type laggingBody struct {
	io.ReadCloser
	lag *sync.RWMutex
}

func (b laggingBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.lag.RLock()
	defer b.lag.RUnlock()
	return n, err
}

func (r *rig) record(log *[]string, line string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	*log = append(*log, line)
}

func (r *rig) drain(log *[]string) (lines []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	lines, *log = *log, nil
	return lines
}

func (r *rig) path(plural string) string { return "/api/v1/namespaces/" + r.namespace + "/" + plural }

// write carries out steps such as "create a", "update a" and "delete a" on ConfigMaps, or
// on another resource as in "create s secrets". An object has its name as a label too.
func (r *rig) write(steps ...string) {
	for _, step := range steps {
		words := append(strings.Fields(step), "configmaps")
		name, collection := words[1], r.path(words[2])
		labels := map[string]string{"name": name, "generation": fmt.Sprint(r.generation.Load())}
		object := map[string]any{"metadata": map[string]any{"name": name, "labels": labels}}
		switch words[0] {
		case "create":
			require.NoError(r.t, r.server.Create(r.ctx, collection, object))
		case "update":
			require.NoError(r.t, r.server.MergePatch(r.ctx, collection+"/"+name, object))
		default:
			require.NoError(r.t, r.server.Delete(r.ctx, collection+"/"+name, 0))
		}
		r.generation.Add(1)
	}
}

func (r *rig) status() Status {
	s, err := r.Status(r.ctx)
	require.NoError(r.t, err)
	return s
}

// await polls the status, as the proxy's user does, until it is as wanted.
func (r *rig) await(wanted func(Status) bool) Status {
	poll := time.NewTicker(time.Millisecond)
	defer poll.Stop()
	for ; ; <-poll.C {
		if s := r.status(); wanted(s) {
			return s
		}
		require.NoError(r.t, r.ctx.Err())
	}
}

func (r *rig) settle() Status { return r.await(func(s Status) bool { return !s.Busy }) }

// awaitFeeds waits for the proxy to notice the end of a connection, which Status hides.
func (r *rig) awaitFeeds(wanted func([]*feed) bool) {
	r.await(func(Status) bool {
		r.Proxy.mu.Lock()
		defer r.Proxy.mu.Unlock()
		return wanted(r.feeds)
	})
}
