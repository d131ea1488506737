package wire

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
)

// The sizes of ESP with AES-GCM and a 128-bit tag (RFC 4106).
const (
	espHeaderLen  = 8
	espIVLen      = 8
	espTrailerLen = 2
	espTagLen     = 16
	espAlignment  = 4

	// ESPSaltLen is how many bytes of key material follow the AES key.
	ESPSaltLen = 4
	// ESPOverhead is what ESP adds to a payload, padding aside.
	ESPOverhead = espHeaderLen + espIVLen + espTrailerLen + espTagLen
)

// ErrESPAuth means that a packet is damaged, or was sealed with another key.
var ErrESPAuth = errors.New("authentication failed")

// LayerTypeESP is the type of ESP. Unlike gopacket's own, it can be serialized.
var LayerTypeESP = gopacket.RegisterLayerType(2050, gopacket.LayerTypeMetadata{Name: "ESP", Decoder: decoderOf[ESP]()})

// ESPKey seals and opens the packets of one security association.
type ESPKey struct {
	aead cipher.AEAD
	salt [ESPSaltLen]byte
}

// NewESPKey takes an AES key followed by its salt, as rfc4106(gcm(aes)) does.
func NewESPKey(material []byte) (*ESPKey, error) {
	split := max(len(material)-ESPSaltLen, 0)
	block, err := aes.NewCipher(material[:split])
	if err != nil {
		return nil, fmt.Errorf("make an ESP key of %d bytes: want 20, 28 or 36", len(material))
	}
	aead, err := cipher.NewGCM(block)
	if err != nil {
		return nil, fmt.Errorf("make an ESP key: %w", err)
	}
	return &ESPKey{aead, [ESPSaltLen]byte(material[split:])}, nil
}

// ESP is an Encapsulating Security Payload (RFC 4303). Decoding reads only the
// header, and leaves the rest to Open.
type ESP struct {
	layers.BaseLayer
	SPI, Seq uint32

	// Extended says that the association has extended sequence numbers. SeqHigh is then
	// their high half, which is not sent but is authenticated.
	Extended bool
	SeqHigh  uint32

	// IV, NextHeader and Key are for serializing, which seals the payload. No IV
	// may be used twice with one key.
	IV         uint64
	NextHeader layers.IPProtocol
	Key        *ESPKey
}

func (e *ESP) LayerType() gopacket.LayerType     { return LayerTypeESP }
func (e *ESP) NextLayerType() gopacket.LayerType { return gopacket.LayerTypePayload }

// CanDecode includes the type that gopacket's IP layers announce.
func (e *ESP) CanDecode() gopacket.LayerClass {
	return gopacket.NewLayerClass([]gopacket.LayerType{LayerTypeESP, layers.LayerTypeIPSecESP})
}

// DecodeFromBytes implements gopacket.DecodingLayer.
func (e *ESP) DecodeFromBytes(data []byte, feedback gopacket.DecodeFeedback) error {
	if len(data) < espHeaderLen {
		feedback.SetTruncated()
		return fmt.Errorf("decode ESP: %d bytes are less than a header", len(data))
	}
	*e = ESP{
		BaseLayer: layers.BaseLayer{Contents: data[:espHeaderLen], Payload: data[espHeaderLen:]},
		SPI:       binary.BigEndian.Uint32(data),
		Seq:       binary.BigEndian.Uint32(data[4:]),
	}
	return nil
}

// Open returns the payload of a decoded packet, and sets IV and NextHeader. For extended
// sequence numbers, set Extended and SeqHigh first.
func (e *ESP) Open(key *ESPKey) ([]byte, error) {
	if len(e.Payload) < ESPOverhead-espHeaderLen {
		return nil, fmt.Errorf("open ESP: %w", ErrESPAuth)
	}
	iv, sealed := e.Payload[:espIVLen], e.Payload[espIVLen:]
	plain, err := key.aead.Open(nil, slices.Concat(key.salt[:], iv), sealed, e.authenticated())
	if err != nil {
		return nil, fmt.Errorf("open ESP: %w", ErrESPAuth)
	}
	trailer := len(plain) - espTrailerLen
	padding := int(plain[trailer])
	if padding > trailer {
		return nil, fmt.Errorf("open ESP: %d bytes of padding in %d bytes", padding, trailer)
	}
	e.IV, e.NextHeader = binary.BigEndian.Uint64(iv), layers.IPProtocol(plain[trailer+1])
	return plain[:trailer-padding], nil
}

// SerializeTo implements gopacket.SerializableLayer. With no Key it only puts
// the header in front of the payload.
func (e *ESP) SerializeTo(b gopacket.SerializeBuffer, _ gopacket.SerializeOptions) error {
	if e.Key != nil {
		if err := e.seal(b); err != nil {
			return fmt.Errorf("seal ESP: %w", err)
		}
	}
	return prepend(b, binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, e.SPI), e.Seq))
}

// authenticated returns what the tag covers besides the payload (RFC 4106, section 5).
func (e *ESP) authenticated() []byte {
	data := binary.BigEndian.AppendUint32(make([]byte, 0, espHeaderLen+4), e.SPI)
	if e.Extended {
		data = binary.BigEndian.AppendUint32(data, e.SeqHigh)
	}
	return binary.BigEndian.AppendUint32(data, e.Seq)
}

func (e *ESP) seal(b gopacket.SerializeBuffer) error {
	padding := -(len(b.Bytes()) + espTrailerLen) & (espAlignment - 1)
	tail, err := b.AppendBytes(padding + espTrailerLen + espTagLen)
	if err != nil {
		return err
	}
	for i := range padding {
		tail[i] = byte(i + 1)
	}
	tail[padding], tail[padding+1] = byte(padding), byte(e.NextHeader)

	iv, err := b.PrependBytes(espIVLen)
	if err != nil {
		return err
	}
	binary.BigEndian.PutUint64(iv, e.IV)
	body := b.Bytes()[espIVLen:]
	e.Key.aead.Seal(body[:0], slices.Concat(e.Key.salt[:], iv), body[:len(body)-espTagLen], e.authenticated())
	return nil
}
