// Package placeholder fills in names such as ${node} in the texts that a scenario gives
// to every node.
package placeholder

import (
	"errors"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strconv"

	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// Values holds what each placeholder stands for, by its whole spelling.
type Values map[string]string

var pattern = regexp.MustCompile(`\$\{\w+\}`)

// OfNode returns the placeholders that every text for a node has.
func OfNode(name string, number int, podCIDR, podCIDRv6 netip.Prefix) Values {
	return Values{"${node}": name, "${number}": strconv.Itoa(number), "${podCIDR}": podCIDR.String(), "${podCIDRv6}": podCIDRv6.String()}
}

// Unknown returns the placeholders of a text that are not among these.
func (v Values) Unknown(text string) []string {
	return slices.DeleteFunc(pattern.FindAllString(text, -1), func(name string) bool {
		_, known := v[name]
		return known
	})
}

// Names returns the placeholders, sorted.
func (v Values) Names() []string { return slices.Sorted(maps.Keys(v)) }

// Check refuses a text with a placeholder that is not among these.
func (v Values) Check(text string) error {
	if unknown := v.Unknown(text); len(unknown) > 0 {
		return errors.New(yamldoc.Unknown("placeholder", unknown[0], v.Names()))
	}
	return nil
}

// Fill leaves unknown placeholders as they are.
func (v Values) Fill(text string) string {
	return pattern.ReplaceAllStringFunc(text, func(name string) string {
		if value, known := v[name]; known {
			return value
		}
		return name
	})
}
