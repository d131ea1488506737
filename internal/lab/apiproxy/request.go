package apiproxy

import (
	"cmp"
	"net/http"
	"net/url"
	"path"
	"strings"
)

// Verb is what a request does. Deleting a collection is a Delete with no name.
type Verb string

const (
	Get    Verb = "get"
	List   Verb = "list"
	Watch  Verb = "watch"
	Create Verb = "create"
	Update Verb = "update"
	Patch  Verb = "patch"
	Delete Verb = "delete"
)

// IsWrite reports whether the verb can change an object.
func (v Verb) IsWrite() bool { return v == Create || v == Update || v == Patch || v == Delete }

var verbs = map[string]Verb{
	http.MethodGet: Get, http.MethodPost: Create, http.MethodPut: Update, http.MethodPatch: Patch, http.MethodDelete: Delete,
}

// Request is a request for a resource.
type Request struct {
	Verb                                   Verb
	Resource, Subresource, Namespace, Name string
	// Lists is set for a List, and for a Watch with sendInitialEvents.
	Lists bool
}

// scope is the set of objects that a list or watch asks for.
type scope struct {
	resource string
	// path is that of the collection.
	path           string
	labels, fields string
}

// query returns the selectors.
func (s scope) query() url.Values {
	q := url.Values{}
	if s.labels != "" {
		q.Set("labelSelector", s.labels)
	}
	if s.fields != "" {
		q.Set("fieldSelector", s.fields)
	}
	return q
}

// parseRequest returns a Request with no Verb if r is not for a resource. Only a list or
// a watch has a scope.
func parseRequest(r *http.Request, body []byte) (Request, scope) {
	parts := strings.Split(strings.Trim(r.URL.Path, "/"), "/")
	var prefix []string
	var group string
	switch {
	case verbs[r.Method] == "":
		return Request{}, scope{}
	case parts[0] == "api" && len(parts) > 2:
		prefix, parts = parts[:2], parts[2:]
	case parts[0] == "apis" && len(parts) > 3:
		prefix, parts, group = parts[:3], parts[3:], "."+parts[1]
	default:
		return Request{}, scope{}
	}
	request, collection, query := Request{Verb: verbs[r.Method]}, "/"+path.Join(prefix...), r.URL.Query()

	// The older form of a watch has the verb in its path.
	watchInPath := request.Verb == Get && parts[0] == "watch" && len(parts) > 1
	if watchInPath {
		parts = parts[1:]
	}
	// A Namespace has two subresources, whose paths look like those of collections in it.
	if parts[0] == "namespaces" && len(parts) > 2 && parts[2] != "status" && parts[2] != "finalize" {
		request.Namespace, collection, parts = parts[1], path.Join(collection, "namespaces", parts[1]), parts[2:]
	}
	parts = append(parts, "", "")
	request.Resource, request.Name, request.Subresource = parts[0]+group, parts[1], parts[2]

	switch {
	case request.Verb == Create && request.Name == "":
		// The server refuses a body that cannot be read, so here it merely has no name.
		meta, _ := encodingOf(r.Header).object(body)
		request.Name = meta.name
		return request, scope{}
	case request.Verb != Get || request.Name != "" && !watchInPath:
		return request, scope{}
	case watchInPath || isSet(query, "watch"):
		request.Verb, request.Lists = Watch, isSet(query, "sendInitialEvents")
	default:
		request.Verb, request.Lists = List, true
	}
	s := scope{request.Resource, path.Join(collection, parts[0]), query.Get("labelSelector"), query.Get("fieldSelector")}
	if request.Name != "" {
		s.fields = cmp.Or(s.fields, "metadata.name="+request.Name)
	}
	return request, s
}

// isSet reads a Boolean parameter as the server does.
func isSet(q url.Values, name string) bool {
	return q.Has(name) && q.Get(name) != "0" && !strings.EqualFold(q.Get(name), "false")
}

// withoutCBOR returns an Accept header that leaves the server JSON and protobuf.
func withoutCBOR(h http.Header) string {
	var kept []string
	for mediaType := range strings.SplitSeq(strings.Join(h.Values("Accept"), ","), ",") {
		if !strings.Contains(mediaType, "cbor") {
			kept = append(kept, mediaType)
		}
	}
	return cmp.Or(strings.Join(kept, ","), "application/json")
}
