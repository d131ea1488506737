package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/internal/lab/kubeapi"
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/agents"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// mirror keeps the API server's objects as the store has them. It writes only the fields
// that have changed, so what agents have added stays.
type mirror struct {
	world  *world.World
	server *kubeapi.Server
	// resources has that of each kind. It does not change once a program runs.
	resources   map[string]kubeapi.Resource
	generations generations
	// origins has the trace event of the last change to each object.
	origins map[ref.Ref]int
	// readingBack means that the store's changes come from the server.
	readingBack bool
	// slicesAt is the version of the store at which the EndpointSlices were last brought up to date.
	slicesAt int64
}

func newMirror(w *world.World) *mirror {
	return &mirror{
		world: w, origins: map[ref.Ref]int{},
		generations: generations{counts: map[string]uint64{}, writers: map[string]writers{}},
		resources: map[string]kubeapi.Resource{
			seam.KindNode:         {Version: "v1", Plural: "nodes", Kind: "Node"},
			seam.KindPod:          {Version: "v1", Plural: "pods", Kind: "Pod", Namespaced: true},
			ref.KindService:       {Version: "v1", Plural: "services", Kind: "Service", Namespaced: true},
			ref.KindEndpointSlice: {Group: "discovery.k8s.io", Version: "v1", Plural: "endpointslices", Kind: "EndpointSlice", Namespaced: true},
		},
	}
}

// install creates the objects of the agents' manifests, and looks up their kinds.
func (m *mirror) install(ctx context.Context, list agents.List) error {
	for _, a := range list {
		for _, object := range a.Objects {
			manifest, err := json.Marshal(object)
			if err == nil {
				err = m.server.Install(ctx, manifest)
			}
			if err != nil {
				return object.Errorf("the API server did not take this object: %v", err)
			}
		}
	}
	kinds := list.Kinds()
	for _, name := range slices.Sorted(maps.Keys(kinds)) {
		resource, err := m.server.Discover(ctx, kinds[name].APIVersion, kinds[name].Kind)
		if err != nil {
			return fmt.Errorf("the kind %s: %w", name, err)
		}
		if target := m.targetOf(resource.Name()); m.resources[target.Name] == resource {
			return fmt.Errorf("the kind %s is the same as the kind %s", name, target.Name)
		}
		m.resources[name] = resource
	}
	return nil
}

// targetOf names a resource as steps name its kind, or else by its plural.
func (m *mirror) targetOf(resource string) ref.Ref {
	for kind, r := range m.resources {
		if r.Name() == resource {
			return ref.API(kind)
		}
	}
	plural, _, _ := strings.Cut(resource, ".")
	return ref.API(plural)
}

// follow makes a change of the store on the server. A kind of a Go system stays in the store.
func (m *mirror) follow(e seam.Event, origin int) error {
	o := e.Latest()
	resource, mirrored := m.resources[o.Kind]
	if m.origins[ref.Ref{Kind: o.Kind, Name: o.Name}] = origin; !mirrored || m.readingBack || m.server == nil {
		return nil
	}
	defer m.generations.raise(resource.Name())
	ctx, path := m.world.Context(), resource.Path(namespaceOf(o), o.Name)
	var err error
	switch {
	case e.Old == nil:
		return m.create(ctx, resource, o)
	case e.New == nil:
		err = m.remove(ctx, path, o)
	default:
		err = m.update(ctx, path, render(resource, e.Old), render(resource, o))
		if err == nil && o.Terminating && !e.Old.Terminating {
			// The pod stays until the kubelet removes it, whatever its grace.
			const graceSeconds = 30
			err = m.server.Delete(ctx, path, graceSeconds)
		}
	}
	// An agent may have deleted it, and the server keeps no finished pod for its kubelet.
	if refusal, ok := errors.AsType[*kubeapi.StatusError](err); ok && refusal.Code == http.StatusNotFound {
		return nil
	}
	return err
}

func (m *mirror) create(ctx context.Context, resource kubeapi.Resource, o *seam.Object) error {
	if resource.Namespaced {
		if err := m.server.EnsureNamespace(ctx, namespaceOf(o)); err != nil {
			return err
		}
	}
	// A pod's first status is the server's own, and is the same as the store's.
	return m.server.Create(ctx, resource.Path(namespaceOf(o), ""), render(resource, o))
}

func (m *mirror) update(ctx context.Context, path string, old, next document) error {
	patch := mergePatch(old, next)
	if status, changed := patch["status"]; changed {
		if err := m.server.MergePatch(ctx, path+"/status", document{"status": status}); err != nil {
			return err
		}
		delete(patch, "status")
	}
	if len(patch) == 0 {
		return nil
	}
	return m.server.MergePatch(ctx, path, patch)
}

func (m *mirror) remove(ctx context.Context, path string, o *seam.Object) error {
	if len(o.Finalizers) > 0 {
		if err := m.server.MergePatch(ctx, path, document{"metadata": document{"finalizers": nil}}); err != nil {
			return err
		}
	}
	return m.server.Delete(ctx, path, 0)
}
