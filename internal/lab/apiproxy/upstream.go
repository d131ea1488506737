package apiproxy

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
)

const metadataOnly = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"

// redirect makes a request fit for Options.Upstream, and its answer for the proxy to read.
func redirect(r *http.Request) {
	r.URL.Scheme, r.URL.Host, r.Host = "https", "kubernetes", ""
	r.Header.Del("Authorization")
	r.Header.Set("Accept", withoutCBOR(r.Header))
	r.Header.Set("Accept-Encoding", "identity")
}

// get asks the server for a collection.
func (p *Proxy) get(ctx context.Context, s scope, query url.Values, header http.Header) (*http.Response, error) {
	query = maps.Clone(query)
	maps.Copy(query, s.query())
	// The rows of a Table name their objects only in what this would leave out.
	if query.Get("includeObject") == "None" {
		query.Del("includeObject")
	}
	r := &http.Request{Method: http.MethodGet, URL: &url.URL{Path: s.path, RawQuery: query.Encode()}, Header: header.Clone()}
	for _, hopByHop := range []string{"Connection", "Upgrade"} {
		r.Header.Del(hopByHop)
	}
	redirect(r)
	return p.options.Upstream.RoundTrip(r.WithContext(ctx))
}

// relay gives the agent the server's refusal of a list or watch.
func (p *Proxy) relay(c *call, response *http.Response) {
	p.expectRetry(c, byServer)
	p.respond(c, response.StatusCode)
	maps.Copy(c.w.Header(), response.Header)
	c.w.WriteHeader(response.StatusCode)
	_, _ = io.Copy(c.w, response.Body)
}

// snapshot is the revision of each object of a scope, at one revision of the store.
type snapshot struct {
	revision uint64
	objects  map[objectKey]uint64
}

// latest asks snapshot for a consistent read.
const latest = 0

// snapshot lists a scope at a revision. The error is a failure if the server refuses.
func (p *Proxy) snapshot(ctx context.Context, s scope, revision uint64) (snapshot, error) {
	query := url.Values{}
	if revision != latest {
		query.Set("resourceVersion", strconv.FormatUint(revision, 10))
		query.Set("resourceVersionMatch", "Exact")
	}
	response, err := p.get(ctx, s, query, http.Header{"Accept": {metadataOnly}})
	if err != nil {
		return snapshot{}, fmt.Errorf("list %s: %w", s.resource, err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = failure{code: response.StatusCode, message: response.Status + ": " + string(body)}
	}
	var l page
	if err == nil {
		l, err = jsonEncoding{}.page(body)
	}
	if err != nil {
		return snapshot{}, fmt.Errorf("list %s: %w", s.resource, err)
	}
	objects := make(map[objectKey]uint64, len(l.items))
	for _, meta := range l.items {
		objects[meta.objectKey] = meta.revision
	}
	return snapshot{l.revision, objects}, nil
}
