package packet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"github.com/google/gopacket/pcapgo"

	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// Limits on a capture file.
const (
	MaxCaptureSize    = 16 << 20
	MaxCapturePackets = 10_000
)

// linkSLL2 is link type 276, of which gopacket keeps the low byte. No link type
// in use has the number that is left.
const linkSLL2 = layers.LinkType(276 & 0xff)

var errCutShort = errors.New("the file is cut short")

// ReadCapture returns the IP packets of a pcap or pcapng file. It passes over
// other frames, such as ARP, but there must be at least one packet.
func ReadCapture(path string) ([]*Packet, error) {
	data, err := yamldoc.ReadLimited(path, MaxCaptureSize)
	if err != nil {
		return nil, err
	}
	packets, err := parseCapture(data)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	return packets, nil
}

func parseCapture(data []byte) (packets []*Packet, err error) {
	if len(data) > MaxCaptureSize {
		return nil, fmt.Errorf("larger than the limit of %d MiB", MaxCaptureSize>>20)
	}
	source, err := openCapture(data)
	if err != nil {
		return nil, err
	}
	for number := 1; ; number++ {
		p, err := source.next()
		switch {
		case errors.Is(err, io.EOF) && len(packets) == 0:
			return nil, errors.New("it holds no IP packet")
		case errors.Is(err, io.EOF):
			return packets, nil
		case err != nil:
			return nil, fmt.Errorf("frame %d: %w", number, err)
		case p == nil:
		case len(packets) == MaxCapturePackets:
			return nil, fmt.Errorf("more than the limit of %d packets", MaxCapturePackets)
		default:
			packets = append(packets, p)
		}
	}
}

type capture struct {
	gopacket.PacketDataSource
	// link is for pcap. In pcapng, each frame has its own.
	link layers.LinkType
}

func openCapture(data []byte) (c capture, err error) {
	defer recoverDamage(&err)
	switch string(data[:min(4, len(data))]) {
	case "\n\r\r\n":
		if err := checkBlocks(data); err != nil {
			return c, err
		}
		c.PacketDataSource, err = pcapgo.NewNgReader(bytes.NewReader(data), pcapgo.NgReaderOptions{WantMixedLinkType: true})
		return c, err
	case "\xa1\xb2\xc3\xd4", "\xd4\xc3\xb2\xa1", "\xa1\xb2\x3c\x4d", "\x4d\x3c\xb2\xa1":
		r, err := pcapgo.NewReader(bytes.NewReader(data))
		if err != nil {
			return c, fmt.Errorf("damaged pcap header: %w", err)
		}
		r.SetSnaplen(MaxCaptureSize)
		return capture{r, r.LinkType()}, nil
	default:
		return c, errors.New("not a pcap or pcapng file (a compressed one must be unpacked first)")
	}
}

// recoverDamage is needed because pcapgo trusts the options in a file.
func recoverDamage(err *error) {
	if recover() != nil {
		*err = errors.New("the file is damaged")
	}
}

// checkBlocks checks the lengths in a pcapng file, since pcapgo allocates
// whatever they ask for, and takes a file that ends early for a whole one.
func checkBlocks(data []byte) error {
	const sectionBlock, obsoleteBlock, simpleBlock, enhancedBlock = 0x0a0d0d0a, 2, 3, 6
	var order binary.ByteOrder = binary.LittleEndian
	for len(data) > 0 {
		if len(data) < 12 {
			return errCutShort
		}
		if order.Uint32(data) == sectionBlock {
			if order = binary.LittleEndian; data[8] == 0x1a {
				order = binary.BigEndian
			}
		}
		kind, size := order.Uint32(data), int(order.Uint32(data[4:]))
		switch {
		case size > len(data):
			return errCutShort
		case size < 12 || int(order.Uint32(data[size-4:])) != size,
			kind == simpleBlock && (size < 16 || order.Uint32(data[8:]) > MaxCaptureSize),
			(kind == enhancedBlock || kind == obsoleteBlock) && (size < 32 || int(order.Uint32(data[20:])) > size-32):
			return errors.New("the file is damaged: a block's lengths disagree")
		}
		data = data[size:]
	}
	return nil
}

// next returns nil for a frame that is not IP.
func (c capture) next() (p *Packet, err error) {
	defer recoverDamage(&err)
	frame, info, err := c.ReadPacketData()
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) && info.CaptureLength > 0 {
		return nil, errCutShort
	}
	if err != nil {
		return nil, err
	}
	if len(info.AncillaryData) > 0 {
		c.link, _ = info.AncillaryData[0].(layers.LinkType)
	}
	etherType, data, err := stripLink(c.link, frame)
	if err != nil || etherType != etherIPv4 && etherType != etherIPv6 {
		return nil, err
	}
	if info.CaptureLength < info.Length {
		return nil, fmt.Errorf("only %d of its %d bytes were captured; capture with a larger snapshot length", info.CaptureLength, info.Length)
	}
	p = Inspect(trimPadding(data))
	p.EtherType = etherType
	return p, nil
}

func stripLink(link layers.LinkType, frame []byte) (etherType uint16, data []byte, err error) {
	switch link {
	case layers.LinkTypeEthernet:
		etherType, data = unwrap(frame, etherTypeAt, etherTypeAt+2)
	case layers.LinkTypeLinuxSLL:
		etherType, data = unwrap(frame, 14, 16)
	case linkSLL2:
		etherType, data = unwrap(frame, 0, 20)
	case layers.LinkTypeRaw, layers.LinkTypeIPv4, layers.LinkTypeIPv6:
		etherType, data = etherTypeOf(frame), frame
	default:
		err = fmt.Errorf("link type %d is not supported; want Ethernet, raw IP or Linux cooked", link)
	}
	return etherType, data, err
}

// trimPadding drops what a link added after the packet, such as a frame check
// sequence, which could take it over the MTU.
func trimPadding(data []byte) []byte {
	var v4 layers.IPv4
	var v6 layers.IPv6
	switch t := etherTypeOf(data); {
	// gopacket takes an IPv4 length of 0 for that of the data, so it gets all of it.
	case t == etherIPv4 && decodeFixed(&v4, data, max(len(data), ipv4Size)) && v4.Length >= ipv4Size:
		return data[:min(len(data), int(v4.Length))]
	case t == etherIPv6 && decodeFixed(&v6, data, ipv6Size) && v6.Length > 0:
		return data[:min(len(data), ipv6Size+int(v6.Length))]
	default:
		return data
	}
}
