package kubeapi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// A StatusError is the server's refusal of a request.
type StatusError struct {
	Code            int
	Reason, Message string
}

func (e *StatusError) Error() string { return e.Message }

func hasCode(err error, code int) bool {
	status, ok := errors.AsType[*StatusError](err)
	return ok && status.Code == code
}

// client makes requests in JSON.
type client struct{ transport *transport }

func newClient(in *instance) *client { return &client{newTransport(in)} }

func (c *client) close() { c.transport.close() }

// Get reads an object or a list. The path may have a query, and into may be nil.
func (c *client) Get(ctx context.Context, path string, into any) error {
	return c.do(ctx, request{method: http.MethodGet, path: path}, into)
}

// Create adds an object to the collection at path. An unknown field is an error.
func (c *client) Create(ctx context.Context, path string, body any) error {
	return c.do(ctx, request{method: http.MethodPost, path: strict(path), body: body}, nil)
}

// MergePatch changes an object by a JSON merge patch. An unknown field is an error.
func (c *client) MergePatch(ctx context.Context, path string, body any) error {
	return c.do(ctx, request{method: http.MethodPatch, path: strict(path), body: body, contentType: "application/merge-patch+json"}, nil)
}

// Delete deletes an object. With a grace period, a pod on a node is only marked as ending.
func (c *client) Delete(ctx context.Context, path string, graceSeconds int64) error {
	// Any other policy adds a finalizer for the garbage collector, which does not run here.
	options := struct {
		GracePeriodSeconds int64  `json:"gracePeriodSeconds"`
		PropagationPolicy  string `json:"propagationPolicy"`
	}{graceSeconds, "Background"}
	return c.do(ctx, request{method: http.MethodDelete, path: path, body: options}, nil)
}

func strict(path string) string {
	if strings.Contains(path, "?") {
		return path + "&fieldValidation=Strict"
	}
	return path + "?fieldValidation=Strict"
}

// A request has JSON for its body and its answer, unless it names other types.
type request struct {
	method, path        string
	body                any
	contentType, accept string
}

func (c *client) do(ctx context.Context, r request, into any) error {
	return r.exchange(ctx, c.transport, apiserverOrigin, into)
}

// exchange sends the request, and decodes all of the answer.
func (r request) exchange(ctx context.Context, via http.RoundTripper, origin string, into any) error {
	answer, err := r.send(ctx, via, origin)
	if err != nil {
		return err
	}
	defer answer.Close()
	data, err := io.ReadAll(answer)
	if err == nil && into != nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		return fmt.Errorf("read the answer to %s %s: %w", r.method, r.path, err)
	}
	return nil
}

// send returns the body of a successful answer, as soon as its header has come.
func (r request) send(ctx context.Context, via http.RoundTripper, origin string) (io.ReadCloser, error) {
	var body bytes.Buffer
	if r.body != nil {
		if err := json.NewEncoder(&body).Encode(r.body); err != nil {
			return nil, fmt.Errorf("encode the body of %s %s: %w", r.method, r.path, err)
		}
	}
	sent, err := http.NewRequestWithContext(ctx, r.method, origin+r.path, &body)
	if err != nil {
		return nil, err
	}
	sent.Header.Set("Content-Type", cmp.Or(r.contentType, "application/json"))
	sent.Header.Set("Accept", cmp.Or(r.accept, "application/json"))
	sent.Header.Set("User-Agent", "netchurn")
	response, err := via.RoundTrip(sent)
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", r.method, r.path, err)
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, nil
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	var status struct{ Reason, Message string }
	_ = json.Unmarshal(text, &status) // Some refusals are plain text.
	return nil, &StatusError{response.StatusCode, status.Reason, cmp.Or(status.Message, strings.TrimSpace(string(text)), response.Status)}
}
