package explore

import (
	"fmt"
	"iter"
	"slices"
	"strconv"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// objects returns the KIND/NAME of all that a story creates, in order.
func (st story) objects() (refs []string) {
	for _, node := range st.nodes {
		refs = append(refs, "node/"+node)
	}
	for _, step := range flat(st.steps) {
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

func (st story) rewrite(f func(key, text string) string) story {
	st.steps = rewrite(yamldoc.NewList(st.steps...), "", f).Items
	return st
}

// refOf returns the object that a scalar names, in any of the ways to name one.
func refOf(key, text string) string {
	switch class, name := classOf(text), nameOf(text); {
	case name == "":
		return key + "/" + text
	case class == "agent":
		return "node/" + name
	case class == "cni":
		return "pod/" + name
	}
	return text
}

// rename gives objects, known by KIND/NAME, new names.
func (st story) rename(names map[string]string) story {
	f := func(key, text string) string {
		name, ok := names[refOf(key, text)]
		switch {
		case !ok:
			return text
		case nameOf(text) == "":
			return name
		}
		return classOf(text) + "/" + name
	}
	nodes := st.nodes
	st.nodes = nil
	for _, node := range nodes {
		include(&st.nodes, f(seam.KindNode, node))
	}
	return st.rewrite(f)
}

// without takes out the steps that name one of the objects, and then those that
// name what those steps created.
func without(steps []*yamldoc.Value, gone map[string]bool) (kept []*yamldoc.Value) {
	for _, step := range steps {
		if verbOf(step) == "together" {
			if inner := without(step.Entries[0].Value.Items, gone); len(inner) > 0 {
				kept = append(kept, step.With("together", yamldoc.NewList(inner...)))
			}
			continue
		}
		names := false
		rewrite(step, "", func(key, text string) string {
			names = names || gone[refOf(key, text)]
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
func (st story) renumber(nth int) story {
	const most = 32
	moved := map[string]string{}
	for n := nth + 1; n < most; n++ {
		for _, format := range []string{"198.18.0.%d", "198.19.0.%d", "2001:db8::%x"} {
			moved[fmt.Sprintf(format, n)] = fmt.Sprintf(format, n-1)
		}
	}
	return st.rewrite(func(_, text string) string {
		if to, ok := moved[text]; ok {
			return to
		}
		return text
	})
}

// renumbered yields a story that has lost a node, as it is and then with the
// addresses that it names following the nodes that they meant.
func renumbered(st story, yield func(story) bool) bool {
	machines := len(st.nodes)
	for _, step := range flat(st.steps) {
		if verbOf(step) == "create" && classOf(subjectOf(step)) == seam.KindNode {
			machines++
		}
	}
	for nth := machines + 1; nth > 0; nth-- {
		if !yield(st.renumber(nth)) {
			return false
		}
	}
	return yield(st)
}

// dropObjects takes out an object with all that depends on it.
func dropObjects(st story) iter.Seq[story] {
	return func(yield func(story) bool) {
		for _, ref := range slices.Backward(st.objects()) {
			less := st.with(without(st.steps, map[string]bool{ref: true}))
			if classOf(ref) != seam.KindNode {
				if !yield(less) {
					return
				}
				continue
			}
			less.nodes = slices.DeleteFunc(slices.Clone(st.nodes), func(node string) bool { return node == nameOf(ref) })
			if !renumbered(less, yield) {
				return
			}
		}
	}
}

// mergeObjects lets an earlier object play the part of a later one of its kind.
func mergeObjects(st story) iter.Seq[story] {
	return func(yield func(story) bool) {
		refs := st.objects()
		for j, later := range slices.Backward(refs) {
			less := st
			if i := slices.IndexFunc(st.steps, func(s *yamldoc.Value) bool { return verbOf(s) == "create" && subjectOf(s) == later }); i >= 0 {
				less = st.splice(i, i+1)
			} else if j >= len(st.nodes) {
				continue
			}
			for _, earlier := range refs[:j] {
				if classOf(earlier) == classOf(later) && !yield(less.rename(map[string]string{later: nameOf(earlier)})) {
					return
				}
			}
		}
	}
}

// hoistNodes has a node there from the start, in place of the step that creates it.
func hoistNodes(st story) iter.Seq[story] {
	return func(yield func(story) bool) {
		for i, step := range st.steps {
			name := nameOf(subjectOf(step))
			if verbOf(step) != "create" || classOf(subjectOf(step)) != seam.KindNode || slices.Contains(st.nodes, name) {
				continue
			}
			less := st.splice(i, i+1)
			if less.nodes = append(slices.Clone(st.nodes), name); !yield(less) {
				return
			}
		}
	}
}

// foldUpdates creates an object as its first update would leave it.
func foldUpdates(st story) iter.Seq[story] {
	return func(yield func(story) bool) {
		for j, update := range st.steps {
			if verbOf(update) != "update" {
				continue
			}
			for i, create := range slices.Backward(st.steps[:j]) {
				if subjectOf(create) != subjectOf(update) {
					continue
				}
				folded := yamldoc.Merge(create, update.Without("update"))
				if verbOf(create) == "create" && !yield(st.splice(j, j+1).splice(i, i+1, folded)) {
					return
				}
				break
			}
		}
	}
}

// tidyNames names the nodes and pods of a generated story in their order of appearance.
func tidyNames(st story) iter.Seq[story] {
	return func(yield func(story) bool) {
		names, count := map[string]string{}, map[string]int{}
		for _, ref := range st.objects() {
			switch kind := classOf(ref); kind {
			case seam.KindNode:
				names[ref] = string(rune('a' + count[kind]))
			case seam.KindPod:
				names[ref] = "p" + strconv.Itoa(count[kind]+1)
			}
			count[classOf(ref)]++
		}
		if st.file == "" {
			yield(st.rename(names))
		}
	}
}
