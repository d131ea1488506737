// Package espstate adds an ESP state with AES-GCM to kernel XFRM. The netlink package
// cannot give a state its sequence numbers, nor let both families into a tunnel.
package espstate

import (
	"encoding/binary"
	"fmt"
	"net/netip"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/kernel"
)

const (
	algorithm = "rfc4106(gcm(aes))"
	tagBits   = 128
)

// ReplayWindow is that of every state. It is the largest that the kernel keeps in its plain form.
const ReplayWindow = 32

// State is one direction of a security association.
type State struct {
	Src, Dst   netip.Addr
	SPI, ReqID uint32
	// Key is the AES key and then the salt.
	Key       []byte
	Transport bool
	// Extended gives the state 64-bit sequence numbers.
	Extended bool
	// Sequence is the last number that the state has sent, or accepted.
	Sequence uint64
}

// Add adds the state, with any further attributes, to a namespace.
func (s State) Add(ns kernel.Netns, more ...nl.NetlinkRequestData) error {
	request := nl.NewNetlinkRequest(nl.XFRM_MSG_NEWSA, unix.NLM_F_CREATE|unix.NLM_F_EXCL|unix.NLM_F_ACK)
	aead := nl.XfrmAlgoAEAD{AlgKeyLen: uint32(8 * len(s.Key)), AlgICVLen: tagBits, AlgKey: s.Key}
	copy(aead.AlgName[:], algorithm)
	for _, part := range append([]nl.NetlinkRequestData{s.info(), nl.NewRtAttr(nl.XFRMA_ALG_AEAD, aead.Serialize()), s.replay()}, more...) {
		request.AddData(part)
	}
	err := ns.Do(func() error {
		_, err := request.Execute(unix.NETLINK_XFRM, 0)
		return err
	})
	if err != nil {
		return fmt.Errorf("add XFRM state: %w", err)
	}
	return nil
}

func (s State) info() *nl.XfrmUsersaInfo {
	info := &nl.XfrmUsersaInfo{
		Id: nl.XfrmId{Spi: nl.Swap32(s.SPI), Proto: unix.IPPROTO_ESP},
		Lft: nl.XfrmLifetimeCfg{
			SoftByteLimit: nl.XFRM_INF, HardByteLimit: nl.XFRM_INF,
			SoftPacketLimit: nl.XFRM_INF, HardPacketLimit: nl.XFRM_INF,
		},
		Reqid: s.ReqID, Family: uint16(nl.GetIPFamily(s.Dst.AsSlice())), ReplayWindow: ReplayWindow,
	}
	info.Saddr.FromIP(s.Src.AsSlice())
	info.Id.Daddr.FromIP(s.Dst.AsSlice())
	if !s.Transport {
		// The flag lets the other family into the tunnel.
		info.Mode, info.Flags = uint8(netlink.XFRM_MODE_TUNNEL), nl.XFRM_STATE_AF_UNSPEC
	}
	if s.Extended {
		info.Flags, info.ReplayWindow = info.Flags|nl.XFRM_STATE_ESN, 0
	}
	return info
}

func (s State) replay() *nl.RtAttr {
	low, high := uint32(s.Sequence), uint32(s.Sequence>>32)
	if !s.Extended {
		return nl.NewRtAttr(nl.XFRMA_REPLAY_VAL, (&nl.XfrmReplayState{OSeq: low, Seq: low}).Serialize())
	}
	// The fields of struct xfrm_replay_state_esn, with a bitmap of one word.
	data, _ := binary.Append(nil, binary.NativeEndian, [...]uint32{1, low, low, high, high, ReplayWindow, 0})
	return nl.NewRtAttr(nl.XFRMA_REPLAY_ESN_VAL, data)
}
