// Package probe sends one packet at a time through a cluster, and tells its fate
// from what the kernel did with it.
package probe

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/cilium/ebpf"

	"github.com/google/gopacket"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/kernel"
)

// Send and Inject return these wrapped, together with what was seen of the packet.
var (
	ErrNoFate   = errors.New("the packet was neither delivered nor dropped")
	ErrTwoFates = errors.New("the packet had two fates")
)

// The protocols of a probe.
const (
	UDP  = "udp"
	TCP  = "tcp"
	ICMP = "icmp"
)

const (
	defaultSize    = 32
	maxSize        = 1<<16 - 1
	defaultPort    = 7
	defaultSrcPort = 40000
)

// Send describes a probe from a real socket.
type Send struct {
	// From is a sandbox, a machine or the internet.
	From cluster.Endpoint
	To   netip.Addr
	// Protocol is UDP if empty.
	Protocol string
	// SrcPort is also the identifier of an ICMP echo.
	Port, SrcPort uint16
	// Size is that of the payload, or FullMTU. Zero is a small default.
	Size  int
	Reply bool
	// Flow names sockets that stay open. A later Send on the flow keeps its ports,
	// and with Back is from the end that did not open it. Close frees the name
	// after this Send.
	Flow        string
	Back, Close bool
	// Receivers, which may be machines, each get a socket on Port. Any other pod, or the
	// internet, receives the probe too, at any port. So does any other machine, if the
	// destination was rewritten.
	Receivers []cluster.Endpoint
	// Often says that these ports will be used again, so that sockets are worth
	// keeping, and that a TCP connection must end with a reset, which frees its
	// ports in whatever tracks it on the way. It changes no fate.
	Often bool
}

// Prober probes one cluster, from the goroutine that owns it.
type Prober struct {
	// Limit is how long, in real time, a packet may go without a fate.
	Limit time.Duration

	cluster   *cluster.Cluster
	acceptAll *ebpf.Program
	catchAll  *catchAll
	sockets   []*socket
	idle      idleSockets
	flows     map[string]*flow
	// firstFragments says what to listen for when a later fragment comes.
	firstFragments map[Datagram]Inject
	serial         uint32
	marks          cluster.Marks
	buffer         []byte
	decoder        decoder
	echo           gopacket.SerializeBuffer
}

// New returns a prober, which should be closed before the cluster is.
func New(c *cluster.Cluster) (*Prober, error) {
	acceptAll, err := loadAcceptAll()
	if err != nil {
		return nil, fmt.Errorf("load a socket filter: %w", cluster.ExplainLimit(err))
	}
	catchAll, err := newCatchAll(acceptAll, c.KernelTypes())
	if err != nil {
		// Another cluster of this process may have taken the last descriptors meanwhile.
		err = cmp.Or(c.CheckHeadroom(), cluster.ExplainLimit(err))
		return nil, errors.Join(fmt.Errorf("load the catch-all programs: %w", err), acceptAll.Close())
	}
	c.WatchNamespaces(catchAll)
	p := &Prober{
		Limit: 5 * time.Second, cluster: c, acceptAll: acceptAll, catchAll: catchAll, flows: map[string]*flow{},
		firstFragments: map[Datagram]Inject{}, buffer: make([]byte, 1<<17), echo: gopacket.NewSerializeBuffer(),
	}
	c.OnRelease(p.release)
	return p, nil
}

// Reset ends all flows, without a packet.
func (p *Prober) Reset() {
	for name := range p.flows {
		p.EndFlow(name)
	}
	p.idle.close(func(*socket) bool { return true })
	clear(p.firstFragments)
	p.serial = 0
}

func (p *Prober) Close() error {
	p.Reset()
	p.cluster.WatchNamespaces(nil)
	return errors.Join(p.catchAll.close(), p.acceptAll.Close())
}

// Send sends a payload and waits for its fate.
func (p *Prober) Send(s Send) (*kernel.Fate, error) {
	if err := s.complete(); err != nil {
		return nil, err
	}
	f, err := p.flowFor(s)
	if err != nil {
		return nil, err
	}
	defer p.finish()
	p.marks = cluster.Marks{Ports: []uint16{f.client.peer.Port(), f.server.local.Port()}}
	p.cluster.Expect(&p.marks)
	if m, ok := s.From.(*cluster.Machine); ok && s.To == m.Addresses().RouterIP {
		// This address is on the loopback, where an idle socket would take the probe.
		p.idle.close(func(idle *socket) bool { return idle.at == s.From })
	}
	if s.Protocol == TCP {
		return p.sendStream(s, f)
	}
	return p.sendDatagram(s, f)
}

func (s *Send) complete() error {
	s.To = s.To.Unmap()
	s.Protocol, s.Size = cmp.Or(s.Protocol, UDP), cmp.Or(s.Size, defaultSize)
	s.Port, s.SrcPort = cmp.Or(s.Port, defaultPort), cmp.Or(s.SrcPort, defaultSrcPort)
	switch {
	case s.From == nil:
		return errors.New("a probe needs a sender")
	case !s.To.IsValid():
		return errors.New("a probe needs a destination address")
	case s.Size == FullMTU && s.Protocol != UDP:
		return fmt.Errorf("only udp can fill the MTU, not %s", s.Protocol)
	case s.Size < FullMTU || s.Size > maxSize:
		return fmt.Errorf("size %d is outside 0 to %d", s.Size, maxSize)
	}
	return checkProtocol(s.Protocol)
}

func checkProtocol(protocol string) error {
	if protocol != UDP && protocol != TCP && protocol != ICMP {
		return fmt.Errorf("protocol %q is not udp, tcp or icmp", protocol)
	}
	return nil
}

func (p *Prober) finish() {
	p.cluster.Disarm()
	p.cluster.Expect(nil)
	p.catchAll.stop()
	p.closeUnkept()
}

// payload differs from one probe to the next, and is the same in every run.
func (p *Prober) payload(size int) []byte {
	p.serial++
	// Wireshark takes a small number with three zeros after it for WireGuard.
	const dashes = 0x2d2d2d00
	data := binary.LittleEndian.AppendUint32(make([]byte, 0, size+4), p.serial+dashes)
	for len(data) < size {
		data = append(data, 'a'+byte(len(data)%26))
	}
	p.marks.Payload = data[:size]
	return data[:size]
}

// await carries packets until poll, which looks at the sockets, is satisfied and
// nothing moves any more. The kernel has nearly always finished by the time a
// send returns, and then this takes one round.
func (p *Prober) await(poll func(events []cluster.Event) (done bool, err error)) error {
	var wait time.Duration
	for deadline := time.Now().Add(p.Limit); ; {
		late := time.Now().After(deadline)
		if err := p.cluster.AwaitBacklog(); err != nil {
			return err
		}
		moved, err := p.cluster.Pump(wait)
		if err != nil {
			return err
		}
		before, err := p.cluster.Events()
		if wait = 0; err != nil {
			return fmt.Errorf("%w: %w", ErrNoFate, err)
		}
		if moved && !late {
			continue
		}
		// A packet that a queue releases later would be taken for part of the next probe.
		queued, err := p.cluster.Queued()
		if err != nil {
			return err
		}
		done, err := poll(before)
		if err != nil {
			return err
		}
		after, err := p.cluster.Events()
		quiet := err == nil && len(after) == len(before)
		switch {
		case done && quiet && (!queued || late):
			return nil
		case late:
			if drop, ok := p.decoder.unreportedFailure(after); ok {
				if done, err := poll(append(slices.Clip(after), drop)); done || err != nil {
					return err
				}
			}
			return ErrNoFate
		case quiet:
			wait = time.Millisecond
		}
	}
}

// awaitQuiet carries packets whose fate does not matter, until nothing moves.
func (p *Prober) awaitQuiet() error {
	return p.await(func([]cluster.Event) (bool, error) { return true, nil })
}
