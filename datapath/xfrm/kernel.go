package xfrm

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"net/netip"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/internal/espstate"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
)

// kernelStates are the kernel's own states.
type kernelStates struct {
	ns     kernel.Netns
	handle *netlink.Handle
	// dst completes a key to what the kernel finds a state by.
	dst map[StateKey]netip.Addr
}

func newKernelStates(ns kernel.Netns, handle *netlink.Handle) *kernelStates {
	return &kernelStates{ns, handle, map[StateKey]netip.Addr{}}
}

func (s *kernelStates) id(key StateKey) (*netlink.XfrmState, bool) {
	dst, ok := s.dst[key]
	return &netlink.XfrmState{
		Dst: dst.AsSlice(), Spi: int(key.SPI), Proto: netlink.XFRM_PROTO_ESP, Mark: netlinkMark(key.mark()),
	}, ok
}

func markAttribute(key StateKey) *nl.RtAttr {
	value, mask := key.mark()
	return nl.NewRtAttr(nl.XFRMA_MARK, (&nl.XfrmMark{Value: uint32(value), Mask: uint32(mask)}).Serialize())
}

func (s *kernelStates) Put(key StateKey, state State) error {
	if _, err := validateState(key, state); err != nil {
		return err
	}
	// An update in place would keep the old key.
	if err := s.Delete(key); err != nil {
		return err
	}
	parts := []nl.NetlinkRequestData{markAttribute(key)}
	if key.Dir == Out {
		// The sealed packet loses its mark. An opened one keeps it, for the datapath.
		parts = append(parts,
			nl.NewRtAttr(nl.XFRMA_SET_MARK, nl.Uint32Attr(0)),
			nl.NewRtAttr(nl.XFRMA_SET_MARK_MASK, nl.Uint32Attr(math.MaxUint32)))
	}
	material, _ := hex.DecodeString(state.Key)
	added := espstate.State{Src: state.Src, Dst: state.Dst, SPI: uint32(key.SPI), ReqID: state.ReqID, Key: material}
	if err := added.Add(s.ns, parts...); err != nil {
		return err
	}
	s.dst[key] = state.Dst
	return nil
}

func (s *kernelStates) Delete(key StateKey) error {
	id, ok := s.id(key)
	if !ok {
		return nil
	}
	if err := s.handle.XfrmStateDel(id); err != nil && !errors.Is(err, unix.ESRCH) {
		return fmt.Errorf("delete XFRM state: %w", err)
	}
	delete(s.dst, key)
	return nil
}

func (s *kernelStates) Get(key StateKey) (State, error) {
	rows, err := s.List()
	return find(rows, key, err)
}

func (s *kernelStates) List() ([]seam.Row[StateKey, State], error) {
	states, err := s.handle.XfrmStateList(netlink.FAMILY_V4)
	if err != nil {
		return nil, fmt.Errorf("list XFRM states: %w", err)
	}
	rows := make([]seam.Row[StateKey, State], 0, len(states))
	for _, state := range states {
		if state.Mark == nil || state.Aead == nil {
			continue // the kernel's placeholder for a state that a policy lacks
		}
		mark := datapath.Mark(state.Mark.Value)
		key := StateKey{mark.NodeID(), uint8(state.Spi), Out}
		if mark.Direction() == datapath.MarkDecrypt {
			key.Dir = In
		}
		rows = append(rows, seam.Row[StateKey, State]{Key: key, Value: State{
			Src: addrOf(state.Src), Dst: addrOf(state.Dst), ReqID: uint32(state.Reqid), Key: hex.EncodeToString(state.Aead.Key),
		}})
	}
	return rows, nil
}

// eventID is struct xfrm_aevent_id, of which only the state's ID matters here.
type eventID struct {
	State        nl.XfrmUsersaId
	Src          nl.XfrmAddress
	Flags, ReqID uint32
}

func (e eventID) Len() int { return binary.Size(e) }

func (e eventID) Serialize() []byte {
	out, _ := binary.Append(nil, binary.NativeEndian, e)
	return out
}

func (s *kernelStates) takeSequence(key StateKey) (uint32, error) {
	id, ok := s.id(key)
	if !ok {
		return 0, seam.ErrNotFound
	}
	state, err := s.handle.XfrmStateGet(id)
	if err != nil {
		return 0, fmt.Errorf("get XFRM state: %w", err)
	}
	if state.Replay == nil {
		return 0, errors.New("get XFRM state: it has no sequence number")
	}
	replay := nl.XfrmReplayState{OSeq: state.Replay.OSeq + 1}
	event := eventID{State: nl.XfrmUsersaId{Spi: nl.Swap32(uint32(key.SPI)), Family: unix.AF_INET, Proto: unix.IPPROTO_ESP}}
	event.State.Daddr.FromIP(id.Dst)
	// The netlink package has no call for this request.
	request := nl.NewNetlinkRequest(nl.XFRM_MSG_NEWAE, unix.NLM_F_REPLACE|unix.NLM_F_ACK)
	request.Data = append(request.Data, event, nl.NewRtAttr(nl.XFRMA_REPLAY_VAL, replay.Serialize()), markAttribute(key))
	err = s.ns.Do(func() error {
		_, err := request.Execute(unix.NETLINK_XFRM, 0)
		return err
	})
	if err != nil {
		return 0, fmt.Errorf("set the sequence number: %w", err)
	}
	return replay.OSeq, nil
}

func (s *kernelStates) flush() error {
	if len(s.dst) == 0 {
		return nil
	}
	if err := s.handle.XfrmStateFlush(netlink.XFRM_PROTO_ESP); err != nil {
		return fmt.Errorf("flush XFRM states: %w", err)
	}
	clear(s.dst)
	return nil
}
