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
	tap     *tap
	states  associations
	tunnels map[PolicyKey]tunnel
	sealed  gopacket.SerializeBuffer
	// opened is the last packet that was decrypted.
	opened packet
}

func loadSoftware(m kernel.Machine) (*software, error) {
	t, err := openTap(m)
	if err != nil {
		return nil, err
	}
	return &software{tap: t, states: associations{}, tunnels: map[PolicyKey]tunnel{}, sealed: gopacket.NewSerializeBuffer()}, nil
}

// Reset drops what is waiting. Node.Reset empties the tables.
func (s *software) Reset() error {
	return s.tap.drain(func(datapath.Mark, *packet) error { return nil })
}

func (s *software) Close() error { return s.tap.close() }

func (s *software) Descriptors() []int { return []int{s.tap.fd} }

func (s *software) Pump(note func(kernel.Hop)) error {
	place := "node/" + s.tap.machine.Name()
	return s.tap.drain(func(mark datapath.Mark, p *packet) error {
		switch mark.Direction() {
		case datapath.MarkEncrypt:
			return s.output(mark, p, kernel.Hop{Place: place, Point: "xfrm out"}, note)
		case datapath.MarkDecrypt:
			return s.input(mark, p, kernel.Hop{Place: place, Point: "xfrm in"}, note)
		default:
			return nil // the node's own chatter
		}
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

func (s *software) input(mark datapath.Mark, outer *packet, hop kernel.Hop, note func(kernel.Hop)) error {
	var inner *packet
	inner, hop.Dropped = s.open(mark.NodeID(), outer, &hop)
	note(hop)
	if hop.Dropped != "" {
		return nil
	}
	return s.tap.deliver(inner)
}

// open makes the kernel's checks, in the kernel's order.
func (s *software) open(id uint16, outer *packet, hop *kernel.Hop) (inner *packet, dropped string) {
	var esp wire.ESP
	if esp.DecodeFromBytes(outer.Payload, gopacket.NilDecodeFeedback) != nil {
		return nil, InHdrError
	}
	hop.Detail = fmt.Sprintf("SPI %d", esp.SPI)
	if esp.SPI > datapath.MaxKey {
		return nil, InNoStates
	}
	key := StateKey{id, uint8(esp.SPI), In}
	hop.Rows = []kernel.RowRef{{Table: string(States), Key: key.String()}}
	state := s.states[key]
	if state == nil || state.Dst != outer.dst() {
		return nil, InNoStates
	}
	if !state.window.fresh(esp.Seq) {
		return nil, InStateSeqError
	}
	plain, err := esp.Open(state.key)
	if err != nil || esp.NextHeader == layers.IPProtocolNoNextHeader {
		return nil, InStateProtoError
	}
	state.window.record(esp.Seq)
	if inner = &s.opened; !inner.decode(plain) || inner.tunnelProtocol() != esp.NextHeader {
		return nil, InStateModeError
	}
	if outer.congested() {
		inner.markCongested()
	}
	return inner, ""
}
