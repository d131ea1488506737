package probe_test

import (
	"net"
	"testing"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/lab/probe"
	"github.com/netchurn/netchurn/kernel"
)

// attach puts a program on the ingress of one of a machine's links.
func (w *world) attach(m *cluster.Machine, link string, body ...asm.Instruction) {
	prog, err := ebpf.NewProgram(&ebpf.ProgramSpec{Type: ebpf.SchedCLS, License: "Dual BSD/GPL", Instructions: append(body, asm.Return())})
	require.NoError(w, err)
	defer prog.Close()
	iface, _ := m.Interface(link)
	require.NoError(w, m.Netlink().FilterReplace(&netlink.BpfFilter{Fd: prog.FD(), DirectAction: true, FilterAttrs: netlink.FilterAttrs{
		LinkIndex: iface.Index, Parent: netlink.HANDLE_MIN_INGRESS, Handle: 1, Priority: 1, Protocol: unix.ETH_P_ALL,
	}}))
}

func verdict(action netlink.TcAct) asm.Instruction { return asm.Mov.Imm(asm.R0, int32(action)) }

// reporting emits a report whose only byte says whether the packet is dropped.
func reporting(m *cluster.Machine, action netlink.TcAct) asm.Instructions {
	const report = 1
	return asm.Instructions{
		asm.StoreImm(asm.RFP, -12, int64(m.Tracing().Source), asm.Word),
		asm.StoreImm(asm.RFP, -8, report, asm.Word),
		asm.StoreImm(asm.RFP, -4, int64(action), asm.Byte),
		asm.LoadMapPtr(asm.R1, m.Tracing().Events.FD()),
		asm.Mov.Reg(asm.R2, asm.RFP), asm.Add.Imm(asm.R2, -12), asm.Mov.Imm(asm.R3, 9), asm.Mov.Imm(asm.R4, 0),
		asm.FnRingbufOutput.Call(),
		verdict(action),
	}
}

type witness struct {
	probes int
	drops  []kernel.Drop
}

func (*witness) Reset() error { return nil }
func (*witness) Close() error { return nil }

func (*witness) Report(event []byte) kernel.Hop {
	if netlink.TcAct(event[0]) == netlink.TC_ACT_SHOT {
		return kernel.Hop{Point: "filter", Dropped: "reported"}
	}
	return kernel.Hop{Point: "filter"}
}

func (w *witness) BeforeProbe() error {
	w.probes++
	return nil
}

func (w *witness) Explain(drop kernel.Drop) (string, bool) {
	w.drops = append(w.drops, drop)
	return "explained", true
}

func TestReasonPrecedence(t *testing.T) {
	w := pooled(t)
	m, s := w.Nodes[1], between(w.a, w.b, probe.UDP, false)
	w.attach(m, kernel.Uplink, verdict(netlink.TC_ACT_SHOT))
	assert.Equal(t, "kernel/TC_INGRESS at node/n2", outcome(w.send(s)))

	seen, err := kernel.Load(m, func(kernel.Machine) (*witness, error) { return &witness{}, nil })
	require.NoError(t, err)
	assert.Equal(t, "explained at node/n2", outcome(w.send(s)))
	uplink, _ := m.Interface(kernel.Uplink)
	assert.Equal(t, &witness{1, []kernel.Drop{{Index: uplink.Index, Reason: "TC_INGRESS"}}}, seen)

	w.attach(m, kernel.Uplink, reporting(m, netlink.TC_ACT_SHOT)...)
	w.expect(w.a, w.b, "reported at node/n2")

	w.attach(m, kernel.Uplink, reporting(m, netlink.TC_ACT_OK)...)
	assert.Equal(t, "pod/n1-1 sent, node/n1 sent, node/n2 received, node/n2 filter, pod/n2-1 received", path(w.send(s)))
}

func TestXFRMCounter(t *testing.T) {
	w := pooled(t)
	m := w.Nodes[0]
	policy := &netlink.XfrmPolicy{
		Src: netlink.NewIPNet(net.IP(address(w.a, false).AsSlice())), Dst: netlink.NewIPNet(net.IP(address(w.b, false).AsSlice())),
		Dir: netlink.XFRM_DIR_OUT, Action: netlink.XFRM_POLICY_BLOCK,
	}
	require.NoError(t, m.Do(func() error { return netlink.XfrmPolicyAdd(policy) }))
	s := between(w.a, w.b, probe.UDP, false)
	for range 2 {
		assert.Equal(t, "XfrmOutPolBlock at node/n1", outcome(w.send(s)))
	}

	// The counter rises once more, with no probe in flight.
	require.NoError(t, w.a.Do(func() error {
		conn, err := net.Dial("udp", net.JoinHostPort(s.To.String(), "80"))
		if err == nil {
			defer conn.Close()
			_, err = conn.Write([]byte{1})
		}
		return err
	}))
	w.rebuild()
	w.attach(m, w.a.ID(), verdict(netlink.TC_ACT_SHOT))
	assert.Equal(t, "kernel/TC_INGRESS at node/n1", outcome(w.send(between(w.a, w.b, probe.UDP, false))))
}

func TestNoFate(t *testing.T) {
	w := pooled(t)
	w.Limit /= 100
	w.attach(w.Nodes[1], kernel.Uplink, verdict(netlink.TC_ACT_STOLEN))
	for _, protocol := range protocols {
		fate, err := w.Send(between(w.a, w.b, protocol, false))
		assert.ErrorIs(t, err, probe.ErrNoFate)
		assert.Equal(t, "pod/n1-1 sent, node/n1 sent, node/n2 received", path(fate))
	}
}

func TestTwoFates(t *testing.T) {
	w := pooled(t)
	s := between(w.a, w.b, probe.UDP, false)
	for link, want := range map[string]string{
		w.b.ID():   "delivered to pod/n2-1 and to pod/n2-1",
		w.vmB.ID(): "delivered to pod/n2-1 and dropped at pod/n2-2 (kernel/OTHERHOST)",
	} {
		// The uplink's ingress runs again for the copy, so mark it.
		iface, _ := w.Nodes[1].Interface(link)
		const mark = 8
		body := asm.Instructions{asm.Mov.Imm(asm.R2, int32(iface.Index)), asm.Mov.Imm(asm.R3, 0)}
		if link == w.b.ID() {
			uplink, _ := w.Nodes[1].Interface(kernel.Uplink)
			body = asm.Instructions{
				asm.LoadMem(asm.R2, asm.R1, mark, asm.Word), asm.JNE.Imm(asm.R2, 0, "pass"),
				asm.Mov.Imm(asm.R2, 1), asm.StoreMem(asm.R1, mark, asm.R2, asm.Word),
				asm.Mov.Imm(asm.R2, int32(uplink.Index)), asm.Mov.Imm(asm.R3, unix.BPF_F_INGRESS),
			}
		}
		w.attach(w.Nodes[1], kernel.Uplink, append(body, asm.FnCloneRedirect.Call(), verdict(netlink.TC_ACT_OK).WithSymbol("pass"))...)
		_, err := w.Send(s)
		assert.ErrorIs(t, err, probe.ErrTwoFates)
		assert.ErrorContains(t, err, want)
	}
}

func TestEndlessLoopIsCut(t *testing.T) {
	w := pooled(t)
	uplink, _ := w.Nodes[1].Interface(kernel.Uplink)
	w.attach(w.Nodes[1], kernel.Uplink,
		asm.StoreImm(asm.RFP, -8, 2, asm.Word), asm.StoreImm(asm.RFP, -4, 0, asm.Word), // the gateway's MAC
		asm.Mov.Imm(asm.R2, 0), asm.Mov.Reg(asm.R3, asm.RFP), asm.Add.Imm(asm.R3, -8), asm.Mov.Imm(asm.R4, 6), asm.Mov.Imm(asm.R5, 0),
		asm.FnSkbStoreBytes.Call(),
		asm.Mov.Imm(asm.R1, int32(uplink.Index)), asm.Mov.Imm(asm.R2, 0), asm.FnRedirect.Call())
	assert.Equal(t, "loop at underlay", outcome(w.send(between(w.a, w.b, probe.UDP, false))))
}

// sink is a Pump that takes the node's UDP port 80, and drops what comes.
type sink struct{ fd int }

func (s sink) Reset() error       { return nil }
func (s sink) Close() error       { return unix.Close(s.fd) }
func (s sink) Descriptors() []int { return []int{s.fd} }

func (s sink) Pump(note func(kernel.Hop)) error {
	_, err := unix.Read(s.fd, make([]byte, 1))
	note(kernel.Hop{Point: "sink", Dropped: "sunk"})
	return err
}

func TestPump(t *testing.T) {
	w := pooled(t)
	m := w.Nodes[1]
	_, err := kernel.Load(m, func(kernel.Machine) (sink, error) {
		fd, err := m.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
		require.NoError(t, err)
		return sink{fd}, unix.Bind(fd, &unix.SockaddrInet4{Port: 80})
	})
	require.NoError(t, err)
	fate := w.send(probe.Send{From: w.vmA, To: m.Addresses().IP, Port: 80})
	assert.Equal(t, "sunk at node/n2", outcome(fate))
	assert.Equal(t, "pod/n1-2 sent, node/n1 sent, node/n2 received, node/n2 sink", path(fate))
}
