package scenario

import (
	"reflect"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/internal/lab/probe"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// Expect is the fate that a packet should have. The zero value means delivered.
type Expect struct {
	// Any accepts every fate, and a packet that could not be sent.
	Any bool
	// Drop means that the packet is not delivered. With Keep, it is not dropped either.
	Drop, Keep bool
	Delivery
	Loss
}

// Delivery holds the map form of an expected delivery.
type Delivery struct {
	Delivered string      `yaml:"delivered,asserts" help:"pod/NAME, internet, or the node/NAME that a packet is redirected to."`
	Via       string      `yaml:"via,asserts"`
	Src       sim.Address `yaml:"src,asserts"`
	SrcPort   *uint16     `yaml:"srcPort,asserts"`
	Port      uint16      `yaml:"port,asserts" min:"1" help:"The destination port as the receiver saw it."`
	TTL       *uint8      `yaml:"ttl,asserts"`
	ECN       string      `yaml:"ecn,asserts" enum:"not-ect|ect0|ect1|ce"`
}

// Loss holds the map form of an expected drop, or of a packet that the kernel keeps.
type Loss struct {
	Dropped string `yaml:"dropped,asserts" help:"The reason."`
	Kept    string `yaml:"kept,asserts" help:"Why the kernel keeps an injected packet."`
	At      string `yaml:"at,asserts" help:"node/NAME, pod/NAME, underlay or internet."`
	ICMP    *struct {
		Type *uint8 `yaml:"type,asserts"`
		Code *uint8 `yaml:"code,asserts"`
	} `yaml:"icmp,asserts"`
}

func (p *parser) expect(v *yamldoc.Value) (e Expect, err error) {
	if !given(v) {
		return e, nil
	}
	if v.IsEmptyCollection() {
		return e, yamldoc.Entry{Key: "expect", Pos: v.Pos, Value: v}.ChecksNothing()
	}
	if v.Kind != yamldoc.Map {
		e = Expect{Any: v.Text == Any, Drop: v.Text == "dropped" || v.Text == "kept", Keep: v.Text == "kept"}
		return e, oneOf(v, "expectation", Expectations())
	}
	if err := yamldoc.Decode(v, &e.Delivery, &e.Loss); err != nil {
		return e, err
	}
	e.Keep = v.Get("kept") != nil
	e.Drop = v.Get("dropped") != nil || e.Keep || e.Loss != Loss{}
	if e.Drop && (v.Get("delivered") != nil || e.Delivery != Delivery{}) || e.Keep && (v.Get("dropped") != nil || e.ICMP != nil) {
		return e, v.Errorf("a packet has one fate: dropped goes with at and icmp, kept with at, and delivered with via, src, srcPort, port, ttl and ecn")
	}
	for _, entry := range v.Entries {
		switch entry.Key {
		case "delivered":
			e.Delivered, err = p.place(entry.Value, seam.KindPod, seam.KindNode)
		case "at":
			e.At, err = p.place(entry.Value, seam.KindNode, seam.KindPod)
		case "via":
			err = oneOf(entry.Value, "way", p.Ways)
		case "src":
			err = p.address(entry.Value)
		case "dropped":
			err = p.dropReason(entry.Value)
		case "kept":
			err = oneOf(entry.Value, "reason to keep a packet", probe.KeptReasons())
		}
		if err != nil {
			return e, err
		}
	}
	return e, nil
}

// Expectations returns the values of expect that are one word.
func Expectations() []string { return []string{"delivered", "dropped", "kept", Any} }

// reasonChecker is a system's settings that know more of a drop reason than its prefix.
type reasonChecker interface {
	CheckReason(*yamldoc.Value) error
}

func (p *parser) dropReason(v *yamldoc.Value) error {
	if slices.Contains(probe.KeptReasons(), v.Text) {
		return v.Errorf("such a packet is not dropped: write kept: %s", v.Text)
	}
	for _, part := range p.settings.Parts {
		if checker, ok := reflect.TypeAssert[reasonChecker](part); ok {
			if err := checker.CheckReason(v); err != nil {
				return err
			}
		}
	}
	return reason(v, "drop reason", p.Reasons)
}

func (p *parser) place(v *yamldoc.Value, kinds ...string) (string, error) {
	if v.Text == kernel.Internet || v.Text == kernel.Underlay {
		return v.Text, nil
	}
	if !strings.Contains(v.Text, "/") {
		kinds = kinds[:1]
	}
	object, err := p.object(v, kinds...)
	return object.String(), err
}
