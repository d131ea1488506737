package runner

import (
	"fmt"
	"strings"

	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim/internal/scenario"
)

// ecnName reads the two bits of the IP header.
func ecnName(bits uint8) string { return [...]string{"not-ect", "ect1", "ect0", "ce"}[bits&3] }

// expect holds a shot to a step's expectation. With reply, the drop that is
// expected may be the answer's.
func (r *Run) expect(e scenario.Expect, s *shot, reply bool) error {
	if e.Any || r.options.InvariantsOnly {
		return nil
	}
	fate, got := s.Fate, r.describe(&s.Probe)
	if reply && fate.Delivered && (fate.Reply == nil || !fate.Reply.Delivered) {
		answer := s.Probe
		if answer.Fate = fate.Reply; answer.Fate == nil {
			answer.Fate = &kernel.Fate{}
		}
		fate, got = answer.Fate, got+", but the reply was "+r.describe(&answer)
	}
	f := &Failure{Symptom: SymptomExpect, Want: describeExpect(e), Got: got}
	switch {
	case !fate.Delivered && (!e.Drop || e.Dropped != "" && e.Dropped != fate.Reason):
		if fate.Reason != "" {
			f.Symptom = fate.Reason
		}
	case fate.Delivered && e.Drop:
	case e.Drop && lossMatches(e.Loss, fate):
		return nil
	case !e.Drop:
		seen, ok := r.deliveryMatches(e.Delivery, s)
		if ok {
			return nil
		}
		f.Got += seen
	}
	return r.withPacket(f, s, fate)
}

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
func (r *Run) deliveryMatches(want scenario.Delivery, s *shot) (seen string, ok bool) {
	f := s.Fate
	ok = (want.Delivered == "" || want.Delivered == f.Place) && (want.Via == "" || want.Via == r.via(&s.Probe)) &&
		matches(want.SrcPort, f.Src.Port()) && matches(want.TTL, f.TTL) && (want.ECN == "" || want.ECN == ecnName(f.ECN))
	if want.Src != "" {
		src, err := r.Resolve(want.Src, familyOf(f.Src.Addr()))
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
		b.WriteString("dropped")
		text(" at ", e.At)
		text(": ", e.Dropped)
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
