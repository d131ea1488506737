package xfrm

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"

	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/datapath/wire"
	"github.com/netchurn/netchurn/kernel"
)

const outerTTL = 64

// software is the user-space engine. It does for a marked packet what kernel
// XFRM would, and fails it with the same counters.
type software struct {
	tap      *tap
	receiver *receiver
	enabled  bool
	states   associations
	tunnels  map[PolicyKey]tunnel
	sealed   gopacket.SerializeBuffer
	// opened is the last packet that was decrypted.
	opened packet
}

func loadSoftware(m kernel.Machine) (*software, error) {
	t, err := openTap(m)
	if err != nil {
		return nil, err
	}
	r, err := openReceiver(m)
	if err != nil {
		return nil, errors.Join(err, t.close())
	}
	return &software{tap: t, receiver: r, states: associations{}, tunnels: map[PolicyKey]tunnel{}, sealed: gopacket.NewSerializeBuffer()}, nil
}

func (s *software) enable(on bool) error {
	if on == s.enabled {
		return nil
	}
	s.enabled = on
	return errors.Join(s.tap.divert(on), s.receiver.listen(on))
}

// TakesESP implements probing.ESPEngine.
func (s *software) TakesESP() bool { return s.enabled }

// Reset drops what is waiting. Node.Reset empties the tables.
func (s *software) Reset() error {
	return errors.Join(s.tap.drain(func(datapath.Mark, *packet) error { return nil }), s.receiver.drain(func(arrival) error { return nil }))
}

func (s *software) Close() error { return errors.Join(s.tap.close(), s.receiver.close()) }

func (s *software) Descriptors() []int { return []int{s.tap.fd, s.receiver.ipv4, s.receiver.ipv6} }

func (s *software) Pump(note func(kernel.Hop)) error {
	place := "node/" + s.tap.machine.Name()
	err := s.receiver.drain(func(a arrival) error { return s.input(a, kernel.Hop{Place: place, Point: "xfrm in"}, note) })
	if err != nil {
		return err
	}
	return s.tap.drain(func(mark datapath.Mark, p *packet) error {
		if mark.Direction() != datapath.MarkEncrypt {
			return nil // the node's own chatter
		}
		return s.output(mark, p, kernel.Hop{Place: place, Point: "xfrm out"}, note)
	})
}

func (s *software) output(mark datapath.Mark, inner *packet, hop kernel.Hop, note func(kernel.Hop)) error {
	policy := PolicyKey{mark.NodeID(), mark.Key()}
	want, ok := s.tunnels[policy]
	if !ok {
		// No policy, not even a block: the kernel would route it as it is.
		return s.tap.bypass(mark, inner)
	}
	key := policy.State(Out)
	hop.Rows = []kernel.RowRef{{Table: string(Policies), Key: policy.String()}, {Table: string(States), Key: key.String()}}
	state := s.states[key]
	if state == nil || state.tunnel() != want {
		hop.Dropped = OutNoStates
		note(hop)
		return nil
	}
	seq, err := state.takeSequence()
	if err != nil {
		hop.Dropped = OutStateSeqError
		note(hop)
		return nil
	}
	outer := &layers.IPv4{
		Version: 4, TOS: inner.tunnelClass(), Id: uint16(seq), Flags: inner.tunnelFlags(), TTL: outerTTL,
		Protocol: layers.IPProtocolESP, SrcIP: state.Src.AsSlice(), DstIP: state.Dst.AsSlice(),
	}
	esp := &wire.ESP{SPI: uint32(key.SPI), Seq: seq, IV: uint64(seq), NextHeader: inner.tunnelProtocol(), Key: state.key}
	if err := gopacket.SerializeLayers(s.sealed, gopacket.SerializeOptions{FixLengths: true}, outer, esp, gopacket.Payload(inner.data)); err != nil {
		return err
	}
	hop.Detail = fmt.Sprintf("SPI %d to %s", key.SPI, state.Dst)
	note(hop)
	err = sendRaw(s.tap.raw, s.sealed.Bytes(), state.Dst)
	// The kernel turns these down before there is a packet whose drop it could report.
	switch hop.Detail = ""; {
	case errors.Is(err, unix.EMSGSIZE):
		hop.Dropped = "kernel/PKT_TOO_BIG"
	case errors.Is(err, unix.ENETUNREACH), errors.Is(err, unix.EHOSTUNREACH):
		hop.Dropped = "kernel/IP_OUTNOROUTES"
	default:
		return err
	}
	note(hop)
	return nil
}

func (s *software) input(a arrival, hop kernel.Hop, note func(kernel.Hop)) error {
	var esp wire.ESP
	var inner []byte
	inner, hop.Dropped = s.open(a, &esp, &hop)
	note(hop)
	if hop.Dropped != "" {
		return nil
	}
	return s.tap.deliver(esp.NextHeader, inner)
}

// open makes the kernel's checks, in the kernel's order.
func (s *software) open(a arrival, esp *wire.ESP, hop *kernel.Hop) (inner []byte, dropped string) {
	if esp.DecodeFromBytes(a.esp, gopacket.NilDecodeFeedback) != nil {
		return nil, InHdrError
	}
	hop.Detail = fmt.Sprintf("SPI %d", esp.SPI)
	if esp.SPI > datapath.MaxKey || a.mark.Direction() != datapath.MarkDecrypt {
		return nil, InNoStates
	}
	key := StateKey{a.mark.NodeID(), uint8(esp.SPI), In}
	hop.Rows = []kernel.RowRef{{Table: string(States), Key: key.String()}}
	state := s.states[key]
	if state == nil || state.Dst != a.dst {
		return nil, InNoStates
	}
	if !state.window.fresh(esp.Seq) {
		return nil, InStateSeqError
	}
	inner, err := esp.Open(state.key)
	if err != nil || esp.NextHeader == layers.IPProtocolNoNextHeader {
		return nil, InStateProtoError
	}
	state.window.record(esp.Seq)
	// The kernel goes by the next header, and leaves the version to whoever reads the packet next.
	ipv6 := esp.NextHeader == layers.IPProtocolIPv6
	if !ipv6 && esp.NextHeader != layers.IPProtocolIPv4 || !s.opened.decodeAs(inner, ipv6) {
		return nil, InStateModeError
	}
	if a.congested {
		s.opened.markCongested()
	}
	return inner, ""
}
