package wire

import (
	"fmt"
	"math"

	"github.com/google/gopacket"
)

// An IPv6 extension header gives its length in units, and does not count the first.
const (
	extensionUnit   = 8
	extensionMaxLen = (1 + math.MaxUint8) * extensionUnit
)

// Pad1 is the type of the TLV that is a single byte, in an SRH and among options.
const Pad1 = 0

// TLV is an IPv6 option, or a TLV of an SRH. A Pad1 has no value.
type TLV struct {
	Type  uint8
	Value []byte
}

// cutExtension splits data after the extension header that it starts with.
func cutExtension(data []byte, feedback gopacket.DecodeFeedback) (header, rest []byte, err error) {
	length := extensionUnit
	if len(data) >= length {
		length += int(data[1]) * extensionUnit
	}
	if len(data) < length {
		feedback.SetTruncated()
		return nil, nil, fmt.Errorf("got %d bytes, want %d", len(data), length)
	}
	return data[:length], data[length:], nil
}

func splitTLVs(data []byte) (tlvs []TLV, trailer []byte) {
	for len(data) > 0 {
		switch {
		case data[0] == Pad1:
			tlvs, data = append(tlvs, TLV{Type: Pad1}), data[1:]
		case len(data) >= 2 && len(data) >= 2+int(data[1]):
			end := 2 + int(data[1])
			tlvs, data = append(tlvs, TLV{Type: data[0], Value: data[2:end]}), data[end:]
		default:
			return tlvs, data
		}
	}
	return tlvs, nil
}

// extensionTail is all that follows the fixed part of an extension header.
type extensionTail struct {
	tlvs    []TLV
	trailer []byte
	// padN is the type of a padding TLV in this kind of header.
	padN uint8
}

// finish appends the tail to a header, with padding if asked, and fills in the header's length.
func (t extensionTail) finish(header []byte, pad bool) ([]byte, error) {
	for _, tlv := range t.tlvs {
		if len(tlv.Value) > math.MaxUint8 || tlv.Type == Pad1 && len(tlv.Value) > 0 {
			return nil, fmt.Errorf("a TLV of type %d cannot hold %d bytes", tlv.Type, len(tlv.Value))
		}
		header = tlv.appendTo(header)
	}
	if missing := -(len(header) + len(t.trailer)) & (extensionUnit - 1); pad && missing == 1 {
		header = TLV{Type: Pad1}.appendTo(header)
	} else if pad && missing > 1 {
		header = TLV{Type: t.padN, Value: make([]byte, missing-2)}.appendTo(header)
	}
	header = append(header, t.trailer...)
	if len(header)%extensionUnit != 0 || len(header) > extensionMaxLen {
		return nil, fmt.Errorf("the header has %d bytes, want a multiple of %d up to %d", len(header), extensionUnit, extensionMaxLen)
	}
	header[1] = byte(len(header)/extensionUnit - 1)
	return header, nil
}

func (t TLV) appendTo(out []byte) []byte {
	if t.Type == Pad1 {
		return append(out, Pad1)
	}
	return append(append(out, t.Type, byte(len(t.Value))), t.Value...)
}

func prepend(b gopacket.SerializeBuffer, header []byte) error {
	room, err := b.PrependBytes(len(header))
	copy(room, header)
	return err
}
