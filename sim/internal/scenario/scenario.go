package scenario

import (
	"cmp"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/netchurn/netchurn/internal/features"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/agents"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// Scenario is one validated YAML document.
type Scenario struct {
	Header
	File string
	// Doc is the document as it was written.
	Doc      *yamldoc.Value
	Language *Language
	Settings sim.Settings
	Nodes    []string
	Outset   Outset
	// Agents are the real programs that the cluster runs, if any.
	Agents agents.List
	// Objects exist from the start.
	Objects []*seam.Object
	// Steps have every repeat unrolled.
	Steps []Step
	// Capacity bounds nodes plus pods.
	Capacity int
	// Each is set if a fault says nth: each.
	Each bool
}

// Header is a document's top level.
type Header struct {
	Name       string            `yaml:"name" help:"The file's name if not given."`
	Version    *int              `yaml:"version" help:"The version of the language: 2 has the defaults of Kubernetes and containerd. 1 if not given."`
	Seed       uint64            `yaml:"seed" help:"Chooses the interleaving; 0 is first come, first served."`
	Reproduces map[string]string `yaml:"reproduces" help:"Bug name to the symptom that it causes here."`
	Fails      string            `yaml:"fails" help:"The symptom of a known failure. Any other result, even a pass, is then a failure."`
	Requires   []string          `yaml:"requires" help:"Kernel features, such as seg6."`
	Allow      []string          `yaml:"allow" help:"Invariants that this scenario breaks on purpose, and warnings that it expects."`
}

type body struct {
	Cluster *yamldoc.Value `yaml:"cluster"`
	Steps   *yamldoc.Value `yaml:"steps,required"`
}

// Outset is how the cluster's processes begin.
type Outset struct {
	Operator string `yaml:"operator" enum:"running|stopped" help:"stopped leaves the operator's first start to a step."`
}

type clusterFields struct {
	Nodes  *yamldoc.Value `yaml:"nodes"`
	Limits *yamldoc.Value `yaml:"limits"`
}

// Parse validates one document.
func (r *Registry) Parse(doc *yamldoc.Value) (*Scenario, error) { return r.parse(doc, newReading()) }

func (r *Registry) parse(doc *yamldoc.Value, shared *reading) (*Scenario, error) {
	shared.file.scenarios++
	if err := shared.file.checkFile(doc); err != nil {
		return nil, err
	}
	if doc.Kind != yamldoc.Map {
		return nil, doc.Errorf("a scenario is a map with `cluster` and `steps`")
	}
	file := doc.Pos.File
	sc := &Scenario{File: file, Doc: doc, Settings: sim.Settings{Dir: filepath.Dir(file)}}
	// A later version may have fields that this one does not, so this comes first.
	var err error
	if sc.Settings.Version, err = versionOf(doc); err != nil {
		return nil, err
	}
	var b body
	if err := decodeTop(doc, &sc.Header, &b); err != nil {
		return nil, err
	}
	// A name is one line of a report, however it was wrapped in the file.
	if sc.Name = strings.Join(strings.Fields(sc.Name), " "); sc.Name == "" {
		sc.Name = strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))
	}
	if err := r.checkHeader(doc); err != nil {
		return nil, err
	}
	if err := sc.checkFails(); err != nil {
		return nil, err
	}
	if err := r.parseCluster(sc, b.Cluster); err != nil {
		return nil, err
	}
	if err := checkMoves(sc); err != nil {
		return nil, err
	}
	shared.file.values += len(sc.Nodes)
	if err := shared.file.checkFile(doc); err != nil {
		return nil, err
	}
	p := newParser(sc, shared)
	p.names = newNames(sc)
	steps, err := p.steps(doc.Get("steps"))
	if err != nil {
		return nil, err
	}
	sc.Steps, sc.Each, sc.Capacity = steps, p.each, p.names.created[seam.KindNode]+p.names.created[seam.KindPod]
	sc.Settings.KeepsPods = p.keepsPods || p.defaults.KeepPods
	return sc, p.names.resolveLater()
}

// decodeTop passes over the fields that are for an editor, or that only hold anchors.
func decodeTop(doc *yamldoc.Value, header *Header, b *body) error {
	own := *doc
	own.Entries = slices.DeleteFunc(slices.Clone(doc.Entries), func(e yamldoc.Entry) bool {
		return e.Key == "$schema" || strings.HasPrefix(e.Key, "x-")
	})
	known := yamldoc.Keys(reflect.TypeFor[Header](), reflect.TypeFor[body]())
	for _, e := range own.Entries {
		if !slices.Contains(known, e.Key) && yamldoc.Suggest(e.Key, known) == "" {
			return e.Errorf(`%s; a field of your own, for notes or anchors, begins with "x-"`, yamldoc.Unknown("field", e.Key, known))
		}
	}
	return yamldoc.Decode(&own, header, b)
}

func (r *Registry) checkHeader(doc *yamldoc.Value) error {
	symptoms := slices.Concat(r.All.Invariants, r.All.Reasons, []string{"expect", "check", "livelock", "panic"})
	if bugs := doc.Get("reproduces"); bugs != nil {
		for _, e := range bugs.Entries {
			if !slices.Contains(r.All.BugNames(), e.Key) {
				return e.Errorf("unknown bug %q%s", e.Key, yamldoc.Suggest(e.Key, r.All.BugNames()))
			}
			if err := reason(e.Value, "symptom", symptoms); err != nil {
				return err
			}
		}
	}
	if fails := doc.Get("fails"); given(fails) {
		if err := reason(fails, "symptom", symptoms); err != nil {
			return err
		}
	}
	if err := allOf(doc.Get("requires"), "kernel feature", features.Names()); err != nil {
		return err
	}
	return allOf(doc.Get("allow"), "invariant", slices.Concat(r.All.Invariants, r.All.Warnings))
}

// checkFails refuses a known failure that the rest of the header contradicts.
func (sc *Scenario) checkFails() error {
	fails := sc.Doc.Get("fails")
	if slices.Contains(sc.Allow, sc.Fails) {
		return fails.Errorf("%s cannot fail, since `allow` names it too", sc.Fails)
	}
	for _, bug := range slices.Sorted(maps.Keys(sc.Reproduces)) {
		if sc.Reproduces[bug] == sc.Fails {
			return fails.Errorf("a scenario that has the symptom %s with no bug on cannot show that %s causes it", sc.Fails, bug)
		}
	}
	return nil
}

func (r *Registry) parseCluster(sc *Scenario, v *yamldoc.Value) (err error) {
	var fields clusterFields
	var settings, limits []reflect.Type
	for _, s := range r.Systems {
		if s.Settings != nil {
			settings = append(settings, s.Settings)
		}
		if s.Limits != nil {
			limits = append(limits, s.Limits)
		}
	}
	settingParts, limitParts := newParts(settings), newParts(limits)
	if given(v) {
		if err := yamldoc.Decode(v, append(Pointers(settingParts), &fields, &sc.Outset)...); err != nil {
			return err
		}
	}
	if given(fields.Limits) {
		if err := yamldoc.Decode(fields.Limits, append(Pointers(limitParts), &struct{}{})...); err != nil {
			return err
		}
	}
	sc.Settings.Parts = slices.Concat(settingParts, limitParts)
	for _, part := range sc.Settings.Parts {
		if err := validate(part, sc.Settings, cmp.Or(v, sc.Doc)); err != nil {
			return err
		}
	}
	if sc.Agents = agents.Of(sc.Settings); len(sc.Agents) > 0 {
		if err := checkRealCluster(v); err != nil {
			return err
		}
	}
	if sc.Language, err = r.language(sc.Settings); err != nil {
		return cmp.Or(v, sc.Doc).Errorf("%v", err)
	}
	for _, s := range sc.Language.Systems {
		if s.Objects != nil {
			sc.Objects = append(sc.Objects, s.Objects(sc.Settings)...)
		}
	}
	sc.Nodes, err = nodeNames(fields.Nodes)
	return err
}

func nodeNames(v *yamldoc.Value) (names []string, err error) {
	if !given(v) {
		return nil, nil
	}
	if v.Kind != yamldoc.List {
		var count int
		if yamldoc.Decode(v, &count) != nil || count < 0 {
			return nil, v.Errorf("nodes is a list of names, such as [a, b], or a count up to %d, not %s", MaxNodes, v)
		}
		if count > MaxNodes {
			return nil, v.Errorf("%d nodes: the limit is %d", count, MaxNodes)
		}
		for i := range count {
			names = append(names, "n"+strconv.Itoa(i+1))
		}
		return names, nil
	}
	if len(v.Items) > MaxNodes {
		return nil, v.Errorf("%d nodes: the limit is %d", len(v.Items), MaxNodes)
	}
	for _, item := range v.Items {
		if err := checkName(item, item.Text); err != nil {
			return nil, err
		}
		if slices.Contains(names, item.Text) {
			return nil, item.Errorf("node %q is named twice", item.Text)
		}
		names = append(names, item.Text)
	}
	return names, nil
}

func given(v *yamldoc.Value) bool { return v != nil && v.Kind != yamldoc.Null }

func newParts(types []reflect.Type) (parts seam.Parts) {
	for _, t := range types {
		parts = append(parts, reflect.New(t))
	}
	return parts
}

// Pointers turns parts into arguments for yamldoc.
func Pointers(parts seam.Parts) []any {
	pointers := make([]any, len(parts))
	for i, part := range parts {
		pointers[i] = part.Interface()
	}
	return pointers
}
