package usercni

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
	"github.com/netchurn/netchurn/sim/internal/systems/plain"
)

// placeholders holds what each placeholder stands for on one node.
type placeholders map[string]string

var (
	placeholder = regexp.MustCompile(`\$\{\w+\}`)
	// sampleNode stands for every node when a file is read.
	sampleNode = placeholdersOf("a", 1, seam.NodeRanges{})
)

func placeholdersOf(node string, number int, ranges seam.NodeRanges) placeholders {
	ipv4, ipv6 := plain.PodCIDRs(number, ranges)
	return placeholders{"${node}": node, "${number}": strconv.Itoa(number), "${podCIDR}": ipv4.String(), "${podCIDRv6}": ipv6.String()}
}

// check refuses a text with a placeholder that is not one of these.
func (p placeholders) check(text string) error {
	for _, name := range placeholder.FindAllString(text, -1) {
		if _, known := p[name]; !known {
			return errors.New(yamldoc.Unknown("placeholder", name, slices.Sorted(maps.Keys(p))))
		}
	}
	return nil
}

func (p placeholders) fill(text string) string {
	return placeholder.ReplaceAllStringFunc(text, func(name string) string { return p[name] })
}
