package packet

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"github.com/google/gopacket/pcapgo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func pcap(t testing.TB, link uint32, frames ...[]byte) []byte {
	var file bytes.Buffer
	w := pcapgo.NewWriter(&file)
	require.NoError(t, w.WriteFileHeader(0xffff, 0))
	for _, frame := range frames {
		require.NoError(t, w.WritePacket(gopacket.CaptureInfo{CaptureLength: len(frame), Length: len(frame)}, frame))
	}
	return patch(file.Bytes(), 20, link)
}

// pcapng has an Ethernet interface and a raw one, with the packet on each.
func pcapng(t testing.TB, p *Packet) []byte {
	var file bytes.Buffer
	w, err := pcapgo.NewNgWriter(&file, layers.LinkTypeEthernet)
	require.NoError(t, err)
	_, err = w.AddInterface(pcapgo.NgInterface{LinkType: layers.LinkTypeRaw})
	require.NoError(t, err)
	for i, frame := range [][]byte{frameOf(p), p.Data} {
		require.NoError(t, w.WritePacket(gopacket.CaptureInfo{InterfaceIndex: i, CaptureLength: len(frame), Length: len(frame)}, frame))
	}
	require.NoError(t, w.Flush())
	return file.Bytes()
}

func patch(data []byte, at int, value uint32) []byte {
	data = slices.Clone(data)
	binary.LittleEndian.PutUint32(data[at:], value)
	return data
}

func read(t *testing.T, data []byte) ([]*Packet, error) {
	path := filepath.Join(t.TempDir(), "c.pcap")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return ReadCapture(path)
}

var arp = append(make([]byte, 12), 8, 6)

func TestReadCapture(t *testing.T) {
	p := build(t, "[ipv6, srh: {segments: [2::]}, ipv4: {dst: pod/web}, udp: {port: 53}]")
	frame := frameOf(p)
	tagged := slices.Concat(frame[:12], []byte{0x88, 0xa8, 0, 1, 0x81, 0, 0, 2}, frame[12:])
	cooked, cooked2 := slices.Concat([]byte{0, 0}, frame), slices.Concat(frame[12:14], make([]byte, 18), p.Data)
	for name, file := range map[string][]byte{
		"Ethernet": pcap(t, 1, arp, tagged, slices.Concat(frame, []byte("FCS!"))),
		"raw":      pcap(t, 101, p.Data, p.Data),
		"cooked":   pcap(t, 113, cooked, cooked),
		"cooked 2": pcap(t, 276, cooked2, cooked2),
		"pcapng":   pcapng(t, p),
	} {
		got, err := read(t, file)
		require.NoError(t, err, name)
		assert.Equal(t, []*Packet{p, p}, got, name)
	}
}

func TestReadCaptureErrors(t *testing.T) {
	p := build(t, "[ipv4, udp]")
	old, ng := pcap(t, 101, p.Data), pcapng(t, p)
	for _, c := range []struct {
		file []byte
		want string
	}{
		{nil, "c.pcap: not a pcap or pcapng file"},
		{old[:10], "damaged pcap header"},
		{old[:30], "frame 1: the file is cut short"},
		{old[:40], "frame 1: the file is cut short"},
		{ng[:len(ng)-1], "the file is cut short"},
		{patch(ng, len(ng)-4-len(p.Data)-8, 1<<31), "a block's lengths disagree"},
		{patch(old, 36, 100), "frame 1: only 36 of its 100 bytes were captured"},
		{pcap(t, 105, p.Data), "link type 105 is not supported"},
		{pcap(t, 1, arp), "it holds no IP packet"},
		{pcap(t, 101, slices.Repeat([][]byte{p.Data}, MaxCapturePackets+1)...), "more than the limit of 10000 packets"},
		{make([]byte, MaxCaptureSize+1), "larger than the limit of 16 MiB"},
	} {
		_, err := read(t, c.file)
		assert.ErrorContains(t, err, c.want)
	}
}

func TestDescribeOtherFrames(t *testing.T) {
	assert.Equal(t, "arp, 14 bytes", Describe(arp))
	assert.Equal(t, "ethertype 0x88cc, 14 bytes", Describe(append(make([]byte, 12), 0x88, 0xcc)))
	assert.Equal(t, "malformed, 0 bytes", Describe(nil))
}

func FuzzCapture(f *testing.F) {
	p := build(f, "[ipv6, srh: {segments: [2::]}, ipv4, tcp]")
	f.Add(pcap(f, 1, frameOf(p)))
	f.Add(pcapng(f, p))
	f.Add(frameOf(p))
	f.Fuzz(func(t *testing.T, data []byte) {
		assert.NotContains(t, Describe(data), "PANIC")
		packets, err := parseCapture(data)
		assert.Equal(t, err == nil, len(packets) > 0)
		for _, p := range packets {
			assert.True(t, bytes.Contains(data, p.Data))
		}
	})
}
