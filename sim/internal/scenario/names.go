package scenario

import (
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// names follows which objects a file has created so far. A nil *names accepts all.
type names struct {
	// seen holds every object created so far: true while it is sure to exist.
	seen    map[ref.Ref]bool
	podsOn  map[string][]ref.Ref
	created map[string]int
	// later are references that a later step may still satisfy.
	later []laterRef
}

type laterRef struct {
	object ref.Ref
	at     *yamldoc.Value
}

func newNames(sc *Scenario) *names {
	n := &names{seen: map[ref.Ref]bool{}, podsOn: map[string][]ref.Ref{}, created: map[string]int{seam.KindNode: len(sc.Nodes)}}
	for _, name := range sc.Nodes {
		n.seen[ref.Ref{Kind: seam.KindNode, Name: name}] = true
	}
	for _, o := range sc.Objects {
		n.seen[ref.Ref{Kind: o.Kind, Name: o.Name}] = true
	}
	return n
}

func (n *names) create(at *yamldoc.Value, o *seam.Object, derived bool) error {
	if n == nil {
		return nil
	}
	object := ref.Ref{Kind: o.Kind, Name: o.Name}
	exists, seen := n.seen[object]
	if exists && !derived {
		return at.Errorf("%s exists already: use update, or delete it first", object)
	}
	n.seen[object] = true
	if !seen {
		n.created[o.Kind]++
	}
	if o.Kind == seam.KindPod {
		node := seam.Spec[seam.PodSpec](o).Node
		n.podsOn[node] = append(n.podsOn[node], object)
	}
	if limit, ok := map[string]int{seam.KindNode: MaxNodes, seam.KindPod: MaxPods}[o.Kind]; ok && n.created[o.Kind] > limit {
		return at.Errorf("more than %d %ss: that is the limit", limit, o.Kind)
	}
	return nil
}

func (n *names) delete(object ref.Ref) {
	if n == nil {
		return
	}
	n.seen[object] = false
	if object.Kind == seam.KindNode {
		for _, pod := range n.podsOn[object.Name] {
			n.seen[pod] = false
		}
		delete(n.podsOn, object.Name)
	}
}

// use fails unless an earlier step created the object.
func (n *names) use(at *yamldoc.Value, object ref.Ref) error {
	if n == nil {
		return nil
	}
	if _, ok := n.seen[object]; ok {
		return nil
	}
	var known []string
	for other := range maps.Keys(n.seen) {
		if other.Kind == object.Kind {
			known = append(known, other.Name)
		}
	}
	slices.Sort(known)
	return at.Errorf("unknown object %s: no earlier step creates it%s", object, yamldoc.Suggest(object.Name, known))
}

func (n *names) useLater(at *yamldoc.Value, object ref.Ref) {
	if n != nil {
		n.later = append(n.later, laterRef{object, at})
	}
}

func (n *names) resolveLater() error {
	for _, l := range n.later {
		if err := n.use(l.at, l.object); err != nil {
			return err
		}
	}
	return nil
}

var namePattern = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9._-]{0,126})$`)

func checkName(at *yamldoc.Value, name string) error {
	if at.Kind == yamldoc.Null && name != "" {
		return at.Errorf("%s means no value in YAML: as a name, it needs quotes", name)
	}
	if at.Kind != yamldoc.Scalar || !namePattern.MatchString(name) {
		return at.Errorf("%q is not a name: use up to 127 letters, digits, dots, dashes and underscores, starting with a letter or digit", name)
	}
	return nil
}

// ref reads KIND/NAME, of any kind unless some are given.
func (p *parser) ref(v *yamldoc.Value, kinds ...string) (ref.Ref, error) {
	kind, name, ok := strings.Cut(v.Text, "/")
	if v.Kind != yamldoc.Scalar || !ok {
		example := append(kinds, seam.KindPod)[0]
		return ref.Ref{}, v.Errorf("want KIND/NAME, such as %s/a, not %s", example, v)
	}
	k := p.Kinds[kind]
	switch {
	case k == nil:
		return ref.Ref{}, v.Errorf("unknown kind %q%s", kind, hint(kind, p.KindNames()))
	case len(kinds) > 0 && !slices.Contains(kinds, kind):
		return ref.Ref{}, v.Errorf("want a %s here, not %s", strings.Join(kinds, " or a "), v.Text)
	case k.Only != "" && name != k.Only:
		return ref.Ref{}, v.Errorf("unknown object %s: the only one is %s/%s", v.Text, kind, k.Only)
	}
	return ref.Ref{Kind: kind, Name: name}, checkName(v, name)
}

// object is like ref, for an object that should have been created.
func (p *parser) object(v *yamldoc.Value, kinds ...string) (ref.Ref, error) {
	// Where only one kind will do, its bare name says the same.
	if len(kinds) == 1 && v.Kind == yamldoc.Scalar && !strings.Contains(v.Text, "/") {
		full := *v
		full.Text = kinds[0] + "/" + v.Text
		v = &full
	}
	object, err := p.ref(v, kinds...)
	if err != nil || p.Kinds[object.Kind].Derived {
		return object, err
	}
	return object, p.names.use(v, object)
}

func (p *parser) process(v *yamldoc.Value) (ref.Ref, error) {
	process := ref.Parse(v.Text)
	switch {
	case len(p.agents) > 0 && process.Kind != ref.KindCNI:
		return p.realProcess(v)
	case v.Kind != yamldoc.Scalar || !process.IsProcess() || process.String() != v.Text || process.Name == "" && process != ref.Operator:
		return process, v.Errorf("%s is not a process: want operator, agent/NODE or cni/POD", v)
	case process.Kind == ref.KindAgent:
		p.names.useLater(v, ref.Node(process.Name))
	case process.Kind == ref.KindCNI:
		p.names.useLater(v, ref.Pod(process.Name))
	}
	return process, nil
}

// address checks a sim.Address.
func (p *parser) address(v *yamldoc.Value) error {
	if addr, err := netip.ParseAddr(v.Text); err == nil && addr.Zone() == "" || v.Text == kernel.Internet {
		return nil
	}
	prefix, name, _ := strings.Cut(v.Text, "/")
	if form, ok := p.Addresses[prefix]; ok {
		return p.names.use(v, ref.Ref{Kind: form.Kind, Name: name})
	}
	if prefix == seam.KindPod || prefix == seam.KindNode {
		_, err := p.object(v)
		return err
	}
	return v.Errorf("%s is not an address: want an IP address, pod/NAME, node/NAME or internet", v)
}

// hint suggests a near name, or else lists them all.
func hint(word string, known []string) string {
	if near := yamldoc.Suggest(word, known); near != "" {
		return near
	}
	return " (known: " + strings.Join(known, ", ") + ")"
}

func oneOf(v *yamldoc.Value, what string, known []string) error {
	if v.Kind == yamldoc.Scalar && slices.Contains(known, v.Text) {
		return nil
	}
	return v.Errorf("unknown %s %q%s", what, v.Text, hint(v.Text, known))
}

func allOf(v *yamldoc.Value, what string, known []string) error {
	for _, item := range items(v) {
		if err := oneOf(item, what, known); err != nil {
			return err
		}
	}
	return nil
}

// reason is like oneOf, where a known name that ends in a slash is a prefix.
func reason(v *yamldoc.Value, what string, known []string) error {
	for _, k := range known {
		if strings.HasSuffix(k, "/") && strings.HasPrefix(v.Text, k) && v.Text != k || v.Text == k && !strings.HasSuffix(k, "/") {
			return nil
		}
	}
	return v.Errorf("unknown %s %q%s", what, v.Text, yamldoc.Suggest(v.Text, known))
}

// items reads a list, where anything else is a list of one.
func items(v *yamldoc.Value) []*yamldoc.Value {
	switch {
	case !given(v):
		return nil
	case v.Kind == yamldoc.List:
		return v.Items
	}
	return []*yamldoc.Value{v}
}
