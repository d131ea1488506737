package kubeapi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
)

var namespaces = Resource{Version: "v1", Plural: "namespaces", Kind: "Namespace"}

// Install creates one object of any kind, or patches it if it exists. A namespaced object
// goes into default unless it names a namespace, which is made if need be. For a
// CustomResourceDefinition, Install returns once the new kind is served without delay.
func (s *Server) Install(ctx context.Context, manifest json.RawMessage) error {
	var object struct {
		APIVersion, Kind string
		Metadata         struct{ Name, Namespace string }
	}
	if err := json.Unmarshal(manifest, &object); err != nil {
		return fmt.Errorf("read a manifest: %w", err)
	}
	name, namespace := object.Metadata.Name, cmp.Or(object.Metadata.Namespace, "default")
	if object.APIVersion == "" || object.Kind == "" || name == "" {
		return errors.New("a manifest needs apiVersion, kind and metadata.name")
	}
	r, err := s.Discover(ctx, object.APIVersion, object.Kind)
	if err == nil {
		err = s.install(ctx, r, namespace, name, manifest)
	}
	if err != nil {
		return fmt.Errorf("install %s %s: %w", object.Kind, name, err)
	}
	return nil
}

func (s *Server) install(ctx context.Context, r Resource, namespace, name string, manifest json.RawMessage) error {
	if r.Namespaced {
		if err := s.EnsureNamespace(ctx, namespace); err != nil {
			return err
		}
	}
	// Creating a Service that exists would fail for its address, and not for its name.
	err := s.Get(ctx, r.Path(namespace, name), nil)
	if err == nil {
		err = s.MergePatch(ctx, r.Path(namespace, name), manifest)
	} else if hasCode(err, http.StatusNotFound) {
		err = s.Create(ctx, r.Path(namespace, ""), manifest)
	}
	if err == nil && r == definitions {
		err = s.awaitDefinition(ctx, name)
	}
	return err
}

// EnsureNamespace makes a namespace unless it exists.
func (c *client) EnsureNamespace(ctx context.Context, name string) error {
	err := c.Create(ctx, namespaces.Path("", ""), map[string]map[string]string{"metadata": {"name": name}})
	if hasCode(err, http.StatusConflict) {
		return nil
	}
	return err
}
