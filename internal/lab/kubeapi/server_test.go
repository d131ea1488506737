package kubeapi

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/lab/tools"
	"github.com/netchurn/netchurn/internal/testenv"
)

// The tests take turns with one server, since starting another takes seconds.
func acquire(tb testing.TB) *Server {
	testenv.Privileged(tb)
	testenv.Programs(tb, Programs...)
	ctx, cancel := context.WithCancel(tb.Context())
	defer cancel()
	s, err := Acquire(ctx)
	require.NoError(tb, err)
	tb.Cleanup(s.Release)
	return s
}

func manifest(tb testing.TB, text string) json.RawMessage {
	data, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(tb, err)
	return data
}

func install(tb testing.TB, s *Server, manifests ...string) {
	for _, text := range manifests {
		require.NoError(tb, s.Install(tb.Context(), manifest(tb, text)))
	}
}

func widgetDefinition(sizeType string) string {
	return `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.test},
  spec: {group: example.test, scope: Namespaced, names: {plural: widgets, kind: Widget}, versions: [
    {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {size: {type: ` + sizeType + `}}}}}]}}`
}

const service = `{apiVersion: v1, kind: Service, metadata: {name: dns, namespace: shop, finalizers: [example.test/keep]},
  spec: {type: NodePort, clusterIP: 10.96.0.10, ports: [{port: 53, nodePort: 30053}]}}`

// watch starts a watch as a proxy would pass it on.
func watch(t *testing.T, s *Server, path string) *bufio.Reader {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://agent.invalid"+path+"?watch=true", nil)
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer wrong")
	response, err := s.Transport().RoundTrip(request)
	require.NoError(t, err)
	t.Cleanup(func() { _ = response.Body.Close() })
	require.Equal(t, http.StatusOK, response.StatusCode)
	return bufio.NewReader(response.Body)
}

// servedObjects lists every object that the server has, with its labels.
func servedObjects(t *testing.T, s *Server) (objects []string) {
	resources, err := s.resources(t.Context())
	require.NoError(t, err)
	for _, r := range resources {
		var list struct {
			Items []struct {
				Metadata struct {
					Name, UID string
					Labels    map[string]string
				}
			}
		}
		require.NoError(t, s.Get(t.Context(), r.Path("", "")+"?resourceVersion=0", &list))
		objects = append(objects, r.Name())
		for _, item := range list.Items {
			objects = append(objects, fmt.Sprint(r.Name(), item.Metadata))
		}
	}
	return objects
}

func TestTheNextUserFindsNothingOfTheLast(t *testing.T) {
	s := acquire(t)
	first, initial := s.instance, servedObjects(t, s)
	for sizeType, size := range map[string]string{"integer": "3", "string": "large"} {
		install(t, s, widgetDefinition(sizeType), service,
			`{apiVersion: example.test/v1, kind: Widget, metadata: {name: w, finalizers: [example.test/keep]}, size: `+size+`}`,
			`{apiVersion: v1, kind: Node, metadata: {name: a}}`,
			`{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {nodeName: a, containers: [{name: c, image: none}]}}`,
			`{apiVersion: v1, kind: Namespace, metadata: {name: kube-system, labels: {changed: here}}}`,
			// With no server behind it, this webhook refuses every deletion.
			`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: stubborn}, webhooks: [
  {name: no.example.test, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {namespace: shop, name: absent}},
   rules: [{operations: [DELETE], apiGroups: [""], apiVersions: ["*"], resources: [nodes, pods]}]}]}`)
		require.NoError(t, s.Delete(t.Context(), namespaces.Path("", "shop"), 0))
		require.NoError(t, s.Delete(t.Context(), "/apis/flowcontrol.apiserver.k8s.io/v1/flowschemas/probes", 0))
		s.Release()

		s = acquire(t)
		require.Same(t, first, s.instance, "the reset failed")
		require.ElementsMatch(t, initial, servedObjects(t, s))
		assert.True(t, hasCode(s.Get(t.Context(), "/apis/example.test/v1/widgets", nil), http.StatusNotFound))
	}
}

func TestAServerThatLostItsOwnServiceIsReplaced(t *testing.T) {
	const path = "/api/v1/namespaces/default/services/kubernetes"
	s := acquire(t)
	first := s.instance
	require.NoError(t, s.Delete(t.Context(), path, 0))
	s.Release()

	s = acquire(t)
	assert.NotSame(t, first, s.instance)
	assert.NoError(t, s.Get(t.Context(), path, nil))
}

func TestANewKindIsServedAtOnce(t *testing.T) {
	s := acquire(t)
	install(t, s, widgetDefinition("integer"))
	assert.NoError(t, s.Get(t.Context(), "/apis/example.test/v1/widgets?resourceVersion=0", nil))
	watch(t, s, "/apis/example.test/v1/widgets")
	var d definition
	require.NoError(t, s.Get(t.Context(), definitions.Path("", "widgets.example.test"), &d))
	assert.Greater(t, d.condition("NamesAccepted", "True").LastTransitionTime.Sub(d.condition("Established", "True").LastTransitionTime), createDelay)

	rival := strings.ReplaceAll(widgetDefinition("integer"), "widgets", "gadgets")
	assert.ErrorContains(t, s.Install(t.Context(), manifest(t, rival)), "gadgets.example.test: its names conflict")
}

func TestRequestsAndTheirRefusals(t *testing.T) {
	s, ctx := acquire(t), t.Context()
	apiserver, etcd := s.Versions()
	assert.Regexp(t, `^v1\.\d+\.\d+ 3\.\d+\.\d+$`, apiserver+" "+etcd)

	r, err := s.Discover(ctx, "discovery.k8s.io/v1", "EndpointSlice")
	require.NoError(t, err)
	assert.Equal(t, "endpointslices.discovery.k8s.io", r.Name())
	assert.Equal(t, "/apis/discovery.k8s.io/v1/namespaces/shop/endpointslices/dns", r.Path("shop", "dns"))
	assert.Equal(t, "/api/v1/namespaces", namespaces.Path("ignored", ""))

	install(t, s, service, service)
	err = s.MergePatch(ctx, "/api/v1/namespaces/shop/services/dns", manifest(t, "spec: {prots: []}"))
	assert.ErrorContains(t, err, `unknown field "spec.prots"`)
	assert.Equal(t, &StatusError{404, "NotFound", `nodes "b" not found`}, s.Delete(ctx, "/api/v1/nodes/b", 0))

	for text, want := range map[string]string{
		`{apiVersion: v1, kind: Node, metadata: {name: a}, spek: {}}`: `unknown field "spek"`,
		`{apiVersion: v1, kind: daemonset, metadata: {name: a}}`:      "no kind daemonset in v1; it has DaemonSet in apps/v1",
		`{apiVersion: v1, kind: Node}`:                                "needs apiVersion, kind and metadata.name",
	} {
		assert.ErrorContains(t, s.Install(ctx, manifest(t, text)), want)
	}
}

func TestWatchesLastUntilRelease(t *testing.T) {
	s := acquire(t)
	var watches []*bufio.Reader
	for range 50 {
		watches = append(watches, watch(t, s, "/api/v1/nodes"))
	}
	install(t, s, `{apiVersion: v1, kind: Node, metadata: {name: a}}`)
	for _, events := range watches {
		line, err := events.ReadString('\n')
		require.NoError(t, err)
		assert.Contains(t, line, `"type":"ADDED"`)
	}
	s.Release()
	_, err := io.ReadAll(watches[0])
	assert.Error(t, err)
	assert.ErrorIs(t, s.EnsureNamespace(t.Context(), "late"), errReleased)
}

func TestAServerThatExitsIsReportedWithItsLog(t *testing.T) {
	testenv.Privileged(t)
	testenv.Programs(t, Programs...)
	script := t.TempDir() + "/apiserver"
	require.NoError(t, os.WriteFile(script, []byte("#!/bin/sh\necho unknown flag >&2\nexit 7\n"), 0o755))
	t.Setenv(tools.Variable(apiserverProgram), script)
	_, err := start(t.Context())
	assert.EqualError(t, err, "kube-apiserver exited with status 7; the log of kube-apiserver ends:\n  unknown flag")
}

func BenchmarkStart(b *testing.B) {
	testenv.Privileged(b)
	testenv.Programs(b, Programs...)
	for b.Loop() {
		in, err := start(b.Context())
		require.NoError(b, err)
		in.close()
	}
}

func BenchmarkReset(b *testing.B) {
	s := acquire(b)
	for b.Loop() {
		b.StopTimer()
		install(b, s, service, widgetDefinition("integer"))
		s.Release()
		b.StartTimer()
		s = acquire(b)
	}
}
