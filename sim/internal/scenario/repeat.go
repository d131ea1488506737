package scenario

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// Repeat holds the options of repeat, which is unrolled and so is no Action.
type Repeat struct {
	Steps *yamldoc.Value `yaml:"steps,required"`
	As    string         `yaml:"as" help:"The name that stands for the round: i if not given."`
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
		for _, name := range variable.FindAllString(v.Text, -1) {
			// The verb exec fills in the internet's address.
			if name != "${"+kernel.Internet+"}" {
				return v.Errorf("%s is not the round of any repeat around this step", name)
			}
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
		before := p.file
		p.bindings = append(p.bindings, binding{options.As, strconv.Itoa(round)})
		parsed, err := p.steps(options.Steps)
		if err != nil {
			return nil, err
		}
		p.bindings = p.bindings[:len(p.bindings)-1]
		steps = append(steps, parsed...)

		// No later round is smaller, so a file that is too large is refused now.
		if err := p.file.plus(count-round, p.file.plus(-1, before)).checkFile(subject); err != nil {
			return nil, err
		}
	}
	return steps, nil
}
