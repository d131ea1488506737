// Package esplayer is the esp layer of scenarios. The engine uses it as it is, and the
// IPsec system adds the keys of its nodes.
package esplayer

import (
	"errors"
	"fmt"
	"math"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"

	"github.com/netchurn/netchurn/datapath/wire"
)

// Options are those of the layer.
type Options struct {
	SPI     *uint32 `yaml:"spi"`
	Seq     *uint64 `yaml:"seq" help:"The sequence number; 1 if not given. It has 32 bits, or 64 with esn."`
	Key     *[]byte `yaml:"key" help:"Seals what follows: an AES key and then 4 bytes of salt, in hex."`
	ESN     bool    `yaml:"esn" help:"The association has extended sequence numbers."`
	Corrupt bool    `yaml:"corrupt" help:"Flip a bit of the last byte."`
}

// Header returns the header that the options describe, in front of a payload of the given protocol.
func (o Options) Header(next uint8) (esp *wire.ESP, err error) {
	esp = &wire.ESP{Seq: 1, Extended: o.ESN, NextHeader: layers.IPProtocol(next)}
	if o.SPI != nil {
		esp.SPI = *o.SPI
	}
	if o.Seq != nil {
		if *o.Seq > math.MaxUint32 && !o.ESN {
			return nil, fmt.Errorf("seq %d needs more than 32 bits, and so esn: true", *o.Seq)
		}
		esp.SeqHigh, esp.Seq = uint32(*o.Seq>>32), uint32(*o.Seq)
	}
	if o.Key != nil {
		esp.Key, err = wire.NewESPKey(*o.Key)
	}
	return esp, err
}

// Serialize returns the header with what follows it. The sequence number serves as the IV.
func (o Options) Serialize(esp *wire.ESP, inner []byte) ([]byte, error) {
	esp.IV = uint64(esp.SeqHigh)<<32 | uint64(esp.Seq)
	buffer := gopacket.NewSerializeBuffer()
	if err := gopacket.SerializeLayers(buffer, gopacket.SerializeOptions{}, esp, gopacket.Payload(inner)); err != nil {
		return nil, err
	}
	packet := buffer.Bytes()
	if o.Corrupt {
		packet[len(packet)-1] ^= 1
	}
	return packet, nil
}

// Build returns the layer that the options alone describe.
func (o Options) Build(next uint8, inner []byte) ([]byte, error) {
	if o.SPI == nil {
		return nil, errors.New("spi must be given")
	}
	esp, err := o.Header(next)
	if err != nil {
		return nil, err
	}
	return o.Serialize(esp, inner)
}
