package explore

import (
	"slices"
	"strconv"
	"time"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// eachStep proposes drafts in which one step is simpler, also inside a together.
func eachStep(d draft, propose proposer, simpler func(step *yamldoc.Value) []*yamldoc.Value) {
	for i, step := range d.steps {
		if verbOf(step) == "together" {
			eachStep(draft{steps: step.Entries[0].Value.Items}, func(inner draft) bool {
				return propose(d.splice(i, i+1, step.With("together", yamldoc.NewList(inner.steps...))))
			}, simpler)
			continue
		}
		for _, variant := range simpler(step) {
			if !propose(d.splice(i, i+1, variant)) {
				return
			}
		}
	}
}

// withOneLess returns v less one key or item, at any depth.
func withOneLess(v *yamldoc.Value) (all []*yamldoc.Value) {
	if v == nil {
		return nil
	}
	for _, e := range v.Entries {
		all = append(all, v.Without(e.Key))
		for _, less := range withOneLess(e.Value) {
			all = append(all, v.With(e.Key, less))
		}
	}
	for i, item := range v.Items {
		before, after := v.Items[:i], v.Items[i+1:]
		if len(v.Items) > 1 {
			all = append(all, yamldoc.NewList(slices.Concat(before, after)...))
		}
		for _, less := range withOneLess(item) {
			all = append(all, yamldoc.NewList(slices.Concat(before, []*yamldoc.Value{less}, after)...))
		}
	}
	return all
}

func dropOptions(d draft, propose proposer) {
	eachStep(d, propose, func(step *yamldoc.Value) []*yamldoc.Value {
		return slices.DeleteFunc(withOneLess(step), func(less *yamldoc.Value) bool {
			// Without its expect, a step would expect success.
			return less.Get(verbOf(step)) == nil || less.Get("expect") != step.Get("expect")
		})
	})
}

// dropSettings takes out a setting, or one of the limits. It leaves the parts of any other
// together: with a folder less in the path of its plugins, a cluster runs other programs.
// A story that tampers loses only limits. Another setting may switch on what keeps that
// table, and without that it would fail on correct code too.
func dropSettings(d draft, propose proposer) {
	settings := d.settings
	if settings == nil {
		return
	}
	tampers := slices.ContainsFunc(flat(d.steps), func(step *yamldoc.Value) bool { return verbOf(step) == "tamper" })
	for _, e := range settings.Entries {
		if tampers && e.Key != "limits" {
			continue
		}
		d.settings = settings.Without(e.Key)
		propose(d)
		if e.Key == "limits" {
			for _, limits := range withOneLess(e.Value) {
				d.settings = settings.With(e.Key, limits)
				propose(d)
			}
		}
	}
}

func lowerNumbers(d draft, propose proposer) {
	eachStep(d, propose, func(step *yamldoc.Value) (all []*yamldoc.Value) {
		if by, err := time.ParseDuration(step.Entries[0].Value.Text); err == nil && verbOf(step) == "advance" {
			for _, text := range []string{"1s", "1m", "5m"} {
				if shorter, _ := time.ParseDuration(text); shorter < by {
					all = append(all, step.With("advance", yamldoc.Text(text)))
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

// plainerVerbs replaces a disturbance with a simpler one, so that one cause tends to
// end as one draft.
func plainerVerbs(d draft, propose proposer) {
	eachStep(d, propose, func(step *yamldoc.Value) []*yamldoc.Value {
		switch subject := subjectOf(step); verbOf(step) {
		case "crash", "pause":
			return []*yamldoc.Value{newStep("restart", subject), newStep("stop", subject), newStep("hold", subject)}
		case "reboot":
			return []*yamldoc.Value{newStep("restart", ref.Agent(subject.Name))}
		case "stop", "start":
			return []*yamldoc.Value{newStep("restart", subject)}
		}
		return nil
	})
}
