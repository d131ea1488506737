package kubeapi

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
)

// A Resource is one version of one kind of object. The core group's name is empty.
type Resource struct {
	Group, Version, Plural, Kind string
	Namespaced                   bool
}

// Name is the resource's name in all versions, such as nodes or endpointslices.discovery.k8s.io.
func (r Resource) Name() string { return strings.TrimSuffix(r.Plural+"."+r.Group, ".") }

// APIVersion is the field apiVersion of the resource's objects.
func (r Resource) APIVersion() string { return path.Join(r.Group, r.Version) }

// Path is that of an object, or of a collection if name is empty. An empty namespace
// stands for all of them, and the namespace is ignored unless the resource is Namespaced.
func (r Resource) Path(namespace, name string) string {
	p := "/apis/" + r.APIVersion()
	if r.Group == "" {
		p = "/api/" + r.Version
	}
	if r.Namespaced && namespace != "" {
		p += "/namespaces/" + url.PathEscape(namespace)
	}
	if p += "/" + r.Plural; name != "" {
		p += "/" + url.PathEscape(name)
	}
	return p
}

// Discover finds the resource of a kind. It knows only kinds that are stored and can be watched.
func (c *client) Discover(ctx context.Context, apiVersion, kind string) (Resource, error) {
	all, err := c.resources(ctx)
	if err != nil {
		return Resource{}, err
	}
	var similar []string
	for _, r := range all {
		if r.Kind == kind && r.APIVersion() == apiVersion {
			return r, nil
		}
		if strings.EqualFold(r.Kind, kind) {
			similar = append(similar, r.Kind+" in "+r.APIVersion())
		}
	}
	hint := "a kind of your own needs its CustomResourceDefinition first"
	if len(similar) > 0 {
		hint = "it has " + strings.Join(similar, ", and ")
	}
	return Resource{}, fmt.Errorf("the API server has no kind %s in %s; %s", kind, apiVersion, hint)
}

// resources lists all that can be watched, from the server's aggregated discovery.
func (c *client) resources(ctx context.Context) ([]Resource, error) {
	var all []Resource
	for _, root := range []string{"/api", "/apis"} {
		var groups struct {
			Items []struct {
				Metadata struct{ Name string }
				Versions []struct {
					Version   string
					Resources []struct {
						Resource, Scope string
						ResponseKind    struct{ Kind string }
						Verbs           []string
					}
				}
			}
		}
		const aggregated = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
		if err := c.do(ctx, request{method: http.MethodGet, path: root, accept: aggregated}, &groups); err != nil {
			return nil, fmt.Errorf("list the API's kinds: %w", err)
		}
		for _, group := range groups.Items {
			for _, version := range group.Versions {
				for _, r := range version.Resources {
					if slices.Contains(r.Verbs, "watch") {
						all = append(all, Resource{group.Metadata.Name, version.Version, r.Resource, r.ResponseKind.Kind, r.Scope == "Namespaced"})
					}
				}
			}
		}
	}
	return all, nil
}
