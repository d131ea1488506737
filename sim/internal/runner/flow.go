package runner

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/netchurn/netchurn/internal/lab/probe"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario"
)

// leg is one direction of a conversation.
type leg struct {
	// from is pod/NAME or internet.
	from string
	to   sim.Address
	send probe.Send
}

// flow is a named flow. It has no way back until something is delivered.
type flow struct {
	out, back leg
}

func sender(o *scenario.Send) string {
	if o.From == "" {
		return kernel.Internet
	}
	return "pod/" + o.From
}

// resume plans a later send on the flow, from either end.
func (r *Run) resume(f *flow, o *scenario.Send) (leg, error) {
	l := f.out
	if sender(o) != l.from {
		l = f.back
	}
	switch s := l.send; {
	case l.from == "":
		return l, fmt.Errorf("flow %s has not reached %s", o.Flow, sender(o))
	case l.from != sender(o):
		return l, fmt.Errorf("flow %s runs between %s and %s", o.Flow, f.out.from, f.back.from)
	case cmp.Or(o.Protocol, s.Protocol) != s.Protocol, cmp.Or(o.Family, familyOf(s.To)) != familyOf(s.To),
		cmp.Or(o.SrcPort, s.SrcPort) != s.SrcPort, cmp.Or(o.Port, s.Port) != s.Port:
		return l, fmt.Errorf("flow %s is %s over IPv%d, from port %d to port %d", o.Flow, s.Protocol, familyOf(s.To), s.SrcPort, s.Port)
	}
	l.send.Size, l.send.Reply, l.send.Close = o.Size, o.Reply, o.Close
	if o.To == "" || o.To == l.to {
		return l, nil
	}
	to, err := r.Resolve(o.To, familyOf(l.send.To))
	if err != nil {
		return l, err
	}
	// Only the socket that opened a flow of datagrams is free to turn elsewhere.
	if to != l.send.To && (l.send.Protocol == probe.TCP || l.from != f.out.from) {
		return l, fmt.Errorf("flow %s leads from %s to %s, not to %s", o.Flow, l.from, l.send.To, o.To)
	}
	l.to, l.send.To = o.To, to
	return l, nil
}

// follow keeps a named flow up to date with a send on it.
func (r *Run) follow(l leg, fate *kernel.Fate) {
	s := l.send
	f := r.traffic.flows[s.Flow]
	if s.Flow == "" || s.Close {
		delete(r.traffic.flows, s.Flow)
		return
	}
	if f == nil {
		f = &flow{out: l}
		r.traffic.flows[s.Flow] = f
	}
	if l.from != f.out.from {
		return
	}
	if f.out = l; fate.Delivered && (fate.Place == kernel.Internet || strings.HasPrefix(fate.Place, "pod/")) {
		// The way back leads to the source that the receiver saw, which NAT may have chosen.
		f.back = leg{from: fate.Place, to: sim.Address(l.from), send: probe.Send{
			To: fate.Src.Addr(), Protocol: s.Protocol, Port: fate.Src.Port(), SrcPort: cmp.Or(s.ArrivalPort, s.Port), Flow: s.Flow,
		}}
	}
}
