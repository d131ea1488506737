package datapath

import "fmt"

// Mark is the packet mark by which the datapath chooses XFRM policies and
// states: the node ID in bits 31-16, the key index in 15-12, and the direction
// in 11-8.
type Mark uint32

// The fields of a mark, and the two directions.
const (
	MarkNodeIDMask    Mark = 0xFFFF0000
	MarkKeyMask       Mark = 0x0000F000
	MarkDirectionMask Mark = 0x00000F00

	MarkEncrypt Mark = 0x0E00
	MarkDecrypt Mark = 0x0D00
)

// MaxKey is the highest key index that a mark can hold.
const MaxKey = 15

// EncryptMark is the mark of a packet to be sent to a peer.
func EncryptMark(nodeID uint16, key uint8) Mark {
	return Mark(nodeID)<<16 | Mark(key)<<12&MarkKeyMask | MarkEncrypt
}

// DecryptMark is the mark of ESP from a peer. A packet that kernel XFRM has
// decrypted must still have the direction MarkDecrypt.
func DecryptMark(nodeID uint16) Mark { return Mark(nodeID)<<16 | MarkDecrypt }

// NodeID returns the peer's ID.
func (m Mark) NodeID() uint16 { return uint16(m >> 16) }

// Key returns the key index.
func (m Mark) Key() uint8 { return uint8(m & MarkKeyMask >> 12) }

// Direction returns the bits to compare with MarkEncrypt and MarkDecrypt.
func (m Mark) Direction() Mark { return m & MarkDirectionMask }

func (m Mark) String() string { return fmt.Sprintf("0x%08x", uint32(m)) }

// Describe spells the fields out, as in "mark 0x00021e00: node ID 2, key 1".
func (m Mark) Describe() string {
	switch m.Direction() {
	case MarkEncrypt:
		return fmt.Sprintf("mark %s: node ID %d, key %d", m, m.NodeID(), m.Key())
	case MarkDecrypt:
		return fmt.Sprintf("mark %s: node ID %d", m, m.NodeID())
	default:
		return "mark " + m.String()
	}
}
