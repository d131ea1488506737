package bpftests

import (
	"cmp"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/cilium/ebpf"
	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim/packettest"
)

// verdict is what a TC program returns.
type verdict int32

const (
	passed     verdict = -1 // TC_ACT_UNSPEC
	shot       verdict = 2
	redirected verdict = 7
)

// The ways in, besides a pod's link by its name.
const (
	fromUplink  = "from_uplink"
	fromDecrypt = "from_decrypt"
	toUplink    = "to_uplink"
)

// packetCase gives one packet to one program of the standard node.
type packetCase struct {
	name  string
	setup func(*node)
	ipsec bool

	// at is a pod's link, or one of the other ways in.
	at string
	in []byte
	// etherType follows the packet's version unless it is given.
	etherType layers.EthernetType
	mark      datapath.Mark
	// gsoSize makes the packet one that is yet to be segmented.
	gsoSize uint32

	// The verdict is redirected if to is set, else shot if dropped is, else passed.
	verdict verdict
	dropped string
	// to is the link that the frame must be addressed for.
	to string
	// out must come out, if it is set. A packet that is passed must be unchanged.
	out     []byte
	outMark datapath.Mark
	// detail and rows are compared with the report, if they are set.
	detail string
	rows   []kernel.RowRef
	// silent means that there must be no report.
	silent bool
}

// suite makes the cases of one topic, for packets of a family.
type suite struct {
	name  string
	cases func(family) []packetCase
	// ipv4Only lists drop reasons that IPv6 cannot cause.
	ipv4Only []string
}

var suites []suite

// register is for use as: var _ = register(suite{...}).
func register(s suite) bool {
	suites = append(suites, s)
	return true
}

func TestCases(t *testing.T) {
	c := packettest.Start(t)
	for _, s := range suites {
		for _, f := range families {
			for _, pc := range s.cases(f) {
				t.Run(s.name+"/"+f.String()+"/"+pc.name, func(t *testing.T) {
					c.Reset(t)
					pc.check(t, standardNode(t, c))
					if pc.fitsALink() {
						c.Reset(t)
						pc.checkOnLinks(t, standardNode(t, c))
					}
				})
			}
		}
	}
}

func TestEveryReasonHasACase(t *testing.T) {
	require.NotEmpty(t, datapath.Reasons())
	for _, f := range families {
		var covered []string
		for _, s := range suites {
			for _, pc := range s.cases(f) {
				covered = append(covered, pc.dropped)
			}
			covered = append(covered, pick(f, nil, s.ipv4Only)...)
		}
		for _, reason := range datapath.Reasons() {
			assert.True(t, slices.Contains(covered, reason), "no %s case is dropped as %s", f, reason)
		}
	}
}

// skbContext is struct __sk_buff, as far as the tests use it.
type skbContext struct {
	_       [2]uint32
	Mark    uint32
	_       [7]uint32
	Ifindex uint32
	_       [33]uint32
	GSOSize uint32
	_       [3]uint32
}

// result is all that a program did with a packet.
type result struct {
	verdict verdict
	frame   []byte
	mark    datapath.Mark
	hops    []kernel.Hop
}

func ethernet(dst, src []byte, etherType layers.EthernetType, packet []byte) []byte {
	return slices.Concat(dst, src, binary.BigEndian.AppendUint16(nil, uint16(etherType)), packet)
}

func (n *node) entry(at string) (*ebpf.Program, kernel.Interface) {
	switch programs := n.Programs(); at {
	case fromUplink:
		return programs.FromUplink, n.iface(kernel.Uplink)
	case fromDecrypt:
		return programs.FromDecrypt, n.iface(kernel.Uplink)
	case toUplink:
		return programs.ToUplink, n.iface(kernel.Uplink)
	default:
		return programs.FromPod, n.iface(at)
	}
}

// run runs a program on a case's packet. No redirect is carried out.
func (n *node) run(pc packetCase) result {
	program, iface := n.entry(pc.at)
	context := skbContext{Mark: uint32(pc.mark), Ifindex: uint32(iface.Index), GSOSize: pc.gsoSize}
	options := ebpf.RunOptions{
		Data:    ethernet(iface.MAC, iface.PeerMAC, cmp.Or(pc.etherType, familyOf(pc.in).etherType()), pc.in),
		DataOut: make([]byte, len(pc.in)+256),
		Context: context, ContextOut: &context,
	}
	var r result
	events := watch(n.tb, n.cluster, func() error {
		return n.machine.Do(func() error {
			code, err := program.Run(&options)
			r.verdict = verdict(code)
			return err
		})
	})
	r.frame, r.mark = options.DataOut, datapath.Mark(context.Mark)
	for _, event := range events {
		if event.Kind == cluster.Reported {
			r.hops = append(r.hops, event.Hop)
		}
	}
	return r
}

func (pc packetCase) wantVerdict() verdict {
	switch {
	case pc.verdict != 0:
		return pc.verdict
	case pc.to != "":
		return redirected
	case pc.dropped != "":
		return shot
	default:
		return passed
	}
}

func (pc packetCase) prepare(t *testing.T, n *node) {
	require.NoError(t, n.SetIPsec(pc.ipsec))
	if pc.setup != nil {
		pc.setup(n)
	}
}

// fitsALink reports whether the packet can come in on a real link, and the program decides its fate.
func (pc packetCase) fitsALink() bool {
	mtu := map[bool]int{true: kernel.UplinkMTU, false: kernel.PodMTU}[pc.at == fromUplink]
	return pc.at != fromDecrypt && pc.at != toUplink && pc.mark == 0 && pc.gsoSize == 0 && pc.etherType == 0 && len(pc.in) <= mtu &&
		(pc.to != "" || pc.dropped != "")
}

// checkOnLinks sends the packet in by a real link, so that redirects are carried out.
func (pc packetCase) checkOnLinks(t *testing.T, n *node) {
	pc.prepare(t, n)
	inject := n.kit.Inject
	if pc.at != fromUplink {
		inject = n.kitPods[pc.at].Inject
	}
	got := inject(t, gopacket.Payload(pc.in))
	if pc.dropped != "" {
		got.Dropped(pc.dropped).At("node/n1")
		assert.Equal(t, pc.to != "", got.Fate.ICMP != nil, "answered with ICMP")
	} else if pc.to != kernel.Uplink {
		got.At("pod/" + pc.to)
	}
	switch {
	case pc.out == nil:
	case pc.to == kernel.Uplink:
		got.Sent("node/n1", gopacket.Payload(pc.out))
	default:
		got.Received("pod/"+pc.to, gopacket.Payload(pc.out))
	}
}

// check runs the program by itself, which shows its verdict, its mark and its report.
func (pc packetCase) check(t *testing.T, n *node) {
	pc.prepare(t, n)
	got := n.run(pc)
	assert.Equal(t, pc.wantVerdict(), got.verdict, "verdict")
	pc.checkReport(t, got.hops)

	if got.verdict == passed {
		assert.Equal(t, pc.in, got.frame[ethernetLen:], "a packet that is passed on")
		assert.Equal(t, pc.outMark, got.mark, "mark")
	}
	if pc.to != "" {
		iface := n.iface(pc.to)
		assert.Equal(t, slices.Concat[[]byte](iface.PeerMAC, iface.MAC), got.frame[:12], "MACs")
	}
	if pc.out != nil {
		assert.Equal(t, ethernet(nil, nil, familyOf(pc.out).etherType(), pc.out), got.frame[12:])
	}
}

func (pc packetCase) checkReport(t *testing.T, hops []kernel.Hop) {
	if pc.silent {
		assert.Empty(t, hops)
		return
	}
	require.Len(t, hops, 1)
	hop, point := hops[0], "from_pod"
	if slices.Contains([]string{fromUplink, fromDecrypt, toUplink}, pc.at) {
		point = pc.at
	}
	assert.Equal(t, point, hop.Point)
	assert.Equal(t, pc.dropped, hop.Dropped, "drop reason")
	if pc.detail != "" {
		assert.Equal(t, pc.detail, hop.Detail)
	}
	assert.Subset(t, hop.Rows, pc.rows)
}
