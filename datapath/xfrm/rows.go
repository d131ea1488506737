package xfrm

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"net/netip"

	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/datapath/wire"
	"github.com/netchurn/netchurn/seam"
)

// The tables of security associations and of outbound policies.
const (
	States   seam.TableName[StateKey, State]   = "xfrm_states"
	Policies seam.TableName[PolicyKey, Policy] = "xfrm_policies"
)

// Direction tells a peer's two states apart.
type Direction string

// The directions of a state.
const (
	In  Direction = "in"
	Out Direction = "out"
)

// StateKey is what a packet's mark and SPI select.
type StateKey struct {
	ID  uint16    `yaml:"id" help:"The peer's node ID."`
	SPI uint8     `yaml:"spi"`
	Dir Direction `yaml:"dir" enum:"in|out"`
}

// Compare orders keys by peer, SPI and direction.
func (k StateKey) Compare(o StateKey) int {
	return cmp.Or(cmp.Compare(k.ID, o.ID), cmp.Compare(k.SPI, o.SPI), cmp.Compare(k.Dir, o.Dir))
}
func (k StateKey) String() string { return fmt.Sprintf("id %d spi %d %s", k.ID, k.SPI, k.Dir) }

func (k StateKey) mark() (value, mask datapath.Mark) {
	if k.Dir == In {
		return datapath.DecryptMark(k.ID), datapath.MarkNodeIDMask | datapath.MarkDirectionMask
	}
	return PolicyKey{k.ID, k.SPI}.mark()
}

// tunnel is what a policy asks of a state. Its ends are IPv4 addresses, and it
// carries both families.
type tunnel struct {
	Src, Dst netip.Addr
	ReqID    uint32
}

func (t tunnel) validate() error {
	if !t.Src.Is4() || !t.Dst.Is4() {
		return errors.New("src and dst must be IPv4 addresses")
	}
	return nil
}

// State is tunnel-mode ESP with rfc4106(gcm(aes)) and a 128-bit tag. Each Put
// starts its sequence numbers and its replay window afresh.
type State struct {
	Src   netip.Addr `yaml:"src" family:"4"`
	Dst   netip.Addr `yaml:"dst" family:"4"`
	ReqID uint32     `yaml:"reqid" help:"Names the peer that the state was made for."`
	Key   string     `yaml:"key" help:"The AES key and then 4 bytes of salt, in hex."`
}

func (s State) tunnel() tunnel { return tunnel{s.Src, s.Dst, s.ReqID} }

// ESPKey returns the key, ready for use.
func (s State) ESPKey() (*wire.ESPKey, error) {
	material, err := hex.DecodeString(s.Key)
	if err != nil {
		return nil, fmt.Errorf("read the key: %w", err)
	}
	return wire.NewESPKey(material)
}

func validateState(key StateKey, state State) (*wire.ESPKey, error) {
	if key.Dir != In && key.Dir != Out {
		return nil, errors.New("dir must be in or out")
	}
	if err := errors.Join(PolicyKey{key.ID, key.SPI}.validatePeer(), state.tunnel().validate()); err != nil {
		return nil, err
	}
	return state.ESPKey()
}

// PolicyKey is what a packet's mark selects. Every policy covers all addresses
// of both families.
type PolicyKey struct {
	ID  uint16 `yaml:"id" help:"The peer's node ID; 0, with SPI 0, matches any."`
	SPI uint8  `yaml:"spi"`
}

// CatchAll matches whatever is marked for encryption and has no other policy.
var CatchAll = PolicyKey{}

// Compare orders keys by peer, then SPI.
func (k PolicyKey) Compare(o PolicyKey) int {
	return cmp.Or(cmp.Compare(k.ID, o.ID), cmp.Compare(k.SPI, o.SPI))
}
func (k PolicyKey) String() string { return fmt.Sprintf("id %d spi %d", k.ID, k.SPI) }

// State returns the key of the state with the same peer and SPI.
func (k PolicyKey) State(dir Direction) StateKey { return StateKey{k.ID, k.SPI, dir} }

func (k PolicyKey) mark() (value, mask datapath.Mark) {
	if k == CatchAll {
		return datapath.MarkEncrypt, datapath.MarkDirectionMask
	}
	return datapath.EncryptMark(k.ID, k.SPI), datapath.MarkNodeIDMask | datapath.MarkKeyMask | datapath.MarkDirectionMask
}

func (k PolicyKey) validatePeer() error {
	if k.ID == 0 || k.SPI == 0 || k.SPI > datapath.MaxKey {
		return fmt.Errorf("id must not be 0, and spi must be from 1 to %d", datapath.MaxKey)
	}
	return nil
}

// Action is what a policy does with a packet.
type Action string

// The actions of a policy.
const (
	Encrypt Action = "encrypt"
	Block   Action = "block"
)

// Policy blocks, or encrypts with the outbound state that has its key, its
// addresses and its ReqID.
type Policy struct {
	Action Action     `yaml:"action" enum:"encrypt|block"`
	Src    netip.Addr `yaml:"src" family:"4"`
	Dst    netip.Addr `yaml:"dst" family:"4"`
	ReqID  uint32     `yaml:"reqid"`
}

// PolicyFor returns the policy that leads to an outbound state.
func PolicyFor(out State) Policy { return out.tunnel().policy() }

func (t tunnel) policy() Policy { return Policy{Encrypt, t.Src, t.Dst, t.ReqID} }
func (p Policy) tunnel() tunnel { return tunnel{p.Src, p.Dst, p.ReqID} }

func validatePolicy(key PolicyKey, policy Policy) error {
	switch {
	case policy.Action == Encrypt:
		return errors.Join(key.validatePeer(), policy.tunnel().validate())
	case policy.Action != Block:
		return errors.New("action must be encrypt or block")
	case key == CatchAll:
		return nil
	default:
		return key.validatePeer()
	}
}

// The XFRM counters that can be a packet's fate.
const (
	OutPolBlock       = "XfrmOutPolBlock"
	OutNoStates       = "XfrmOutNoStates"
	OutStateSeqError  = "XfrmOutStateSeqError"
	InHdrError        = "XfrmInHdrError"
	InNoStates        = "XfrmInNoStates"
	InStateProtoError = "XfrmInStateProtoError"
	InStateSeqError   = "XfrmInStateSeqError"
	InStateModeError  = "XfrmInStateModeError"
)

// Reasons lists those counters.
func Reasons() []string {
	return []string{
		OutPolBlock, OutNoStates, OutStateSeqError,
		InHdrError, InNoStates, InStateProtoError, InStateSeqError, InStateModeError,
	}
}
