package scenario

import (
	"errors"
	"reflect"
	"strings"

	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// These are implemented by the options of verbs, for what only the whole file can tell.
type (
	addressNamer  interface{ NamedAddresses() []sim.Address }
	featureNeeder interface{ NeededFeatures() []string }
	// packetChecker is a verb that looks at the last packet.
	packetChecker interface{ ChecksLastPacket() }
)

func (p *parser) custom(verb sim.Verb, subject, options *yamldoc.Value) (Action, error) {
	if len(verb.Subjects) > 0 {
		if _, err := p.ref(subject, verb.Subjects...); err != nil {
			return nil, err
		}
		if _, err := p.object(subject); err != nil {
			return nil, err
		}
	}
	c := &Custom{Verb: verb, Subject: subject.Text, Options: reflect.New(verb.Options)}
	if err := yamldoc.Decode(options, c.Options.Interface()); err != nil {
		return nil, err
	}
	// Unless a verb says which of its options are expectations, any may be one.
	if !yamldoc.HasAssertions(verb.Options) {
		if err := yamldoc.NoBlanks(options); err != nil {
			return nil, err
		}
	}
	if err := validate(c.Options, p.settings, options); err != nil {
		return nil, err
	}
	if _, ok := reflect.TypeAssert[packetChecker](c.Options); ok && p.names != nil && !p.sent {
		return nil, options.Errorf("no earlier step sends a packet: %s follows a send or an inject", verb.Name)
	}
	if namer, ok := reflect.TypeAssert[addressNamer](c.Options); ok {
		for _, address := range namer.NamedAddresses() {
			at, _ := placeOfText(options, string(address))
			if err := p.address(&yamldoc.Value{Kind: yamldoc.Scalar, Pos: at, Text: string(address)}); err != nil {
				return nil, err
			}
		}
	}
	return c, nil
}

// placeOfText returns the place of the first scalar that contains the text, or else that of v.
func placeOfText(v *yamldoc.Value, text string) (_ yamldoc.Pos, found bool) {
	for _, item := range v.Items {
		if at, found := placeOfText(item, text); found {
			return at, true
		}
	}
	for _, e := range v.Entries {
		if at, found := placeOfText(e.Value, text); found {
			return at, true
		}
	}
	return v.Pos, strings.Contains(v.Text, text)
}

// validate calls a sim.Validator, and puts an error that has no place at v.
func validate(ptr reflect.Value, settings sim.Settings, v *yamldoc.Value) error {
	validator, ok := reflect.TypeAssert[sim.Validator](ptr)
	if !ok {
		return nil
	}
	err := validator.Validate(settings)
	if _, placed := errors.AsType[*yamldoc.Error](err); err == nil || placed {
		return err
	}
	return v.Errorf("%s", strings.TrimSpace(err.Error()))
}
