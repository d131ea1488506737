package explore

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// objects returns all that a draft creates, in order.
func (d draft) objects() (refs []ref.Ref) {
	for _, node := range d.nodes {
		refs = append(refs, ref.Node(node))
	}
	for _, step := range flat(d.steps) {
		if verbOf(step) == "create" {
			include(&refs, subjectOf(step))
		}
	}
	return refs
}

// rewrite returns v with f applied to each scalar, and the key that it is under.
func rewrite(v *yamldoc.Value, key string, f func(key, text string) string) *yamldoc.Value {
	out := *v
	if v.Kind == yamldoc.Scalar {
		out.Text = f(key, v.Text)
	}
	out.Items, out.Entries = slices.Clone(v.Items), slices.Clone(v.Entries)
	for i, item := range v.Items {
		out.Items[i] = rewrite(item, key, f)
	}
	for i, e := range v.Entries {
		out.Entries[i].Value = rewrite(e.Value, e.Key, f)
	}
	return &out
}

func (d draft) rewrite(f func(key, text string) string) draft {
	d.steps = rewrite(yamldoc.NewList(d.steps...), "", f).Items
	return d
}

// refOf returns the object that a scalar names, in any of the ways to name one.
func (d draft) refOf(key, text string) ref.Ref {
	r := ref.Parse(text)
	switch {
	case r.Name == "":
		return ref.Ref{Kind: key, Name: text}
	case r.Kind == ref.KindAgent, d.agents.Named(r.Kind) != nil:
		return ref.Node(r.Name)
	case r.Kind == ref.KindCNI:
		return ref.Pod(r.Name)
	}
	return r
}

// rename gives objects new names, wherever the draft names them.
func (d draft) rename(names map[ref.Ref]string) draft {
	f := func(key, text string) string {
		name, ok := names[d.refOf(key, text)]
		if old := ref.Parse(text); ok && old.Name != "" {
			return ref.Ref{Kind: old.Kind, Name: name}.String()
		}
		return cmp.Or(name, text)
	}
	nodes := d.nodes
	d.nodes = nil
	for _, node := range nodes {
		include(&d.nodes, f(seam.KindNode, node))
	}
	return d.rewrite(f)
}

// without takes out the steps that name one of the objects, and then those that
// name what those steps created.
func (d draft) without(steps []*yamldoc.Value, gone map[ref.Ref]bool) (kept []*yamldoc.Value) {
	for _, step := range steps {
		if verbOf(step) == "together" {
			if inner := d.without(step.Entries[0].Value.Items, gone); len(inner) > 0 {
				kept = append(kept, step.With("together", yamldoc.NewList(inner...)))
			}
			continue
		}
		names := false
		rewrite(step, "", func(key, text string) string {
			names = names || gone[d.refOf(key, text)]
			return text
		})
		if !names {
			kept = append(kept, step)
		} else if verbOf(step) == "create" {
			gone[subjectOf(step)] = true
		}
	}
	return kept
}

// renumber moves the default addresses of every node after the nth down by one,
// as happens to those nodes when the nth is taken out.
func (d draft) renumber(nth int) draft {
	const most = 32
	moved := map[string]string{}
	for n := nth + 1; n < most; n++ {
		for _, format := range []string{"198.18.0.%d", "198.19.0.%d", "2001:db8::%x"} {
			moved[fmt.Sprintf(format, n)] = fmt.Sprintf(format, n-1)
		}
	}
	return d.rewrite(func(_, text string) string { return cmp.Or(moved[text], text) })
}

// dropObjects takes out an object with all that depends on it. Later nodes then get other
// default addresses, so it also proposes drafts in which the addresses follow them.
func dropObjects(d draft, propose proposer) {
	for _, object := range slices.Backward(d.objects()) {
		less := d.with(d.without(d.steps, map[ref.Ref]bool{object: true}))
		if object.Kind == ref.KindNode {
			less.nodes = slices.DeleteFunc(slices.Clone(d.nodes), func(node string) bool { return node == object.Name })
			created := slices.DeleteFunc(flat(less.steps), func(step *yamldoc.Value) bool { return !creates(step, ref.KindNode) })
			for nth := len(less.nodes) + len(created) + 1; nth > 0; nth-- {
				propose(less.renumber(nth))
			}
		}
		if !propose(less) {
			return
		}
	}
}

// mergeObjects uses an earlier object in place of a later one of its kind.
func mergeObjects(d draft, propose proposer) {
	refs := d.objects()
	for j, later := range slices.Backward(refs) {
		less := d
		if i := slices.IndexFunc(d.steps, func(s *yamldoc.Value) bool { return verbOf(s) == "create" && subjectOf(s) == later }); i >= 0 {
			less = d.splice(i, i+1)
		} else if j >= len(d.nodes) {
			continue
		}
		for _, earlier := range refs[:j] {
			if earlier.Kind == later.Kind && !propose(less.rename(map[ref.Ref]string{later: earlier.Name})) {
				return
			}
		}
	}
}

// hoistNodes has a node there from the start, in place of the step that creates it.
func hoistNodes(d draft, propose proposer) {
	for i, step := range d.steps {
		if name := subjectOf(step).Name; creates(step, ref.KindNode) && !slices.Contains(d.nodes, name) {
			less := d.splice(i, i+1)
			less.nodes = append(slices.Clone(d.nodes), name)
			propose(less)
		}
	}
}

// foldUpdates creates an object as its first update would leave it.
func foldUpdates(d draft, propose proposer) {
	for j, update := range d.steps {
		if verbOf(update) != "update" {
			continue
		}
		i := d.lastBefore(j, func(step *yamldoc.Value) bool { return subjectOf(step) == subjectOf(update) })
		if i >= 0 && verbOf(d.steps[i]) == "create" {
			propose(d.splice(j, j+1).splice(i, i+1, yamldoc.Merge(d.steps[i], update.Without("update"))))
		}
	}
}

// tidyNames names the nodes and pods of a generated draft in their order of appearance.
func tidyNames(d draft, propose proposer) {
	names, count := map[ref.Ref]string{}, map[string]int{}
	for _, object := range d.objects() {
		switch object.Kind {
		case ref.KindNode:
			names[object] = string(rune('a' + count[object.Kind]))
		case ref.KindPod:
			names[object] = "p" + strconv.Itoa(count[object.Kind]+1)
		}
		count[object.Kind]++
	}
	if d.file == "" {
		propose(d.rename(names))
	}
}
