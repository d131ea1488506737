package userbpf

import (
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario/packet"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

const ethernetHeader = 14

type frameOptions struct {
	Point  string         `yaml:"point" enum:"sent|received" help:"received for a pod, and sent for a node, if not given."`
	Packet *yamldoc.Value `yaml:"packet,asserts" help:"Layers, as for inject. The IP packet must be just that, checksums included."`
	Bytes  string         `yaml:"bytes,asserts" help:"Hex that the Ethernet frame must have at the offset. A ? stands for any digit."`
	Offset int            `yaml:"offset,asserts" min:"0" max:"65535" help:"Where bytes begins. The IP header is at 14."`
	Size   *int           `yaml:"size,asserts" min:"14" help:"The length of the Ethernet frame."`

	spec *packet.Spec
}

func (o *frameOptions) Validate(settings sim.Settings) (err error) {
	written := o.Bytes
	o.Bytes = strings.ToLower(strings.Join(strings.Fields(written), ""))
	if _, err := hex.DecodeString(strings.ReplaceAll(o.Bytes, "?", "0")); err != nil || written != "" && o.Bytes == "" {
		return fmt.Errorf("bytes: want pairs of hex digits, with ? for any digit, got %q", written)
	}
	switch {
	case o.Offset != 0 && o.Bytes == "":
		return errors.New("offset needs bytes")
	case o.Packet != nil:
		if o.spec, err = packet.Parse(o.Packet, packet.Layers(), settings); err == nil {
			err = noBlankOptions(o.Packet)
		}
	case o.Bytes == "" && o.Size == nil:
		return errors.New("frame needs packet, bytes or size")
	}
	return err
}

// ChecksLastPacket makes a file send a packet before this step.
func (*frameOptions) ChecksLastPacket() {}

// NamedAddresses returns the addresses of the packet that name objects.
func (o *frameOptions) NamedAddresses() (addresses []sim.Address) {
	if o.spec == nil {
		return nil
	}
	for _, named := range o.spec.Addresses() {
		addresses = append(addresses, named.Address)
	}
	return addresses
}

// noBlankOptions refuses a blank option of a layer, which would expect the default.
func noBlankOptions(layers *yamldoc.Value) error {
	for _, layer := range layers.Items {
		for _, e := range layer.Entries {
			if err := yamldoc.NoBlanks(e.Value); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkFrame(w sim.World, place string, o frameOptions) error {
	node, isNode := strings.CutPrefix(place, "node/")
	if o.Point == "" {
		o.Point = map[bool]string{true: kernel.Sent, false: kernel.Received}[isNode]
	}
	frame, err := lastFrame(w, place, o.Point)
	if err != nil {
		return err
	}
	if o.Size != nil && len(frame) != *o.Size {
		return &sim.Mismatch{Want: fmt.Sprintf("a frame of %d bytes", *o.Size), Got: packet.Describe(frame)}
	}
	if got := hex.EncodeToString(frame[min(o.Offset, len(frame)):]); differsAt(o.Bytes, got) >= 0 {
		return &sim.Mismatch{Want: fmt.Sprintf("%s at offset %d", o.Bytes, o.Offset), Got: got[:min(len(got), len(o.Bytes))] + ", in " + packet.Describe(frame)}
	}
	if o.spec == nil {
		return nil
	}
	if pod := w.Pod(strings.TrimPrefix(place, "pod/")); !isNode && pod != nil {
		node = pod.Node
	}
	built, err := o.spec.Build(w, node)
	if err != nil {
		return err
	}
	return compare(slices.Concat(frame[:ethernetHeader-2], []byte{byte(built.EtherType >> 8), byte(built.EtherType)}, built.Data), frame)
}

// lastFrame takes the last sighting, which for TCP is not the handshake.
func lastFrame(w sim.World, place, point string) ([]byte, error) {
	probe := w.Probe()
	if probe == nil {
		return nil, errors.New("no packet has been sent yet: frame follows a send or an inject")
	}
	var seen []string
	for _, hop := range slices.Backward(probe.Fate.Path) {
		if hop.Frame == nil {
			continue
		}
		if hop.Place == place && hop.Point == point {
			return hop.Frame, nil
		}
		seen = append(seen, hop.Point+" by "+hop.Place)
	}
	slices.Reverse(seen)
	return nil, &sim.Mismatch{Want: "a frame " + point + " by " + place, Got: "none; the packet was only " + strings.Join(seen, ", ")}
}

// differsAt returns the offset of the first byte of a hex pattern that got does
// not have, or -1.
func differsAt(pattern, got string) int {
	for i := range len(pattern) {
		if i >= len(got) || pattern[i] != '?' && pattern[i] != got[i] {
			return i / 2
		}
	}
	return -1
}

func compare(want, got []byte) error {
	if slices.Equal(want, got) {
		return nil
	}
	at := differsAt(hex.EncodeToString(want), hex.EncodeToString(got))
	if at < 0 {
		at = len(want)
	}
	describe := func(frame []byte) string {
		const shown = 8
		return fmt.Sprintf("%s; from offset %d: [% x]", packet.Describe(frame), at, frame[at:min(len(frame), at+shown)])
	}
	return &sim.Mismatch{Want: describe(want), Got: describe(got)}
}
