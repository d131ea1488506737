package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/agents"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// served is what is read back of an object on the server.
type served struct {
	Metadata struct {
		Name, Namespace   string
		Labels            map[string]string
		Finalizers        []string
		DeletionTimestamp string
	}
	Spec, Data, Status json.RawMessage
}

// readBack brings to the store what agents have written: deletions and finalizers of every
// kind, the labels of pods, and the new objects and the content of their own kinds.
func (c *ControlPlane) readBack(ctx context.Context) error {
	m := c.mirror
	m.readingBack = true
	defer func() { m.readingBack, c.trace.Writer = false, ref.Scenario }()
	all := m.generations.takeWriters()
	for _, kind := range slices.Sorted(maps.Keys(m.resources)) {
		by, written := all[m.resources[kind].Name()]
		if !written || kind == ref.KindEndpointSlice {
			continue
		}
		var list struct{ Items []served }
		if err := m.server.Get(ctx, m.resources[kind].Path("", ""), &list); err != nil {
			return fmt.Errorf("list the kind %s: %w", kind, err)
		}
		if err := c.readBackKind(kind, list.Items, by); err != nil {
			return err
		}
	}
	return nil
}

func (c *ControlPlane) readBackKind(kind string, items []served, by writers) error {
	name, own := c.world.Scenario.Agents.Kinds()[kind]
	for _, item := range items {
		if name.Derived && c.world.Get(kind, item.Metadata.Name) == nil {
			c.trace.Writer = by.of(item.Metadata.Name)
			if _, err := c.Writer().Create(seam.WithSpec(&seam.Object{Kind: kind, Name: item.Metadata.Name}, agents.Fields{Namespace: item.Metadata.Namespace})); err != nil {
				return err
			}
		}
	}
	for _, o := range slices.Clone(c.world.List(kind)) {
		i := slices.IndexFunc(items, func(item served) bool {
			return item.Metadata.Name == o.Name && (item.Metadata.Namespace == "" || item.Metadata.Namespace == namespaceOf(o))
		})
		if c.trace.Writer = by.of(o.Name); i < 0 {
			c.Writer().Remove(o)
		} else if err := c.readBackObject(o, items[i], own); err != nil {
			return err
		}
	}
	return nil
}

func (c *ControlPlane) readBackObject(o *seam.Object, item served, withContent bool) error {
	next := *o
	next.Finalizers = item.Metadata.Finalizers
	if o.Kind == seam.KindPod && !maps.Equal(o.Labels, item.Metadata.Labels) {
		next.Labels = item.Metadata.Labels
	}
	if withContent {
		fields, status, errs := seam.Spec[agents.Fields](o), agents.Status{}, [3]error{}
		fields.Spec, errs[0] = parseJSON(item.Spec)
		fields.Data, errs[1] = parseJSON(item.Data)
		status.Status, errs[2] = parseJSON(item.Status)
		if err := errors.Join(errs[:]...); err != nil {
			return err
		}
		next = *seam.WithStatus(seam.WithSpec(&next, fields), status)
	}
	stored, err := c.Writer().Update(&next)
	switch {
	case err != nil || item.Metadata.DeletionTimestamp == "" || o.Terminating:
		return err
	case o.Kind == seam.KindPod:
		return c.Writer().Terminate(stored)
	}
	return c.Writer().Delete(stored)
}

// parseJSON returns nil for a field that is absent.
func parseJSON(field json.RawMessage) (*yamldoc.Value, error) {
	if len(field) == 0 || string(field) == "null" {
		return nil, nil
	}
	docs, err := yamldoc.Parse("the API server's answer", field)
	if err != nil {
		return nil, err
	}
	return docs[0], nil
}
