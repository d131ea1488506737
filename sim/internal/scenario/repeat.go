package scenario

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// Repeat holds the options of repeat, which is unrolled and so is no Action.
type Repeat struct {
	Steps *yamldoc.Value `yaml:"steps,required"`
	As    string         `yaml:"as" help:"The name that stands for the round: i if not given."`
}

// extent is how much a scenario holds, with every repeat unrolled.
type extent struct {
	steps, bytes int
	clock        time.Duration
}

func (e extent) check(at *yamldoc.Value) error {
	const day = 24 * time.Hour
	switch {
	case e.steps > MaxSteps:
		return at.Errorf("more than %d steps, with every repeat unrolled: that is the limit", MaxSteps)
	case e.bytes > MaxUnrolledSize:
		return at.Errorf("more than %d MiB of steps, with every repeat and alias written out: that is the limit", MaxUnrolledSize>>20)
	case e.clock > MaxTotalAdvance:
		return at.Errorf("the clock advances by more than %d days in all: that is the limit", MaxTotalAdvance/day)
	}
	return nil
}

// bind fills in the rounds of the repeats around v.
func (p *parser) bind(v *yamldoc.Value) (*yamldoc.Value, error) {
	for _, b := range slices.Backward(p.bindings) {
		v = v.Replace("${"+b.name+"}", b.value)
	}
	return v, unbound(v)
}

var variable = regexp.MustCompile(`\$\{\w+\}`)

func unbound(v *yamldoc.Value) error {
	if strings.Contains(v.Text, "${") {
		if name := variable.FindString(v.Text); name != "" {
			return v.Errorf("%s is not the round of any repeat around this step", name)
		}
	}
	for _, item := range v.Items {
		if err := unbound(item); err != nil {
			return err
		}
	}
	for _, e := range v.Entries {
		if err := unbound(e.Value); err != nil {
			return err
		}
	}
	return nil
}

func (p *parser) repeat(v *yamldoc.Value) (steps []Step, err error) {
	options := Repeat{As: "i"}
	if err := yamldoc.Decode(v.Without("repeat"), &options); err != nil {
		return nil, err
	}
	subject, err := p.bind(v.Get("repeat"))
	if err != nil {
		return nil, err
	}
	var count int
	if err := yamldoc.Decode(subject, &count); err != nil {
		return nil, err
	}
	switch list := options.Steps; {
	case count < 1:
		return nil, subject.Errorf("repeat takes a count of 1 or more, not %d", count)
	case count > MaxSteps:
		return nil, subject.Errorf("%d rounds give more than %d steps: that is the limit", count, MaxSteps)
	case list.Kind == yamldoc.List && len(list.Items) == 0:
		return nil, list.Errorf("nothing to repeat")
	}
	for round := 1; round <= count; round++ {
		before := p.extent
		p.bindings = append(p.bindings, binding{options.As, strconv.Itoa(round)})
		parsed, err := p.steps(options.Steps)
		if err != nil {
			return nil, err
		}
		p.bindings = p.bindings[:len(p.bindings)-1]
		steps = append(steps, parsed...)

		// No later round is smaller, so a file that is too large is refused now.
		projected := p.extent
		projected.steps += (count - round) * (p.extent.steps - before.steps)
		projected.bytes += (count - round) * (p.extent.bytes - before.bytes)
		if err := projected.check(subject); err != nil {
			return nil, err
		}
	}
	return steps, nil
}
