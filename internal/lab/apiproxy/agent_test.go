package apiproxy

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// send makes a request as the agent, with a token that the server would refuse.
func (r *rig) send(method, url, contentType string, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(r.ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Accept": {"application/cbor," + r.accept}, "Content-Type": {contentType}, "Authorization": {"Bearer wrong"}}
	return r.client.Do(request)
}

type answer struct {
	err    error
	code   int
	header http.Header
	body   []byte
}

// start makes a request in the background.
func (r *rig) start(method, url, contentType string, body []byte) <-chan answer {
	answered := make(chan answer, 1)
	go func() {
		response, err := r.send(method, url, contentType, body)
		if err != nil {
			answered <- answer{err: err}
			return
		}
		defer response.Body.Close()
		data, err := io.ReadAll(response.Body)
		answered <- answer{err, response.StatusCode, response.Header, data}
	}()
	return answered
}

func (r *rig) startList(query string) <-chan answer {
	return r.start(http.MethodGet, r.URL()+r.path("configmaps")+"?"+query, "", nil)
}

// listed returns the names in the answer to a list, and the query of a watch that follows it.
func (r *rig) listed(answered <-chan answer) (names []string, resume string) {
	a := <-answered
	require.NoError(r.t, a.err)
	require.Equal(r.t, http.StatusOK, a.code, "%s", a.body)
	l, err := encodingOf(a.header).page(a.body)
	require.NoError(r.t, err)
	for _, item := range l.items {
		names = append(names, item.name)
	}
	return names, fmt.Sprint("resourceVersion=", l.revision)
}

// stream is the agent's end of a watch.
type stream struct {
	io.Closer
	rig      *rig
	encoding encoding
	next     func() (frame, error)
	// resume is the query with which client-go would watch again.
	resume string
}

func (r *rig) startWatchOf(plural, query string) *stream {
	response, err := r.send(http.MethodGet, r.URL()+r.path(plural)+"?watch=true&"+query, "", nil)
	require.NoError(r.t, err)
	r.t.Cleanup(func() { response.Body.Close() })
	require.Equal(r.t, http.StatusOK, response.StatusCode)
	e := encodingOf(response.Header)
	return &stream{response.Body, r, e, e.frames(response.Body), query}
}

func (r *rig) startWatch(query string) *stream { return r.startWatchOf("configmaps", query) }

// inform lists and then watches, as an informer does.
func (r *rig) inform(selectors string) *stream {
	_, resume := r.listed(r.startList(firstList + "&" + selectors))
	s := r.startWatch(resume + "&" + selectors)
	r.settle()
	r.drain(&r.given)
	return s
}

// read returns the next frames as "add a", "synced" or "gone". It skips the bookmarks
// that the server sends from time to time.
func (s *stream) read(count int) (lines []string) {
	for len(lines) < count {
		f, err := s.next()
		require.NoError(s.rig.t, err)
		if f.kind == failed {
			require.Contains(s.rig.t, string(f.object), "Expired")
			lines = append(lines, "gone")
			continue
		}
		meta, err := s.encoding.object(f.object)
		require.NoError(s.rig.t, err)
		s.resume = fmt.Sprint("resourceVersion=", meta.revision)
		if f.kind == bookmark && !bytes.Contains(f.object, []byte("k8s.io/initial-events-end")) {
			continue
		}
		e := entry{frame: f, metadata: meta, synced: f.kind == bookmark}.event("", false)
		lines = append(lines, strings.TrimSpace(e.Type+" "+e.Name))
	}
	return lines
}

// expect settles, and checks that just these events were reported and are on the wire.
func (s *stream) expect(events ...string) Status {
	t := s.rig.t
	t.Helper()
	status := s.rig.settle()
	require.Equal(t, events, s.rig.drain(&s.rig.given))
	assert.Equal(t, events, s.read(len(events)))
	return status
}
