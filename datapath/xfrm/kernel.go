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
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
)

const (
	algorithm = "rfc4106(gcm(aes))"
	tagBits   = 128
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

// execute sends a request that the netlink package has no call for.
func (s *kernelStates) execute(kind, flags int, key StateKey, parts ...nl.NetlinkRequestData) error {
	request := nl.NewNetlinkRequest(kind, flags|unix.NLM_F_ACK)
	for _, part := range parts {
		request.AddData(part)
	}
	value, mask := key.mark()
	request.AddData(nl.NewRtAttr(nl.XFRMA_MARK, (&nl.XfrmMark{Value: uint32(value), Mask: uint32(mask)}).Serialize()))
	return s.ns.Do(func() error {
		_, err := request.Execute(unix.NETLINK_XFRM, 0)
		return err
	})
}

func (s *kernelStates) Put(key StateKey, state State) error {
	if _, err := validateState(key, state); err != nil {
		return err
	}
	// An update in place would keep the old key.
	if err := s.Delete(key); err != nil {
		return err
	}
	info := &nl.XfrmUsersaInfo{
		Id: nl.XfrmId{Spi: nl.Swap32(uint32(key.SPI)), Proto: unix.IPPROTO_ESP},
		Lft: nl.XfrmLifetimeCfg{
			SoftByteLimit: nl.XFRM_INF, HardByteLimit: nl.XFRM_INF,
			SoftPacketLimit: nl.XFRM_INF, HardPacketLimit: nl.XFRM_INF,
		},
		Reqid: state.ReqID, Family: unix.AF_INET, Mode: uint8(netlink.XFRM_MODE_TUNNEL), ReplayWindow: replayWindow,
		Flags: nl.XFRM_STATE_AF_UNSPEC, // lets IPv6 into the tunnel
	}
	info.Saddr.FromIP(state.Src.AsSlice())
	info.Id.Daddr.FromIP(state.Dst.AsSlice())

	material, _ := hex.DecodeString(state.Key)
	aead := nl.XfrmAlgoAEAD{AlgKeyLen: uint32(8 * len(material)), AlgICVLen: tagBits, AlgKey: material}
	copy(aead.AlgName[:], algorithm)
	parts := []nl.NetlinkRequestData{info, nl.NewRtAttr(nl.XFRMA_ALG_AEAD, aead.Serialize())}
	if key.Dir == Out {
		// The sealed packet loses its mark. An opened one keeps it, for the datapath.
		parts = append(parts,
			nl.NewRtAttr(nl.XFRMA_SET_MARK, nl.Uint32Attr(0)),
			nl.NewRtAttr(nl.XFRMA_SET_MARK_MASK, nl.Uint32Attr(math.MaxUint32)))
	}
	if err := s.execute(nl.XFRM_MSG_NEWSA, unix.NLM_F_CREATE|unix.NLM_F_EXCL, key, parts...); err != nil {
		return fmt.Errorf("add XFRM state: %w", err)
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
	if err := s.execute(nl.XFRM_MSG_NEWAE, unix.NLM_F_REPLACE, key, event, nl.NewRtAttr(nl.XFRMA_REPLAY_VAL, replay.Serialize())); err != nil {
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
