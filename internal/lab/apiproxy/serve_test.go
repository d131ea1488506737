package apiproxy

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (r *rig) startCreate(name string) <-chan answer {
	body := fmt.Appendf(nil, `{"metadata": {"name": %q}}`, name)
	if r.accept == asProtobuf {
		body = slices.Concat([]byte(magic), field(unknownRaw, field(objectMetadata, field(metaName, name))))
	}
	return r.start(http.MethodPost, r.URL()+r.path("configmaps"), r.accept, body)
}

func TestTheGateDecidesAWrite(t *testing.T) {
	verdicts := map[string]Verdict{"timeout": Timeout, "conflict": Conflict, "full": Full, "lost": LostReply, "drop": Drop}
	inEachEncoding(t, Options{Gate: func(q Request) Verdict { return verdicts[q.Name] }}, func(t *testing.T, r *rig) {
		for name, code := range map[string]int{"pass": 201, "timeout": 504, "conflict": 409, "full": 403, "lost": 504, "drop": 0} {
			a := <-r.startCreate(name)
			assert.Equal(t, code, a.code, name)
			assert.Equal(t, []string{fmt.Sprint("create ", name, " ", code)}, r.drain(&r.responses))
			if code >= http.StatusBadRequest {
				var status struct{ Code int }
				require.NoError(t, json.Unmarshal(a.body, &status))
				assert.Equal(t, code, status.Code)
				assert.Empty(t, a.header.Get("Retry-After"))
			}
		}
		names, _ := r.listed(r.startList(""))
		assert.Equal(t, []string{"lost", "pass"}, names)
	})
}

func TestABlockedGateIsNotBusyAndDoesNotDelayClose(t *testing.T) {
	entered, leave := make(chan struct{}), make(chan struct{})
	defer close(leave)
	r := newRig(t, asJSON, Options{Gate: func(Request) Verdict {
		close(entered)
		<-leave
		return Pass
	}})
	created := r.startCreate("a")
	<-entered
	assert.False(t, r.status().Busy)
	r.Close()
	assert.Error(t, (<-created).err)
	assert.Empty(t, r.drain(&r.responses))
}

func TestParseRequest(t *testing.T) {
	for _, c := range []struct {
		method, url string
		want        Request
	}{
		{"GET", "/api/v1", Request{}},
		{"GET", "/apis/discovery.k8s.io/v1", Request{}},
		{"GET", "/api/v1/nodes?watch=false", Request{Verb: List, Resource: "nodes", Lists: true}},
		{"GET", "/api/v1/watch/nodes/a", Request{Verb: Watch, Resource: "nodes", Name: "a"}},
		{"GET", "/apis/x.test/v1/widgets?watch=1&sendInitialEvents=true", Request{Verb: Watch, Resource: "widgets.x.test", Lists: true}},
		{"GET", "/api/v1/namespaces/shop", Request{Verb: Get, Resource: "namespaces", Name: "shop"}},
		{"PUT", "/api/v1/namespaces/shop/finalize", Request{Verb: Update, Resource: "namespaces", Name: "shop", Subresource: "finalize"}},
		{"PATCH", "/api/v1/namespaces/shop/pods/web/status", Request{Verb: Patch, Resource: "pods", Namespace: "shop", Name: "web", Subresource: "status"}},
		{"DELETE", "/api/v1/namespaces/shop/pods", Request{Verb: Delete, Resource: "pods", Namespace: "shop"}},
	} {
		got, _ := parseRequest(httptest.NewRequest(c.method, c.url, nil), nil)
		assert.Equal(t, c.want, got, c.url)
	}
}

func TestMalformedProtobufIsAnError(t *testing.T) {
	for _, data := range []string{"{}", magic + "\x12", magic + "\x12\x05a", magic + "\x12\x02\x0a\x7f", magic + "\x09abc", magic + "\x0b"} {
		_, err := protobufEncoding{}.object([]byte(data))
		assert.ErrorIs(t, err, errProtobuf, "%q", data)
	}
}
