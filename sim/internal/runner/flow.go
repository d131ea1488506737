package runner

import (
	"cmp"
	"fmt"

	"github.com/netchurn/netchurn/internal/lab/probe"
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// leg is one direction of a conversation.
type leg struct {
	// from is a pod, a node or the internet. to is the address as the step wrote it.
	from, to ref.Ref
	send     probe.Send
}

// flow is a named flow. It has no way back until something is delivered.
type flow struct {
	out, back leg
}

// planOnFlow plans a later send on a flow, from either end.
func (s *sender) planOnFlow(f *flow, step *scenario.Send) (leg, error) {
	l := f.out
	if step.From != l.from {
		l = f.back
	}
	family := world.Family(l.send.To)
	switch was := l.send; {
	case l.from == ref.Ref{}:
		return l, fmt.Errorf("flow %s has not reached %s", step.Flow, step.From)
	case l.from != step.From:
		return l, fmt.Errorf("flow %s runs between %s and %s", step.Flow, f.out.from, f.back.from)
	case cmp.Or(step.Protocol, was.Protocol) != was.Protocol, cmp.Or(step.Family, family) != family,
		cmp.Or(step.SrcPort, was.SrcPort) != was.SrcPort, cmp.Or(step.Port, was.Port) != was.Port:
		return l, fmt.Errorf("flow %s is %s over IPv%d, from port %d to port %d", step.Flow, was.Protocol, family, was.SrcPort, was.Port)
	}
	l.send.Size, l.send.Reply, l.send.Close = step.Size, step.Reply, step.Close
	named := ref.Parse(string(step.To))
	if step.To == "" || named == l.to {
		return l, nil
	}
	to, err := s.world.Resolve(step.To, family)
	if err != nil {
		return l, err
	}
	// Only the socket that opened a flow of datagrams is free to turn elsewhere.
	if to != l.send.To && (l.send.Protocol == probe.TCP || l.from != f.out.from) {
		return l, fmt.Errorf("flow %s leads from %s to %s, not to %s", step.Flow, l.from, l.send.To, step.To)
	}
	l.to, l.send.To = named, to
	return l, nil
}

// updateFlow keeps a named flow up to date with a send on it.
func (s *sender) updateFlow(l leg, fate *kernel.Fate) {
	sent := l.send
	if sent.Flow == "" || sent.Close {
		delete(s.flows, sent.Flow)
		return
	}
	f := s.flows[sent.Flow]
	if f == nil {
		f = &flow{out: l}
		s.flows[sent.Flow] = f
	}
	if l.from != f.out.from {
		return
	}
	f.out = l
	if at := ref.Parse(fate.Place); fate.Delivered && (at == ref.Internet || at.Kind == ref.KindPod || at == l.to) {
		// The way back leads to the source that the receiver saw, which NAT may have chosen.
		f.back = leg{from: at, to: l.from, send: probe.Send{
			To: fate.Src.Addr(), Protocol: sent.Protocol, Port: fate.Src.Port(), SrcPort: cmp.Or(fate.Port, sent.Port), Flow: sent.Flow, Back: true,
		}}
	}
}
