package kubeapi

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

var definitions = Resource{Group: "apiextensions.k8s.io", Version: "v1", Plural: "customresourcedefinitions", Kind: "CustomResourceDefinition"}

// createDelay is how long after a definition is established the server delays each
// create of its kind, for the sake of other servers that may not know the kind yet.
const createDelay = 2 * time.Second

// A definition is the part of a CustomResourceDefinition that this package reads.
type definition struct {
	Metadata struct{ ResourceVersion string }
	Spec     struct {
		Group, Scope string
		Names        struct{ Plural, Kind string }
		Versions     []struct {
			Name   string
			Served bool
		}
	}
	Status struct{ Conditions []condition }
}

type condition struct {
	Type               string    `json:"type"`
	Status             string    `json:"status"`
	Reason             string    `json:"reason,omitempty"`
	Message            string    `json:"message,omitempty"`
	LastTransitionTime time.Time `json:"lastTransitionTime"`
}

func (d definition) served() []Resource {
	var served []Resource
	for _, v := range d.Spec.Versions {
		if v.Served {
			served = append(served, Resource{d.Spec.Group, v.Name, d.Spec.Names.Plural, d.Spec.Names.Kind, d.Spec.Scope == "Namespaced"})
		}
	}
	return served
}

func (d definition) condition(kind, status string) *condition {
	i := slices.IndexFunc(d.Status.Conditions, func(c condition) bool { return c.Type == kind && c.Status == status })
	if i < 0 {
		return nil
	}
	return &d.Status.Conditions[i]
}

// awaitDefinition waits until each version of a new kind can be discovered and created.
func (s *Server) awaitDefinition(ctx context.Context, name string) error {
	var d definition
	if err := s.instance.await(ctx, "the definition to be established", func(ctx context.Context) (err error) {
		d, err = s.backdate(ctx, name)
		return err
	}); err != nil {
		return err
	}
	delayEnds := time.Now().Add(createDelay)
	for _, r := range d.served() {
		if err := s.instance.await(ctx, r.APIVersion()+" to be served", func(ctx context.Context) error {
			if _, err := s.Discover(ctx, r.APIVersion(), r.Kind); err != nil || time.Now().After(delayEnds) {
				return err
			}
			return s.tryCreate(ctx, r)
		}); err != nil {
			return err
		}
	}
	return nil
}

// backdate makes an established definition look older than createDelay.
func (s *Server) backdate(ctx context.Context, name string) (d definition, err error) {
	if err := s.Get(ctx, definitions.Path("", name), &d); err != nil {
		return d, finalError{err}
	}
	if refused := d.condition("NamesAccepted", "False"); refused != nil {
		return d, finalError{fmt.Errorf("its names conflict with another definition's: %s", refused.Message)}
	}
	established := d.condition("Established", "True")
	if established == nil {
		return d, errors.New("it has no such condition")
	}
	established.LastTransitionTime = established.LastTransitionTime.Add(-time.Minute)
	return d, s.MergePatch(ctx, definitions.Path("", name)+"/status", map[string]any{
		"metadata": map[string]string{"resourceVersion": d.Metadata.ResourceVersion},
		"status":   map[string][]condition{"conditions": d.Status.Conditions},
	})
}

// tryCreate fails while creates are delayed. The server refuses its empty object after any delay.
func (s *Server) tryCreate(ctx context.Context, r Resource) error {
	ctx, cancel := context.WithTimeout(ctx, createDelay/10)
	defer cancel()
	err := s.Create(ctx, r.Path("default", "")+"?dryRun=All", struct{}{})
	if _, answered := errors.AsType[*StatusError](err); answered {
		return nil
	}
	return err
}
