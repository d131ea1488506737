package oracle

import (
	"fmt"
	"strings"

	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/packet"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// ecnName reads the two bits of the IP header.
func ecnName(bits uint8) string { return [...]string{"not-ect", "ect1", "ect0", "ce"}[bits&3] }

// Expect holds a packet to a step's expectation. With reply, the drop that is
// expected may be the answer's.
func (o *Oracle) Expect(e scenario.Expect, p *Packet, reply bool) error {
	if e.Any || o.invariantsOnly {
		if !p.Fate.Delivered || p.reply != nil && !p.reply.Fate.Delivered {
			o.excusePacket(p, excuse{name: excuseExpectAny, evidence: "the step accepts any fate"})
		}
		return nil
	}
	fate, got := p.Fate, o.describe(&p.Probe)
	if reply && fate.Delivered && (fate.Reply == nil || !fate.Reply.Delivered) {
		answer := p.Probe
		if answer.Fate = fate.Reply; answer.Fate == nil {
			answer.Fate = &kernel.Fate{}
		}
		fate, got = answer.Fate, got+", but the reply was "+o.describe(&answer)
	}
	f := &result.Failure{Symptom: result.SymptomExpect, Want: describeExpect(e), Got: got}
	switch {
	case !fate.Delivered && (!e.Drop || e.Keep != fate.Kept || !reasonMatches(e.Dropped+e.Kept, fate.Reason)):
		if fate.Reason != "" {
			f.Symptom = fate.Reason
		}
	case fate.Delivered && e.Drop:
	case e.Drop && lossMatches(e.Loss, fate):
		return nil
	case !e.Drop:
		seen, ok := o.deliveryMatches(e.Delivery, p)
		if ok {
			return nil
		}
		f.Got += seen
	}
	return o.blame(p, f, fate)
}

// Unsent is the verdict on a step whose packet lacks a sender or an address.
func (o *Oracle) Unsent(e scenario.Expect, why error) error {
	if e.Any || o.invariantsOnly {
		o.tally.NotTried++
		return nil
	}
	f := &result.Failure{Symptom: result.SymptomExpect, Want: describeExpect(e), Got: "nothing was sent: " + why.Error()}
	for _, p := range o.world.AllPods() {
		if _, pending := o.world.RunningPod(p.Name); pending != nil && strings.Contains(why.Error(), pending.Error()) {
			f.Objects = append(f.Objects, podAndNode(&p.Pod)...)
		}
	}
	return f
}

func reasonMatches(want, got string) bool { return want == "" || packet.ReasonCovers(want, got) }

func lossMatches(want scenario.Loss, f *kernel.Fate) bool {
	if want.At != "" && want.At != f.Place {
		return false
	}
	if want.ICMP == nil {
		return true
	}
	return f.ICMP != nil && matches(want.ICMP.Type, f.ICMP.Type) && matches(want.ICMP.Code, f.ICMP.Code)
}

func matches[T comparable](want *T, got T) bool { return want == nil || *want == got }

// deliveryMatches also tells what the receiver saw of the things that were asked about.
func (o *Oracle) deliveryMatches(want scenario.Delivery, p *Packet) (seen string, ok bool) {
	f := p.Fate
	ok = (want.Delivered == "" || want.Delivered == f.Place) && (want.Via == "" || want.Via == o.via(&p.Probe)) &&
		matches(want.SrcPort, f.Src.Port()) && matches(want.TTL, f.TTL) && (want.ECN == "" || want.ECN == ecnName(f.ECN))
	if want.Port != 0 {
		ok = ok && want.Port == f.Port
		seen += fmt.Sprintf(", on port %d", f.Port)
	}
	if want.Src != "" {
		src, err := o.world.Resolve(want.Src, world.Family(f.Src.Addr()))
		ok = ok && err == nil && src == f.Src.Addr()
		seen += ", src " + f.Src.Addr().String()
	}
	if want.SrcPort != nil {
		seen += fmt.Sprintf(", srcPort %d", f.Src.Port())
	}
	if want.TTL != nil {
		seen += fmt.Sprintf(", ttl %d", f.TTL)
	}
	if want.ECN != "" {
		seen += ", ecn " + ecnName(f.ECN)
	}
	return seen, ok
}

func describeExpect(e scenario.Expect) string {
	var b strings.Builder
	text := func(before, value string) {
		if value != "" {
			b.WriteString(before + value)
		}
	}
	if e.Drop {
		b.WriteString(map[bool]string{false: "dropped", true: "kept"}[e.Keep])
		text(" at ", e.At)
		text(": ", e.Dropped+e.Kept)
		if e.ICMP != nil {
			b.WriteString(", with ICMP")
			text(" type ", optional(e.ICMP.Type))
			text(" code ", optional(e.ICMP.Code))
		}
		return b.String()
	}
	b.WriteString("delivered")
	text(" to ", e.Delivered)
	if e.Port != 0 {
		text(" on port ", optional(&e.Port))
	}
	text(" via ", e.Via)
	text(", src ", string(e.Src))
	text(", srcPort ", optional(e.SrcPort))
	text(", ttl ", optional(e.TTL))
	text(", ecn ", e.ECN)
	return b.String()
}

func optional[T uint8 | uint16](value *T) string {
	if value == nil {
		return ""
	}
	return fmt.Sprint(*value)
}
