package apiproxy

import (
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
)

// encoding reads and writes the little of JSON or protobuf that the proxy needs.
type encoding interface {
	// object reads an object's metadata.
	object(data []byte) (metadata, error)
	// page reads the answer to a list.
	page(data []byte) (page, error)
	// frames returns a function that reads the next frame of a watch.
	frames(r io.Reader) func() (frame, error)
	// encode writes a frame of a watch.
	encode(f frame) []byte
	// status writes a Status object.
	status(f failure) []byte
}

func encodingOf(h http.Header) encoding {
	if strings.HasPrefix(h.Get("Content-Type"), "application/vnd.kubernetes.protobuf") {
		return protobufEncoding{}
	}
	return jsonEncoding{}
}

type objectKey struct{ namespace, name string }

type metadata struct {
	objectKey
	// revision is the resourceVersion, which etcd counts across all resources.
	revision uint64
}

// parseRevision returns 0 for a resourceVersion that is no number.
func parseRevision(resourceVersion string) uint64 {
	n, _ := strconv.ParseUint(resourceVersion, 10, 64)
	return n
}

// page is the answer to one list request.
type page struct {
	revision uint64
	items    []metadata
	// continued says that another page follows.
	continued bool
}

type frameType string

const (
	added    frameType = "ADDED"
	modified frameType = "MODIFIED"
	deleted  frameType = "DELETED"
	bookmark frameType = "BOOKMARK"
	failed   frameType = "ERROR"
)

// frame is one message of a watch. Its object stays as the server encoded it.
type frame struct {
	kind   frameType
	object []byte
}

// failure is a Status that reports an error.
type failure struct {
	code            int
	reason, message string
}

// gone makes an informer list afresh.
var gone = failure{http.StatusGone, "Expired", "too old resource version"}

func (f failure) Error() string { return f.message }

// codeOf returns the status of an error that is a failure, and otherwise 0.
func codeOf(err error) int {
	f, _ := errors.AsType[failure](err)
	return f.code
}

// write answers in JSON, which a client that asked for protobuf reads too.
func (f failure) write(w http.ResponseWriter) {
	body := jsonEncoding{}.status(f)
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(f.code)
	_, _ = w.Write(body)
}
