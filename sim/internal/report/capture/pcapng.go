// Package capture writes a run's frames for Wireshark.
package capture

import (
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// Block types and option codes of pcapng. gopacket's writer is no use here, since
// it can give a frame neither a comment nor a direction.
const (
	sectionBlock   = 0x0a0d0d0a
	interfaceBlock = 1
	packetBlock    = 6

	optionComment     = 1
	optionName        = 2 // of an interface
	optionFlags       = 2 // of a packet
	optionApplication = 4 // of a section

	byteOrderMagic = 0x1a2b3c4d
	linkEthernet   = 1
	inbound        = 1
	outbound       = 2
)

var le = binary.LittleEndian

// block is the body of a block.
type block []byte

func (b block) words(words ...uint32) block {
	for _, word := range words {
		b = le.AppendUint32(b, word)
	}
	return b
}

func (b block) padded(data []byte) block {
	return append(append(b, data...), make([]byte, -len(data)&3)...)
}

func (b block) option(code uint32, value []byte) block {
	return b.words(code | uint32(len(value))<<16).padded(value)
}

func (b block) write(w io.Writer, kind uint32) error {
	const endOfOptions, framing = 0, 16
	size := uint32(len(b) + framing)
	_, err := w.Write(block{}.words(kind, size).padded(b).words(endOfOptions, size))
	return err
}

// Write writes a pcapng file with an interface for each node and pod. Times are
// virtual, with a microsecond between frames while the clock stands still.
func Write(w io.Writer, events []trace.Event, frames []trace.Frame, added []sim.Wireshark) error {
	const version, unknownLength = 1, 0xffffffff
	section := block{}.words(byteOrderMagic, version, unknownLength, unknownLength).option(optionApplication, []byte("netchurn"))
	if err := section.write(w, sectionBlock); err != nil {
		return err
	}
	places := interfaces(events, frames)
	for _, place := range places {
		if err := (block{}).words(linkEthernet, 0).option(optionName, []byte(place)).write(w, interfaceBlock); err != nil {
			return err
		}
	}
	at := -time.Microsecond
	for i, f := range frames {
		at += time.Microsecond
		direction, size := uint32(inbound), uint32(len(f.Data))
		if f.Point == kernel.Sent {
			direction = outbound
		}
		comment := "a probe that ended in an error"
		if f.Event <= len(events) {
			e := &events[f.Event-1]
			at, comment = max(at, e.Time), fmt.Sprintf("line %d, event %d: %s %s", e.Line, e.ID, e.Actor, e.Text())
		}
		for _, system := range added {
			if remark := system.Comments[i]; remark != "" {
				comment += " (" + remark + ")"
			}
		}
		index, _ := slices.BinarySearch(places, f.Place)
		micros := at.Microseconds()
		packet := block{}.words(uint32(index), uint32(micros>>32), uint32(micros), size, size).padded(f.Data).
			option(optionComment, []byte(comment)).option(optionFlags, block{}.words(direction))
		if err := packet.write(w, packetBlock); err != nil {
			return err
		}
	}
	return nil
}

// interfaces includes those that saw nothing, which is often the news.
func interfaces(events []trace.Event, frames []trace.Frame) []string {
	places := []string{kernel.Internet}
	for i := range events {
		if e := &events[i]; e.Type == trace.Create && (e.Target == ref.API(ref.KindNode) || e.Target == ref.API(ref.KindPod)) {
			places = append(places, e.Subject())
		}
	}
	for _, f := range frames {
		places = append(places, f.Place)
	}
	slices.Sort(places)
	return slices.Compact(places)
}
