package agents

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// KindName is what the API calls a kind of an agent's own.
type KindName struct {
	APIVersion string `yaml:"apiVersion" help:"That of the CRD's stored version, if not given."`
	Kind       string `yaml:"kind"`
	Derived    bool   `yaml:"derived" help:"An agent makes such objects, so a step may name one that no step created."`
}

// Fields are the spec of an object of such a kind. The API server checks them.
type Fields struct {
	Namespace   string            `yaml:"namespace,fixed" help:"default if not given, for a kind that has namespaces."`
	Annotations map[string]string `yaml:"annotations"`
	Spec        *yamldoc.Value    `yaml:"spec"`
	Data        *yamldoc.Value    `yaml:"data" help:"For a kind such as ConfigMap, which has no spec."`
}

// MergeOver makes the fields of an update merge with those of the old object.
func (f *Fields) MergeOver(old *seam.Object) {
	was := seam.Spec[Fields](old)
	if f.Spec != nil {
		f.Spec = yamldoc.Merge(was.Spec, f.Spec)
	}
	if f.Data != nil {
		f.Data = yamldoc.Merge(was.Data, f.Data)
	}
}

// Status is the status of such an object, as the API server has it.
type Status struct {
	Status *yamldoc.Value `yaml:"status"`
}

func (a *Agent) readManifests(at *yamldoc.Value) error {
	a.Kinds = maps.Clone(a.Kinds)
	for _, file := range a.Manifests {
		objects, err := readFile(file)
		if err != nil {
			return err
		}
		objects = withoutLists(objects)
		for _, o := range objects {
			if o.Get("apiVersion").IsNull() || o.Get("kind").IsNull() || o.Get("metadata").Get("name").IsNull() {
				return o.Errorf("an object of a manifest needs apiVersion, kind and metadata.name")
			}
			if o.Get("kind").Text == "CustomResourceDefinition" {
				if err := a.addKindOf(o); err != nil {
					return err
				}
			}
		}
		a.Objects, a.files = append(a.Objects, objects...), append(a.files, PathOf(file))
	}
	for _, name := range slices.Sorted(maps.Keys(a.Kinds)) {
		if kind := a.Kinds[name]; kind.APIVersion == "" || kind.Kind == "" {
			return at.Errorf("the kind %s needs apiVersion and kind, since no CRD of the manifests defines it", name)
		}
		if err := checkName(at, "a kind", name); err != nil {
			return err
		}
	}
	return nil
}

// withoutLists puts the items of each List, as kubectl get writes one, in its place.
func withoutLists(docs []*yamldoc.Value) (objects []*yamldoc.Value) {
	for _, doc := range docs {
		if kind, items := doc.Get("kind"), doc.Get("items"); !kind.IsNull() && kind.Text == "List" && !items.IsNull() {
			objects = append(objects, items.Items...)
		} else {
			objects = append(objects, doc)
		}
	}
	return objects
}

// addKindOf adds the kind of a CRD, under its name in lower case. One whose name is
// reserved is left for the field kinds to add under another.
func (a *Agent) addKindOf(crd *yamldoc.Value) error {
	spec := crd.Get("spec")
	group, kind, versions := spec.Get("group"), spec.Get("names").Get("kind"), spec.Get("versions")
	if group.IsNull() || kind.IsNull() || versions.IsNull() {
		return crd.Errorf("a CRD needs spec.group, spec.names.kind and spec.versions")
	}
	stored := slices.IndexFunc(versions.Items, func(v *yamldoc.Value) bool {
		var storage bool
		return !v.Get("name").IsNull() && !v.Get("storage").IsNull() && yamldoc.Decode(v.Get("storage"), &storage) == nil && storage
	})
	if stored < 0 {
		return versions.Errorf("one version of a CRD needs a name and storage: true")
	}
	name := strings.ToLower(kind.Text)
	if slices.Contains(reservedNames, name) {
		return nil
	}
	if a.Kinds == nil {
		a.Kinds = map[string]KindName{}
	}
	given := a.Kinds[name]
	a.Kinds[name] = KindName{cmp.Or(given.APIVersion, group.Text+"/"+versions.Items[stored].Get("name").Text), cmp.Or(given.Kind, kind.Text), given.Derived}
	return nil
}
