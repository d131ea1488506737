package explore

import (
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// eachStep makes an edit that changes one step at a time, also inside a together.
func eachStep(st story, simpler func(step *yamldoc.Value) []*yamldoc.Value) iter.Seq[story] {
	var variants func(step *yamldoc.Value) []*yamldoc.Value
	variants = func(step *yamldoc.Value) (all []*yamldoc.Value) {
		if verbOf(step) != "together" {
			return simpler(step)
		}
		inner := story{steps: step.Entries[0].Value.Items}
		for i, item := range inner.steps {
			for _, variant := range variants(item) {
				all = append(all, step.With("together", yamldoc.NewList(inner.splice(i, i+1, variant).steps...)))
			}
		}
		return all
	}
	return func(yield func(story) bool) {
		for i, step := range st.steps {
			for _, variant := range variants(step) {
				if !yield(st.splice(i, i+1, variant)) {
					return
				}
			}
		}
	}
}

// lesser returns v less one key or item, at any depth.
func lesser(v *yamldoc.Value) (all []*yamldoc.Value) {
	if v == nil {
		return nil
	}
	for _, e := range v.Entries {
		all = append(all, v.Without(e.Key))
		for _, less := range lesser(e.Value) {
			all = append(all, v.With(e.Key, less))
		}
	}
	for i, item := range v.Items {
		before, after := v.Items[:i], v.Items[i+1:]
		if len(v.Items) > 1 {
			all = append(all, yamldoc.NewList(slices.Concat(before, after)...))
		}
		for _, less := range lesser(item) {
			all = append(all, yamldoc.NewList(slices.Concat(before, []*yamldoc.Value{less}, after)...))
		}
	}
	return all
}

func dropOptions(st story) iter.Seq[story] {
	return eachStep(st, func(step *yamldoc.Value) []*yamldoc.Value {
		return slices.DeleteFunc(lesser(step), func(less *yamldoc.Value) bool {
			// Without its expect, a step would expect success.
			return less.Get(verbOf(step)) == nil || less.Get("expect") != step.Get("expect")
		})
	})
}

func dropSettings(st story) iter.Seq[story] {
	return func(yield func(story) bool) {
		for _, less := range lesser(st.settings) {
			simpler := st
			if simpler.settings = less; !yield(simpler) {
				return
			}
		}
	}
}

func lowerNumbers(st story) iter.Seq[story] {
	return eachStep(st, func(step *yamldoc.Value) (all []*yamldoc.Value) {
		if by, err := time.ParseDuration(subjectOf(step)); err == nil && verbOf(step) == "advance" {
			for _, text := range []string{"1s", "1m", "5m"} {
				if shorter, _ := time.ParseDuration(text); shorter < by {
					all = append(all, newStep("advance", text))
				}
			}
		}
		for _, e := range step.Entries {
			if n, _ := strconv.Atoi(e.Value.Text); n > 2 && slices.Contains([]string{"nth", "times", "count"}, e.Key) {
				all = append(all, step.With(e.Key, yamldoc.Text(strconv.Itoa(n/2+1))), step.With(e.Key, yamldoc.Text(strconv.Itoa(n-1))))
			}
		}
		return all
	})
}

// plainerVerbs replaces a trouble with a simpler one, so that one cause tends to
// end as one story.
func plainerVerbs(st story) iter.Seq[story] {
	return eachStep(st, func(step *yamldoc.Value) []*yamldoc.Value {
		switch subject := subjectOf(step); verbOf(step) {
		case "crash", "pause":
			return []*yamldoc.Value{newStep("restart", subject), newStep("stop", subject), newStep("hold", subject)}
		case "reboot":
			return []*yamldoc.Value{newStep("restart", "agent/"+nameOf(subject))}
		case "stop", "start":
			return []*yamldoc.Value{newStep("restart", subject)}
		}
		return nil
	})
}
